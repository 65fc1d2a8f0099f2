"""Filters, facets and browsing."""

import json
import math
import random
from typing import Any

import numpy as np

from proxhist_index.conformance.kit import (
    Fixtures,
    derived,
    expected,
    info,
    matching,
    put,
    scanned,
    unpacked,
)
from proxhist_plugin.filters import Metadata, parse_filter
from proxhist_plugin.store import Row, Store

# Neighbors that a float32, or JSON with too few digits, would make one.
_FLOATS = [0.1, 1 / 3, 19.99, -2.5e-7, 5e-324, 1.7e9 + 0.123456, 2.0**53, 1e300]
_NUMBERS: list[Any] = [
    *[0, -0.0, 1, 1.0, -1, 2**24, 2**24 + 1, 1_700_000_000_123, 2**53 + 1, 2**70, -1e300],
    *(math.nextafter(x, toward) for x in _FLOATS for toward in (-math.inf, x, math.inf)),
]
_DATES = [
    *["1969-12-31", "2020-05-31T23:59:59.999999", "2020-06", "2020-06-01", "2020-06-30 23:59:59"],
    *["2020-07-01T00:00:00", "2020-07-01T01:00+02:00", "2021-01-01T00:00:00Z"],
]
_SCALARS: list[Any] = [*_NUMBERS, *_DATES, True, False, "1", "", "true", "a", "2020-13-01"]
_VALUES: list[Any] = [
    *_SCALARS,
    *[None, [], [None], ["a", "b", "a"], [1, True, 1.0], [[1]], ["2020-06-02"], {"v": 1}, {}],
]
_FILTERS: list[Metadata] = [
    *({"v": value} for value in (0, 1.0, True, False, "1", "", "a", 0.1, 2**53, 2**53 + 1)),
    *({"v": values} for values in ([], ["b", -1], [*range(2, 1500), "a"])),
    *({"v": {bound: edge}} for bound in ("gt", "gte", "lt", "lte") for edge in (0.1, "2020-06")),
    {"v": {"gte": 0, "lte": 0}},
    {"v": {"gte": -0.0, "lte": -0.0}},
    {"v": {"gt": 5, "lt": 1}},
    {"v": {"gte": 1}, "n": {"lt": 8}, "odd": True},
    *({key: {"exists": exists}} for key in ("v", "unknown") for exists in (True, False)),
    *({key: wanted} for key in ("v", "unknown") for wanted in ({"not": "a"}, {"not": {"gt": 0}})),
    {"unknown": "a"},
    {"unknown": {"gte": 0}},
    {"v": {"not": []}},
    {"$or": []},
    {"$or": [{}]},
    {"$not": {}},
    {"$not": {"$or": []}},
    {"$not": {"$not": {"v": 1}}},
    {"$ids": []},
    {"$ids": ["03", "nobody"]},
    {"$not": {"$ids": ["03", "04"]}, "odd": True},
    {"$or": [{"$ids": ["03"]}, {"v": True}, {"v": {"gt": 1}, "odd": False}]},
]


def _varied_rows() -> list[Row]:
    metadata = [{"v": value, "n": n, "odd": n % 2 == 1} for n, value in enumerate(_VALUES)]
    return derived(
        Row(f"{n:02}", bytes([n]), one, facts={"v": _VALUES[-n]})
        for n, one in enumerate([*metadata, {}])
    )


def _random_filter(rng: random.Random, depth: int = 0) -> Metadata:
    key, bounds = rng.choice(["v", "picture.v"]), rng.choice([_NUMBERS, _DATES])
    choices: list[Metadata] = [
        {key: rng.sample(_SCALARS, rng.choice([1, 9]))},
        {key: {"not": rng.sample(_SCALARS, 9)}},
        {key: {"exists": rng.random() < 0.7}},
        {key: {bound: rng.choice(bounds) for bound in rng.sample(["gt", "gte", "lt", "lte"], 2)}},
        {"$ids": [f"{n:02}" for n in rng.sample(range(70), 30)]},
    ]
    if depth < 3 and rng.random() < 0.6:
        first, second = (_random_filter(rng, depth + 1) for _ in range(2))
        choices = [{"$not": first}, {"$or": [first, second]}, first | second]
    return rng.choice(choices)


def _ids(store: Store, where: Metadata) -> str:
    return "".join(sorted(row.id for row in store.scan_info(parse_filter(where))))


class FilterTests(Fixtures):
    def test_every_method_applies_a_filter_as_matches_does(self, store: Store) -> None:
        put(store, rows := _varied_rows())
        for where in map(parse_filter, _FILTERS):
            wanted = matching(rows, where)
            assert scanned(store.scan(where)) == wanted, where
            assert store.count(where) == len(wanted), where
            shortlist = store.shortlist("colors", np.ones(6, np.float32), 80, where)
            assert unpacked([shortlist]) == expected(wanted, ["colors"]), where
            assert unpacked(store.scan_records(["summary"], where)) == expected(wanted, ["summary"])

    def test_random_filters_mean_what_matches_says(self, store: Store) -> None:
        put(store, rows := _varied_rows())
        rng = random.Random(0)
        for where in (parse_filter(_random_filter(rng)) for _ in range(60)):
            assert sorted(store.scan_info(where)) == list(map(info, matching(rows, where))), where

    def test_floats_are_compared_to_the_last_bit(self, store: Store) -> None:
        rows = [
            Row(id_, b"x", {f"x{n}": math.nextafter(x, x * side) for n, x in enumerate(_FLOATS)})
            for id_, side in (("a", 0), ("b", 1), ("c", 2))
        ]
        put(store, rows)
        for n, x in enumerate(_FLOATS):
            below, above = "ac" if x > 0 else "ca"
            assert _ids(store, {f"x{n}": x}) == _ids(store, {f"x{n}": {"gte": x, "lte": x}}) == "b"
            assert _ids(store, {f"x{n}": {"lt": x}}) == below, x
            assert _ids(store, {f"x{n}": {"gt": x}}) == above, x

    def test_facts_are_filtered_unless_the_user_has_a_key_of_that_name(self, store: Store) -> None:
        rows = [
            Row("a", b"a", {}, facts={"folder": "/p", "taken": "2020-06-30T23:59:59"}),
            Row("b", b"b", {}, facts={"folder": "/p/2020/june", "taken": "2020-07-01T00:00:00"}),
            Row("c", b"c", {"taken": "2020-06-01"}, facts={"folder": "/photos"}),
            Row("d", b"d", {"picture.folder": "mine"}, facts={"folder": "/p"}),
        ]
        put(store, rows)
        assert _ids(store, {"picture.folder": "/p"}) == "ab"
        assert _ids(store, {"picture.folder": ["/p/2020", "mine"]}) == "bd"
        assert _ids(store, {"picture.taken": {"gte": "2020-06", "lte": "2020-06"}}) == "a"
        assert _ids(store, {"picture.taken": {"not": {"lt": "2020-07"}}}) == "bcd"
        store.update(["d", "a"], metadata=[{}, {"picture.taken": None}])
        assert _ids(store, {"picture.folder": "/p"}) == "abd"
        assert _ids(store, {"picture.taken": {"exists": True}}) == "b"
        assert store.count_values("picture.folder") == [
            ("/p", 2),
            ("/p/2020/june", 1),
            ("/photos", 1),
        ]

    def test_facets_count_rows_by_value(self, store: Store) -> None:
        values = ["b", "b", ["a", "b", "a"], "a", 1, [1.0], True, "1", None, [], {"b": 1}, "c"]
        put(store, [Row(str(n), b"x", {"v": v, "n": n}) for n, v in enumerate(values)])

        def counted(where: Metadata, limit: int | None = None) -> str:
            """As text, in which True is not 1."""
            pairs = store.count_values("v", parse_filter(where), limit)
            return json.dumps(pairs, separators=(",", ":")).replace("1.0", "1")

        assert counted({}) == '[["b",3],["a",2],[1,2],["1",1],["c",1],[true,1]]'
        assert counted({}, 2) == '[["b",3],["a",2]]'
        assert counted({"n": {"gte": 2, "lte": 4}}, 9) == '[["a",2],["b",1],[1,1]]'
        assert counted({"n": -1}) == "[]"
        store.delete(["0", "1", "11"])
        store.update(["7"], metadata=[{"v": "a"}])
        assert counted({}, 2) == '[["a",3],[1,2]]'
        assert counted({}) == '[["a",3],[1,2],["b",1],[true,1]]'
        assert store.count_values("unknown") == []

    def test_keys_are_those_that_some_row_has(self, store: Store) -> None:
        metadata: list[Metadata] = [{"é": 1, "none": None}, {"list": [], "a": "x"}, {"b": 2}]
        put(store, [Row(str(n), b"x", one) for n, one in enumerate(metadata)])
        assert store.keys() == ["a", "b", "list", "picture.version", "é"]
        store.delete(["0"])
        store.update(["2"], metadata=[{"c": {}}])
        assert store.keys() == ["a", "c", "list", "picture.version"]

    def test_browsing_goes_from_the_greatest_to_those_without(self, store: Store) -> None:
        dates = ["2020-06-01", "1969-01-01", None, "2021-01", "2020-06-01T02:00+03:00", "soon"]
        rows = derived(
            Row(id_, b"x", {"n": n % 3 - 0.5}, facts={"taken": date} if date else {})
            for n, (id_, date) in enumerate(zip("abcdef", dates, strict=True))
        )
        put(store, rows)

        def page(key: str, where: Metadata, offset: int, limit: int) -> str:
            return "".join(row.id for row in store.browse(key, parse_filter(where), offset, limit))

        assert store.browse("picture.taken", (), 0, 1) == [info(rows[3])]
        assert page("picture.taken", {}, 0, 9) in ("daebcf", "daebfc")
        assert page("picture.taken", {"n": {"gt": 0}}, 1, 1) == "b"
        assert page("picture.taken", {}, 6, 2) == ""
        assert [set(page("n", {}, start, 2)) for start in (0, 2, 4)] == [
            *map(set, ["cf", "be", "ad"])
        ]
        for key in ("picture.taken", "n", "unknown"):
            assert sorted(page(key, {}, start, 1) for start in range(6)) == list("abcdef")
