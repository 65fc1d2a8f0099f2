"""Metadata as sorted columns, which turn a filter into a mask over the slots.

A key of the metadata has two columns: its numbers, and hashes of its terms that are shaped as
numbers. Either kind of condition is then a set of ranges. SQLite keeps a column by pages of the
ledger, which are cheap to rewrite; a reader sorts it by runs of pages, which are cheap to search.
"""

import functools
import hashlib
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from proxhist_index.embedded import tables
from proxhist_index.embedded.kernels import mark_ranges
from proxhist_index.embedded.ledger import PAGE, Ledger, Mask, Slots
from proxhist_plugin.filters import Filter, Metadata, OneOf, Range, numbers, terms

_RUN = 1 << 16  # slots
_ENTRY = np.dtype([("value", "<f8"), ("offset", "<u2")])  # the offset is the slot's, in its run
_COLUMNS_IN_MEMORY = 32

_Ranges = tuple[str, tuple[float, ...], tuple[float, ...]]  # a column's name, lows and highs


@dataclass(frozen=True)
class Selection:
    """The slots that a search may return."""

    mask: Mask
    count: int


@dataclass(frozen=True)
class _Run:
    version: int
    values: NDArray[np.float64]
    offsets: NDArray[np.uint16]


class Columns:
    """The columns that filters have used lately, kept up to date run by run."""

    def __init__(self) -> None:
        self._runs_of = functools.lru_cache(_COLUMNS_IN_MEMORY)(lambda name: dict[int, _Run]())
        self._last: tuple[object, Selection] | None = None

    def select(self, db: Connection, ledger: Ledger, where: Filter) -> Selection:
        """`ledger` is that of `db`'s snapshot."""
        if not where:
            return Selection(ledger.alive, ledger.count)
        conditions = [_ranges(condition) for condition in where]
        question, last = (ledger.version, conditions), self._last
        if last and last[0] == question:
            return last[1]
        mask = ledger.alive
        for ranges in conditions:
            marks = self._marks(db, ledger, ranges)
            mask = np.logical_and(mask, marks, out=marks)
        selection = Selection(mask, int(np.count_nonzero(mask)))
        self._last = question, selection
        return selection

    def _marks(self, db: Connection, ledger: Ledger, ranges: _Ranges) -> Mask:
        name, lows, highs = ranges[0], np.array(ranges[1], float), np.array(ranges[2], float)
        starts = np.arange(0, len(ledger.page_versions), _RUN // PAGE)
        marks, runs = np.zeros(len(starts) * _RUN, np.bool_), self._runs_of(name)
        for number, version in enumerate(np.maximum.reduceat(ledger.page_versions, starts)):
            run = runs.get(number)
            if run is None or run.version != version:
                run = runs[number] = _read_run(db, name, number, int(version))
            mark_ranges(run.values, run.offsets, lows, highs, marks[number * _RUN :])
        return marks[: len(ledger)]


def write_columns(db: Connection, slots: Slots, metadata: Sequence[Metadata]) -> None:
    """Make the columns say this, and nothing else, of these slots."""
    pages = defaultdict(list)
    for slot, values in zip(slots.tolist(), metadata, strict=True):
        pages[slot // PAGE].append((slot % _RUN, values))
    for page, rows in pages.items():
        _write_page(db, page, rows)


def rewrite_columns(db: Connection) -> None:
    """For a ledger that has just been renumbered."""
    db.execute("DELETE FROM columns")
    for page, metadata in enumerate(tables.all_metadata(db, PAGE)):
        write_columns(db, page * PAGE + np.arange(len(metadata)), metadata)


def _write_page(db: Connection, page: int, rows: list[tuple[int, Metadata]]) -> None:
    fresh = defaultdict(list)
    replaced = np.zeros(_RUN, np.bool_)
    for offset, metadata in rows:
        replaced[offset] = True
        for name, value in _cells(metadata):
            fresh[name].append((value, offset))
    stored = dict(db.execute("SELECT name, entries FROM columns WHERE page = ?", [page]))
    for name in stored.keys() | fresh.keys():
        old = np.frombuffer(stored.get(name, b""), _ENTRY)
        data = old[~replaced[old["offset"]]].tobytes() + np.array(fresh[name], _ENTRY).tobytes()
        if data != stored.get(name):
            db.execute("REPLACE INTO columns VALUES (?, ?, ?)", [name, page, data])


def _read_run(db: Connection, name: str, number: int, version: int) -> _Run:
    first, stop = number * _RUN // PAGE, (number + 1) * _RUN // PAGE
    pages = db.execute(
        "SELECT entries FROM columns WHERE name = ? AND page >= ? AND page < ?", [name, first, stop]
    )
    entries = np.frombuffer(b"".join([data for (data,) in pages]), _ENTRY)
    values = entries["value"].astype(np.float64)
    order = np.argsort(values)
    return _Run(version, values[order], entries["offset"][order])


def _cells(metadata: Metadata) -> Iterator[tuple[str, float]]:
    for key, value in metadata.items():
        for term in terms({key: value}):
            yield _name("terms", key), _hashed(term)
    for key, number in numbers(metadata).items():
        yield _name("numbers", key), number


def _ranges(condition: OneOf | Range) -> _Ranges:
    if isinstance(condition, Range):
        return _name("numbers", condition.key), (condition.low,), (condition.high,)
    hashes = tuple(sorted({_hashed(term) for term in condition.terms()}))
    return _name("terms", condition.key), hashes, hashes


def _name(kind: str, key: str) -> str:
    return f"{kind} {tables.to_json(key)}"


def _hashed(term: str) -> float:
    """61 bits of hash, as a float that is finite and normal."""
    bits = int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), "little")
    return struct.unpack("<d", struct.pack("<Q", bits >> 3 | 1 << 62))[0]
