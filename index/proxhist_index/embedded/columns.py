"""The filter columns: the rows' metadata and facts, stored by key as numbers.

A column's entry pairs a number with a slot. Text is hashed to a number, so that every condition of
a filter becomes a set of ranges. A key has one column for each `Kind` of number. SQLite keeps a
column by pages of the ledger, so that a write changes few bytes.

Together the columns say what `filters.terms` and `filters.numbers` say. They are made a key at a
time, not a row at a time, which is several times quicker.
"""

import functools
import hashlib
import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from enum import StrEnum
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_index.embedded.ledger import PAGE, Slots
from proxhist_index.embedded.tables import to_json
from proxhist_plugin import filters
from proxhist_plugin.filters import Metadata, Scalar
from proxhist_plugin.store import Row, RowInfo
from proxhist_plugin.support.dates import moment

# The slot is kept modulo 65,536: the page tells the rest.
ENTRY = np.dtype([("value", "<f8"), ("slot", "<u2")])
RUN = 1 << 16

_EXACT = 1 << 53  # every integer up to this is a float

Entries = NDArray[np.void]


class Kind(StrEnum):
    NUMBER = "number"  # a number, for ranges and for equality
    ROUNDED = "rounded"  # an integer that no float equals, for ranges alone
    DATE = "date"  # the seconds since 1970 of an ISO date, for ranges alone
    VALUE = "value"  # the `code` of any other value, and of each element of a list
    ABOVE = "above"  # the `code` of each folder above a row's own, which facets do not count
    OPAQUE = "opaque"  # 0 for an object or a list of no values, which only shows that a key exists


_Cells = tuple[Kind, Sequence[float], Sequence[int]]  # numbers, and their slots


def code(value: Scalar) -> float:
    """A float that is the same for equal values: a number itself, or else 61 bits of a hash."""
    if _is_exact(value):
        return float(value)
    text = to_json(value) if isinstance(value, str) else filters.term("", value)
    bits = int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")
    # The exponent's first bits are set to 10, which keeps out NaN, infinity and subnormals.
    return float(struct.unpack("<d", struct.pack("<Q", bits >> 3 | 1 << 62))[0])


def write_columns(db: Connection, slots: Slots, rows: Sequence[Row | RowInfo]) -> None:
    """Make the columns say of these slots what these rows say, and nothing else."""
    pages = slots // PAGE
    for page in np.unique(pages).tolist():
        chosen = np.flatnonzero(pages == page).tolist()
        fields = [filters.fields(rows[n].metadata, rows[n].facts) for n in chosen]
        _write_page(db, page, slots[chosen] % RUN, fields)


def clear_columns(db: Connection) -> None:
    db.execute("DELETE FROM filter_columns")


def read_pages(db: Connection, key: str, kind: Kind, first: int, stop: int) -> Entries:
    """One column's entries in a range of the ledger's pages. Some may be of deleted rows."""
    pages = db.execute(
        "SELECT entries FROM filter_columns WHERE field = ? AND kind = ? AND page BETWEEN ? AND ?",
        [to_json(key), kind.value, first, stop - 1],
    )
    return np.frombuffer(b"".join([data for (data,) in pages]), ENTRY)


def _write_page(db: Connection, page: int, slots: Slots, rows: Sequence[Metadata]) -> None:
    select = "SELECT field, kind, entries FROM filter_columns WHERE page = ?"
    stored = {(field, kind): data for field, kind, data in db.execute(select, [page])}
    replaced = np.zeros(RUN, np.bool_)
    replaced[slots] = True
    wanted = defaultdict(bytes)
    for name, data in stored.items():
        old = np.frombuffer(data, ENTRY)
        stale = replaced[old["slot"]]
        wanted[name] = old[~stale].tobytes() if stale.any() else data
    for (key, type_), cells in _by_key_and_type(slots, rows).items():
        for kind, values, places in _encoded(key, type_, list(cells.values()), list(cells)):
            entries = np.empty(len(values), ENTRY)
            entries["value"], entries["slot"] = values, places
            wanted[to_json(key), kind.value] += entries.tobytes()
    changed = [
        (*name, page, data) for name, data in wanted.items() if data != stored.get(name, b"")
    ]
    db.executemany("REPLACE INTO filter_columns VALUES (?, ?, ?, ?)", changed)
    if not all(data for *_, data in changed):
        db.execute("DELETE FROM filter_columns WHERE page = ? AND entries = x''", [page])


def _by_key_and_type(
    slots: Slots, rows: Sequence[Metadata]
) -> dict[tuple[str, type], dict[int, Any]]:
    """The values by slot."""
    groups: dict[tuple[str, type], dict[int, Any]] = defaultdict(dict)
    for slot, row in zip(slots.tolist(), rows, strict=True):
        for key, value in row.items():
            groups[key, type(value)][slot] = value
    return groups


def _encoded(key: str, type_: type, values: list[Any], slots: list[int]) -> Iterator[_Cells]:
    """The entries for values of one type."""
    coded = functools.lru_cache(None, typed=True)(code)  # most keys have few distinct values

    def spread(kind: Kind, numbers: Callable[[Any], Collection[float]]) -> _Cells:
        """An entry for each of the numbers that a value gives."""
        each = list(map(numbers, values))
        holders = [slot for slot, some in zip(slots, each, strict=True) for _ in some]
        return kind, [number for some in each for number in some], holders

    if issubclass(type_, str | bool):
        yield Kind.VALUE, list(map(coded, values)), slots
        if type_ is not bool and any(text[4:5] == "-" for text in set(values)):
            yield spread(Kind.DATE, functools.cache(_seconds))
        if type_ is not bool and key == filters.FOLDER:
            above = functools.cache(lambda folder: [code(f) for f in filters.folders_above(folder)])
            yield spread(Kind.ABOVE, above)
    elif issubclass(type_, int | float) and all(-_EXACT <= value <= _EXACT for value in values):
        yield Kind.NUMBER, values, slots
    elif issubclass(type_, int | float):
        yield spread(Kind.NUMBER, lambda n: [n] if _is_exact(n) else [])
        yield spread(Kind.VALUE, lambda n: [] if _is_exact(n) else [code(n)])
        yield spread(Kind.ROUNDED, lambda n: [n] if filters.is_number(n) and float(n) != n else [])
    elif type_ is not type(None):
        kind, codes, holders = spread(Kind.VALUE, lambda v: {*map(coded, filters.values(v))})
        yield kind, codes, holders
        if bare := list(set(slots).difference(holders)):
            yield Kind.OPAQUE, [0] * len(bare), bare


def _is_exact(value: Any) -> bool:
    """Whether it is a number that some float equals."""
    return filters.is_number(value) and float(value) == value


def _seconds(text: str) -> list[float]:
    return [] if (seconds := moment(text)) is None else [seconds]
