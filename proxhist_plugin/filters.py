"""Filters on a row's metadata and facts. A store gets them as parsed data, never as text.

To answer them, a store indexes two things of each row's `fields`: its `terms` and its `numbers`.
"""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID

from proxhist_plugin.errors import UsageError
from proxhist_plugin.support.dates import moment, period

Metadata = dict[str, Any]
Scalar = str | int | float | bool

FACT = "picture."  # what a fact's key starts with
FOLDER = FACT + "folder"
MAX_DEPTH = 16  # of "$and", "$or" and "$not" within each other
_BOUNDS = ("gt", "gte", "lt", "lte")
_AS_DATE = "\0date"


@dataclass(frozen=True, slots=True)
class OneOf:
    """The value under `key`, or an element of the list there, equals one of `values`."""

    key: str
    values: tuple[Scalar, ...]

    def terms(self) -> list[str]:
        """A row matches if its own `terms` hold any of these."""
        return [term(self.key, value) for value in self.values]


@dataclass(frozen=True, slots=True)
class Has:
    """There is a value under `key`, and it is not None."""

    key: str

    def terms(self) -> list[str]:
        """A row matches if its own `terms` hold this one."""
        return [json.dumps([self.key])]


@dataclass(frozen=True, slots=True)
class Range:
    """The number or date under `key` is from `low` to `high`, both included. Either may be ±inf."""

    key: str
    low: float
    high: float
    of_dates: bool = False  # the bounds are seconds since 1970

    @property
    def name(self) -> str:
        """Where a row's `numbers` hold the value."""
        return self.key + _AS_DATE if self.of_dates else self.key


@dataclass(frozen=True, slots=True)
class Ids:
    """The row's id is one of these."""

    ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Not:
    """The filter does not hold. So it keeps a row that lacks the filter's keys."""

    where: "Filter"


@dataclass(frozen=True, slots=True)
class AnyOf:
    """At least one of the filters holds."""

    options: tuple["Filter", ...]


Condition = OneOf | Has | Range | Ids | Not | AnyOf
Filter = tuple[Condition, ...]  # all must hold; the empty filter keeps every row
Where = Mapping[str, Any] | Filter | None


def fields(metadata: Metadata, facts: Metadata) -> Metadata:
    """What filters, facets and groups see of a row. The user's own key wins over a fact's."""
    return {FACT + key: value for key, value in facts.items()} | metadata


def values(value: Any) -> list[Scalar]:
    """What a field can equal: itself, or each element of its list."""
    elements = value if isinstance(value, list) else [value]
    return [element for element in elements if isinstance(element, Scalar)]


def term(key: str, value: Scalar) -> str:
    """ASCII text that is the same for equal values: 1 equals 1.0, but not "1" or True."""
    return json.dumps([key, int(value) if isinstance(value, float) and value % 1 == 0 else value])


def terms(row: Metadata) -> set[str]:
    """What a store indexes of a row's `fields` to answer `OneOf` and `Has`."""
    held = {term(key, element) for key, value in row.items() for element in values(value)}
    held.update(*(Has(key).terms() for key, value in row.items() if value is not None))
    if isinstance(folder := row.get(FOLDER), str):  # a filter on a folder takes what lies below
        held.update(term(FOLDER, parent) for parent in folders_above(folder))
    return held


def folders_above(folder: str) -> list[str]:
    return [str(parent) for parent in PurePath(folder).parents]


def numbers(row: Metadata) -> dict[str, float]:
    """What a store indexes of a row's `fields` to answer `Range`, by `Range.name`."""
    found = {}
    for key, value in row.items():
        if is_number(value):
            found[key] = float(value)
        elif isinstance(value, str) and (seconds := moment(value)) is not None:
            found[key + _AS_DATE] = seconds
    return found


def matches(where: Filter, id_: str, row: Metadata) -> bool:
    """The meaning of a filter, which every store must reproduce. `row` is the row's `fields`."""
    held, amounts = terms(row), numbers(row)

    def holds(condition: Condition) -> bool:
        match condition:
            case OneOf() | Has():
                return not held.isdisjoint(condition.terms())
            case Range():
                return condition.low <= amounts.get(condition.name, math.nan) <= condition.high
            case Ids():
                return id_ in condition.ids
            case Not():
                return not all(map(holds, condition.where))
            case AnyOf():
                return any(all(map(holds, option)) for option in condition.options)

    return all(map(holds, where))


def parse_filter(where: Where, depth: int = 0) -> Filter:
    """Read `{"shop": "a", "size": ["s", "m"], "price": {"gte": 10}}`. docs/filters.md has more."""
    if where is None:
        return ()
    if isinstance(where, tuple) and all(isinstance(c, Condition) for c in where):
        return where
    if not isinstance(where, Mapping) or not all(isinstance(key, str) for key in where):
        raise UsageError(f"a filter maps metadata keys to values, as in {{'shop': 'a'}}: {where!r}")
    if depth > MAX_DEPTH:
        raise UsageError(f"a filter may nest $and, $or and $not at most {MAX_DEPTH} deep")
    return tuple(c for key, wanted in where.items() for c in _conditions(key, wanted, depth + 1))


def _conditions(key: str, wanted: Any, depth: int) -> Filter:
    if key == "$not":
        return (Not(parse_filter(wanted, depth)),)
    if key == "$or":
        return (AnyOf(tuple(parse_filter(option, depth) for option in _listed(wanted))),)
    if key == "$and":
        return tuple(c for part in _listed(wanted) for c in parse_filter(part, depth))
    if key == "$ids":
        return (Ids(tuple(str(id_) for id_ in _one_of(key, wanted).values)),)
    if not isinstance(wanted, Mapping):
        return (_one_of(key, wanted),)
    if not wanted or wanted.keys() - {*_BOUNDS, "not", "exists"}:
        raise UsageError(
            f"the filter on {key!r} takes gt, gte, lt, lte, not and exists, not {list(wanted)}"
        )
    found: list[Condition] = []
    if bounds := {name: _plain(wanted[name]) for name in _BOUNDS if name in wanted}:
        found.append(_range(key, bounds))
    if "not" in wanted:
        found.append(Not(parse_filter({key: wanted["not"]}, depth)))
    if "exists" in wanted:
        if not isinstance(exists := _plain(wanted["exists"]), bool):
            raise UsageError(f"exists, in the filter on {key!r}, is true or false: {exists!r}")
        found.append(Has(key) if exists else Not((Has(key),)))
    return tuple(found)


def _one_of(key: str, wanted: Any) -> OneOf:
    given = [_plain(value) for value in _listed(wanted)]
    for value in given:
        if not (isinstance(value, str | bool) or is_number(value)):
            raise UsageError(f"the filter on {key!r} takes text, numbers or booleans: {value!r}")
    if key == FOLDER:
        texts = [value for value in given if isinstance(value, str)]
        given += [os.path.abspath(os.path.expanduser(text)) for text in texts]  # noqa: PTH100, PTH111
    return OneOf(key, tuple(given))


def _range(key: str, bounds: Mapping[str, Any]) -> Range:
    """A date as a bound is its whole period, so up to "2020-06" includes the last of June."""
    low, high = -math.inf, math.inf
    of_dates = any(isinstance(bound, str) for bound in bounds.values())
    for name, bound in bounds.items():
        if of_dates and isinstance(bound, str) and (span := period(bound)):
            first, last = span[0], math.nextafter(span[1], -math.inf)
        elif not of_dates and is_number(bound):
            first = last = float(bound)
        else:
            raise UsageError(
                f"the range on {key!r} takes numbers, or dates such as '2020-06-30', not {bound!r}"
            )
        if name.startswith("g"):
            low = max(low, first if name == "gte" else math.nextafter(last, math.inf))
        else:
            high = min(high, last if name == "lte" else math.nextafter(first, -math.inf))
    return Range(key, low, high, of_dates)


def _listed(wanted: Any) -> list[Any]:
    wanted = _plain(wanted)
    return list(wanted) if isinstance(wanted, list | tuple | set | frozenset) else [wanted]


def _plain(value: Any) -> Any:
    """In the form that a row's metadata holds it."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID | os.PathLike):
        return str(value)
    if isinstance(value, Decimal):
        return float(value)
    return value.tolist() if hasattr(value, "tolist") else value


def is_number(value: Any) -> bool:
    """Whether a range can hold it."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308
