"""Writing rows and reading them back."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from proxhist_index.conformance.kit import (
    Fixtures,
    Opener,
    assert_holds,
    derived,
    make_rows,
    put,
    scanned,
    unpacked,
)
from proxhist_plugin.filters import Ids, Metadata, OneOf, Range, parse_filter
from proxhist_plugin.store import Row, Store

AWKWARD_TEXT = [
    *["plain", "Plain", "plain ", " ", "007", "7", "null", "%s", "%(id)s", "{id}", "$1", "a_%"],
    *["it's", 'say "hi"', "back\\slash\\", "\\'", "\\n", "`tick`", "a,b]", "/photos/a b.jpg"],
    *["x' OR '1'='1", 'x" or id != "', "'); DROP TABLE proxhist; --"],
    *["line\nbreak", "tab\t", "nul\x00byte", "nul\x00other", "\x00", "\u2028", "caf\udce9.jpg"],
    *["caf\u00e9", "cafe\u0301", "写真", "🎨", "é" * 256, "é" * 257, "x" * 4095 + "a", "x" * 4096],
]


class RowTests(Fixtures):
    def test_an_empty_collection_answers_every_call(self, store: Store) -> None:
        put(store, [])
        store.update([], metadata=[])
        store.update(["nobody"], metadata=[{}], files=["f"])
        assert store.delete([]) == store.delete(["nobody"]) == 0
        assert store.get(["nobody"]) == [None]
        assert store.read_notes() == {}
        assert store.keys() == store.damaged() == []
        assert (store.count_values("a"), store.browse("a", (), 0, 5)) == ([], [])
        store.erase()
        assert_holds(store, [])

    def test_rows_come_back_in_the_order_asked(self, store: Store) -> None:
        rows = make_rows(30)
        put(store, rows)
        assert store.get(["00020", "nobody", "00003"]) == [rows[20], None, rows[3]]
        assert_holds(store, rows)

    def test_the_same_id_replaces_the_whole_row(self, store: Store) -> None:
        put(
            store,
            [
                Row("a", b"old", {"price": 5, "tags": ["x", "y"]}, "f", {"width": 3}),
                Row("b", b"b", {}),
            ],
        )
        put(store, [Row("a", b"new", {"size": 1})])
        assert_holds(store, [Row("a", b"new", {"size": 1}), Row("b", b"b", {})])
        assert store.count(parse_filter({"price": {"gte": 0}})) == 0
        assert store.count(parse_filter({"tags": "x"})) == 0
        assert store.count(parse_filter({"picture.width": {"exists": True}})) == 0
        put(store, [Row("a", b"new", {}, facts={"width": 4})])
        assert_holds(store, [Row("a", b"new", {}, facts={"width": 4}), Row("b", b"b", {})])
        assert store.count(parse_filter({"picture.width": 4})) == 1
        assert store.count(parse_filter({"size": 1})) == 0

    def test_update_changes_its_columns_alone(self, store: Store) -> None:
        rows = make_rows(4)
        put(store, rows)
        store.update(["00001", "nobody", "00000"], metadata=[{"sold": 1}, {"sold": 1}, {}])
        store.update(["00002", "00003"], files=["new", None])
        rows[:2] = replace(rows[0], metadata={}), replace(rows[1], metadata={"sold": 1})
        rows[2:] = replace(rows[2], file="new"), replace(rows[3], file=None)
        assert_holds(store, rows)
        assert scanned(store.scan(parse_filter({"n": {"gte": 0}}))) == rows[2:]
        assert scanned(store.scan(parse_filter({"shop": ["a", "b", "c"]}))) == rows[2:]
        assert scanned(store.scan(parse_filter({"picture.width": {"lte": 1}}))) == rows[:2]
        for name, dimension in (("summary", 12), ("colors", 6)):
            sold = store.shortlist(name, np.ones(dimension, "f"), 9, parse_filter({"sold": 1}))
            assert [row.id for row, _ in unpacked([sold])] == ["00001"]

    def test_a_deleted_row_leaves_nothing_behind(self, store: Store) -> None:
        rows = make_rows(6)
        put(store, rows)
        assert store.delete(["00005", "nobody", "00004"]) == 2
        assert store.delete(["00005"]) == 0
        store.erase()
        assert_holds(store, rows[:4])
        later = [Row("new", b"new", {}), Row("00005", b"again", {})]
        put(store, later)
        assert_holds(store, rows[:4] + later)
        assert store.count(parse_filter({"shop": ["a", "b", "c"]})) == 4
        assert store.count(parse_filter({"n": {"gte": 0}})) == 4

    def test_any_text_is_an_id_a_key_and_a_value(self, store: Store) -> None:
        rows = derived(
            Row(t, ascii(t).encode(), {"name": t, t[:50]: len(t)}, '"\\', {"camera": t})
            for t in AWKWARD_TEXT
        )
        put(store, rows)
        assert_holds(store, rows)
        for row in rows:
            where = (OneOf("name", (row.id,)), Range(row.id[:50], len(row.id), math.inf))
            assert scanned(store.scan(where)) == [row]
        assert scanned(store.scan((Ids(tuple(AWKWARD_TEXT[1:])),))) == scanned([rows[1:]])
        assert dict(store.count_values("picture.camera")) == dict.fromkeys(AWKWARD_TEXT, 1)
        assert set(store.keys()) >= {text[:50] for text in AWKWARD_TEXT}
        store.update(AWKWARD_TEXT[::2], files=[None] * len(AWKWARD_TEXT[::2]))
        assert store.delete(AWKWARD_TEXT[1::2]) == len(rows[1::2])
        assert_holds(store, [replace(row, file=None) for row in rows[::2]])

    def test_metadata_and_facts_keep_their_types(self, store: Store) -> None:
        metadata: Metadata = {
            "numbers": [1, 1.0, 0.1, -0.0, 1e300, 2**70],
            "others": [True, None, "1", [], {}],
            "nested": {"id": {"descriptor": ["x"]}},
            "id": "mine",
            "": "long " * 4000,
        }
        put(
            store,
            [Row("a", bytes(range(256)) * 64, metadata, facts={"numbers": metadata["numbers"]})],
        )
        [row] = store.get(["a"])
        assert row is not None
        assert row.descriptor == bytes(range(256)) * 64
        assert json.dumps(row.metadata, sort_keys=True) == json.dumps(metadata, sort_keys=True)
        assert json.dumps(row.facts["numbers"]) == json.dumps(metadata["numbers"])

    def test_a_damaged_row_is_named_and_handled_like_any_other(self, store: Store) -> None:
        rows = derived([Row("a", b"", {"n": 1}), Row("b", b"b", {}), Row("c", b"", {})])
        put(store, rows)
        assert sorted(store.damaged()) == ["a", "c"]
        assert scanned(store.scan()) == store.get(["a", "b", "c"]) == rows
        store.update(["a"], metadata=[{"n": 2}])
        assert store.get(["a"]) == [replace(rows[0], metadata={"n": 2})]
        assert store.delete(["c"]) == 1
        put(store, [Row("a", b"mended", {})])
        assert store.damaged() == []
        assert_holds(store, [Row("a", b"mended", {}), rows[1]])

    def test_one_call_takes_more_rows_than_a_host_does(self, store: Store) -> None:
        """Chroma takes 5,461. Rows go while the scan runs, which paging by offset gets wrong."""
        rows = [replace(row, metadata={}) for row in make_rows(5500)]
        put(store, rows)
        seen: list[Row] = []
        for page in store.scan():
            seen += page
            store.delete([page[0].id])
        assert scanned([seen]) == rows
        left = store.count()
        assert sum(row is not None for row in store.get([row.id for row in rows])) == left < 5500

    def test_notes_stand_apart_from_rows(self, store: Store, open_store: Opener) -> None:
        store.write_notes({"never written": None})
        store.write_notes({"a": {"x": [1]}, "it's": {"path": "caf\udce9"}, "tables": {}, "b": {}})
        store.write_notes({"a": {"y": 2}, "b": None})
        notes = {"a": {"y": 2}, "it's": {"path": "caf\udce9"}, "tables": {}}
        assert open_store().read_notes() == notes
        assert store.read_notes(["a", "b"]) == {"a": {"y": 2}}
        assert store.read_notes([]) == {}
        assert_holds(store, [])

    def test_threads_share_a_store(self, store: Store) -> None:
        rows = make_rows(80)

        def work(start: int) -> int:
            put(store, rows[start : start + 20])  # each overlaps the next
            return len(store.shortlist("summary", np.ones(12, np.float32), 10).records["summary"])

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(0, 70, 10))) == [10] * 7
        assert_holds(store, rows)
