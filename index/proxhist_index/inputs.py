"""Check what callers hand to a collection: ids, metadata, counts and lists."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from datetime import date, time
from decimal import Decimal
from itertools import starmap, zip_longest
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np

from proxhist_plugin import UsageError
from proxhist_plugin.filters import Metadata

Id = str | int | UUID | os.PathLike[str]

MAX_ID_LENGTH = 4096
MAX_METADATA_BYTES = 1_000_000
MAX_METADATA_DEPTH = 32

_ENDED = object()


def clean_id(given: Any) -> str:
    """Ids are text. A whole number, a UUID or a path stands for its text."""
    if type(given) is str and 0 < len(given) <= MAX_ID_LENGTH:
        return given
    if isinstance(given, os.PathLike | UUID):
        given = str(given) if isinstance(given, UUID) else os.fsdecode(given)
    if isinstance(given, Decimal) and given.is_finite() and given == given.to_integral_value():
        given = f"{given.to_integral_value():f}"
    if isinstance(given, bool) or not isinstance(given, str | Integral):
        raise UsageError(f"an id is text or a whole number, not {given!r:.60}")
    text = str(given)
    if not 0 < len(text) <= MAX_ID_LENGTH:
        raise UsageError(f"an id has 1 to {MAX_ID_LENGTH} characters, not {len(text)}")
    return text


def clean_ids(given: Iterable[Id]) -> list[str]:
    return [clean_id(id_) for id_ in several(given, "ids")]


def clean_metadata(given: Any) -> Metadata:
    """A copy made of JSON's own types, so that every store gives back the same. None is {}."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UsageError(f"a row's metadata is a dict, not {given!r:.60}")
    metadata = _plain(given, "", 0)
    if metadata and (size := len(json.dumps(metadata))) > MAX_METADATA_BYTES:
        raise UsageError(f"metadata of {size:,} bytes is past the limit of {MAX_METADATA_BYTES:,}")
    return metadata


def _plain(value: Any, key: str, depth: int) -> Any:
    if type(value) in (str, int, bool):  # nearly always, and far quicker than the checks below
        return value
    value = _converted(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise UsageError(f"the metadata {key!r} is {value}, which JSON lacks: use None")
    if value is None or isinstance(value, str | int | float):
        return value
    if depth == MAX_METADATA_DEPTH:
        raise UsageError(f"the metadata {key!r} is nested deeper than {MAX_METADATA_DEPTH} levels")
    if isinstance(value, list | tuple):
        return [_plain(element, key, depth + 1) for element in value]
    if not isinstance(value, Mapping):
        kind = type(value).__name__
        raise UsageError(f"the metadata {key!r} is a {kind}, which JSON lacks: use text or numbers")
    for name in value:
        if not isinstance(name, str):
            raise UsageError(f"metadata keys are text, not {name!r:.60}")
    return {name: _plain(element, name, depth + 1) for name, element in value.items()}


def _converted(value: Any) -> Any:
    """numpy's values, dates, UUIDs and Decimals as JSON's nearest type."""
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind != "m":
        is_fine = value.dtype == np.dtype("M8[ns]")
        value = (value.astype("M8[us]") if is_fine else value).tolist()  # or it would be a number
    if isinstance(value, date | time):
        return value.isoformat() if value == value else None  # pandas' NaT is a date too
    if isinstance(value, Decimal):
        is_whole = (
            value.is_finite() and value == value.to_integral_value() and value.adjusted() < 40
        )
        return int(value) if is_whole else math.nan if value.is_nan() else float(value)
    return str(value) if isinstance(value, UUID) else value


def records(given: Any) -> Any:
    """A table of pandas, Polars or Arrow as a dict for each row, without its empty cells."""
    if hasattr(given, "notna") and hasattr(given, "columns"):
        rows = given.astype(object).where(given.notna(), None).to_dict("records")
    elif hasattr(given, "to_dicts") or (
        hasattr(given, "column_names") and hasattr(given, "to_pylist")
    ):
        rows = given.to_dicts() if hasattr(given, "to_dicts") else given.to_pylist()
    else:
        return given
    return [{key: cell for key, cell in row.items() if not _is_empty(cell)} for row in rows]


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def several(given: Any, what: str, *, ordered: bool = False) -> Any:
    """`given`, unless it is one thing where a list of them belongs, as a string is."""
    if isinstance(given, str | bytes | bytearray | Mapping) or not isinstance(given, Iterable):
        raise UsageError(f"{what} must be a list, not one {type(given).__name__}: wrap it in [ ]")
    if ordered and isinstance(given, set | frozenset):
        raise UsageError(f"{what} must have an order, which a set lacks: pass a list")
    return given


def several_pictures(given: Any, what: str, *, ordered: bool = False) -> Any:
    """As `several`. One picture's array and one open file can be iterated too."""
    shape: tuple[int, ...] = getattr(given, "shape", ()) if hasattr(given, "__array__") else ()
    if len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4) or hasattr(given, "read"):
        raise UsageError(f"{what} must be a list, not one picture: wrap it in [ ]")
    return several(given, what, ordered=ordered)


def cleaned(given: Any, what: str, clean: Callable[[Any], Any]) -> Iterable[Any]:
    """One column of several that are paired: a list if it has a length, and otherwise lazy."""

    def checked(number: int, value: Any) -> Any:
        try:
            return clean(value)
        except UsageError as error:
            raise UsageError(f"input {number}: {error}") from None

    values = starmap(checked, enumerate(several(given, what, ordered=True)))
    return list(values) if isinstance(given, Sized) else values


def zipped(columns: Mapping[str, Iterable[Any]]) -> Iterator[dict[str, Any]]:
    """The columns row by row. Their lengths are compared first, as far as they have any."""
    lengths = {name: len(column) for name, column in columns.items() if isinstance(column, Sized)}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{length} {name}" for name, length in lengths.items())
        raise UsageError(f"the lists differ in length: {counts}")
    for number, values in enumerate(zip_longest(*columns.values(), fillvalue=_ENDED)):
        row = dict(zip(columns, values, strict=True))
        for name, value in row.items():
            if value is _ENDED:
                raise UsageError(f"the lists differ in length: {name} ended after {number}")
        yield row


def whole_number(given: Any, name: str, least: int) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or int(given) < least:
        raise UsageError(f"{name} must be a whole number of at least {least}, not {given!r}")
    return int(given)
