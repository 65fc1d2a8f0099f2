import math

import numpy as np
import pytest

from proxhist_plugin import UsageError
from proxhist_plugin.filters import OneOf, Range, matches, parse_filter

ROW = {"shop": "a", "sku": "0042", "price": 20, "new": True, "tags": ["red", 7], "none": None}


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
    ],
)
def test_what_a_filter_means(where, expected):
    assert matches(parse_filter(where), ROW) is expected


def test_a_filter_is_parsed_to_data():
    parsed = parse_filter({"shop": "a", "price": {"gte": 10}})
    assert parsed == (OneOf("shop", ("a",)), Range("price", 10, math.inf))
    assert parse_filter(parsed) is parsed


@pytest.mark.parametrize(
    "where",
    ["shop = 'a'", {1: 2}, {"a": None}, {"a": math.nan}, {"a": {"$gt": 1}}, {"a": {"gt": "x"}}],
)
def test_a_bad_filter_is_refused(where):
    with pytest.raises(UsageError):
        parse_filter(where)
