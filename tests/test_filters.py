import math
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from proxhist_plugin import UsageError
from proxhist_plugin.filters import OneOf, Range, fields, matches, parse_filter

ROW = {"shop": "a", "sku": "0042", "price": 20, "new": True, "tags": ["red", 7], "none": None}
FACTS = {"folder": "/photos/2020", "taken": "2020-06-30T23:59:59"}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, True),
        ({"shop": "a", "price": 20.0}, True),
        ({"shop": "a", "price": 21}, False),
        ({"shop": ["b", "a"]}, True),
        ({"shop": []}, False),
        ({"sku": 42}, False),
        ({"new": 1}, False),
        ({"new": np.True_, "price": np.int64(20)}, True),
        ({"tags": "red"}, True),
        ({"price": {"gte": 20, "lte": 20}}, True),
        ({"price": {"lt": 20}}, False),
        ({"price": {"gt": 20}}, False),
        ({"sku": {"gt": 0}}, False),
        ({"absent": {"lt": 1}}, False),
        ({"shop": {"not": ["a", "b"]}}, False),
        ({"absent": {"not": "a"}, "tags": {"not": "blue"}}, True),
        ({"none": {"exists": False}, "tags": {"exists": True}}, True),
        ({"$or": [{"shop": "b"}, {"price": 20}]}, True),
        ({"$or": []}, False),
        ({"$and": [{"tags": "red"}, {"tags": "blue"}]}, False),
        ({"$not": {"shop": "a", "price": 21}}, True),
        ({"$ids": [7, "x"]}, True),
        ({"$ids": "77"}, False),
        ({"picture.folder": Path("/photos")}, True),
        ({"picture.folder": "/photos/2020/"}, True),
        ({"picture.folder": "/photos/20"}, False),
        ({"picture.taken": {"gte": "2020", "lte": "2020-06"}}, True),
        ({"picture.taken": {"lte": date(2020, 6, 30)}}, True),
        ({"picture.taken": {"gt": "2020-06"}}, False),
        ({"picture.taken": {"lt": "2020-06-30"}}, False),
        ({"picture.taken": {"gt": "2020-07-01T01:00+02:00"}}, True),
        ({"picture.taken": {"gt": 2019}}, False),
    ],
)
def test_what_a_filter_means(where, expected):
    assert matches(parse_filter(where), "7", fields(ROW, FACTS)) is expected


def test_a_filter_is_parsed_to_data():
    parsed = parse_filter({"shop": "a", "price": {"gte": 10}})
    assert parsed == (OneOf("shop", ("a",)), Range("price", 10, math.inf))
    assert parse_filter(parsed) is parsed


@pytest.mark.parametrize(
    "where",
    [
        "shop = 'a'",
        {1: 2},
        {"a": None},
        {"a": math.nan},
        {"a": {"$gt": 1}},
        {"a": {"gt": "x"}},
        {"a": {"gt": "2020-13"}},
        {"a": {"gt": 1, "lt": "2020-06"}},
        {"a": {"exists": "no"}},
        {"$or": ["a"]},
    ],
)
def test_a_bad_filter_is_refused(where):
    with pytest.raises(UsageError):
        parse_filter(where)
