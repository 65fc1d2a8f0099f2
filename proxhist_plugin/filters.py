"""Filters on metadata. A store gets them as parsed data, never as text."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from proxhist_plugin.errors import UsageError

Metadata = dict[str, Any]
Scalar = str | int | float | bool


@dataclass(frozen=True, slots=True)
class OneOf:
    """The value under `key`, or an element of the list there, equals one of `values`."""

    key: str
    values: tuple[Scalar, ...]

    def terms(self) -> list[str]:
        """A row matches if its own `terms` hold any of these."""
        return [term(self.key, value) for value in self.values]


@dataclass(frozen=True, slots=True)
class Range:
    """The value under `key` is a number from `low` to `high`, both included. Either may be ±inf."""

    key: str
    low: float
    high: float


Filter = tuple[OneOf | Range, ...]  # all must hold; the empty filter keeps every row
Where = Mapping[str, Any] | Filter | None


def term(key: str, value: Scalar) -> str:
    """ASCII text that is the same for equal values: 1 equals 1.0, but not "1" or True."""
    return json.dumps([key, int(value) if isinstance(value, float) and value % 1 == 0 else value])


def terms(metadata: Metadata) -> set[str]:
    """What a store indexes to answer `OneOf`."""
    return {
        term(key, element)
        for key, value in metadata.items()
        for element in (value if isinstance(value, list) else [value])
        if isinstance(element, Scalar)
    }


def numbers(metadata: Metadata) -> dict[str, float]:
    """What a store indexes to answer `Range`."""
    return {key: float(value) for key, value in metadata.items() if _is_number(value)}


def matches(where: Filter, metadata: Metadata) -> bool:
    """The meaning of a filter, which every store must reproduce."""
    held, amounts = terms(metadata), numbers(metadata)
    return all(
        not held.isdisjoint(condition.terms())
        if isinstance(condition, OneOf)
        else condition.low <= amounts.get(condition.key, math.nan) <= condition.high
        for condition in where
    )


def parse_filter(where: Where) -> Filter:
    """Read `{"shop": "a", "size": ["s", "m"], "price": {"gte": 10, "lt": 20}}`."""
    if where is None:
        return ()
    if isinstance(where, tuple) and all(isinstance(c, OneOf | Range) for c in where):
        return where
    if not isinstance(where, Mapping) or not all(isinstance(key, str) for key in where):
        raise UsageError(f"a filter maps metadata keys to values, as in {{'shop': 'a'}}: {where!r}")
    return tuple(
        _range(key, wanted) if isinstance(wanted, Mapping) else _one_of(key, wanted)
        for key, wanted in where.items()
    )


def _one_of(key: str, wanted: Any) -> OneOf:
    wanted = wanted.tolist() if hasattr(wanted, "tolist") else wanted
    values = tuple(wanted) if isinstance(wanted, list | tuple | set | frozenset) else (wanted,)
    for value in values:
        if not (isinstance(value, str | bool) or _is_number(value)):
            raise UsageError(f"the filter on {key!r} takes text, numbers or booleans: {value!r}")
    return OneOf(key, values)


def _range(key: str, bounds: Mapping[str, Any]) -> Range:
    low, high = -math.inf, math.inf
    if not bounds or bounds.keys() - {"gt", "gte", "lt", "lte"}:
        raise UsageError(f"the range on {key!r} takes gt, gte, lt and lte, not {list(bounds)}")
    for name, given in bounds.items():
        bound = given.tolist() if hasattr(given, "tolist") else given
        if not _is_number(bound):
            raise UsageError(f"the range on {key!r} takes numbers, not {bound!r}")
        if name.startswith("g"):
            low = max(low, float(bound) if name == "gte" else math.nextafter(bound, math.inf))
        else:
            high = min(high, float(bound) if name == "lte" else math.nextafter(bound, -math.inf))
    return Range(key, low, high)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308
