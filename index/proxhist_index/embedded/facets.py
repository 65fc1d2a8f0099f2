"""Keys, counts of values and pages in order, from the filter columns and few of the rows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from proxhist_index.embedded import tables
from proxhist_index.embedded.columns import ENTRY, RUN, Kind, code
from proxhist_index.embedded.ledger import PAGE, Ledger, Slots
from proxhist_index.embedded.selection import Recent, Selector
from proxhist_plugin import filters
from proxhist_plugin.filters import Filter, Scalar
from proxhist_plugin.store import RowInfo

_COLUMNS_IN_MEMORY = 24
_ANSWERS_IN_MEMORY = 128
_TIES_READ = 1000  # of the values that tie for the last place; each costs the reading of a row
_FIRST_LOOK = 4096  # entries, in which a page of `browse` is sought before all the others


@dataclass(frozen=True)
class _Sorted:
    """A key's slots by ascending value, and where each distinct value's slots start."""

    slots: NDArray[np.int32]
    starts: NDArray[np.int32]
    values: NDArray[np.float64]


class Facets:
    """In each method, `ledger` is that of `db`'s snapshot."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self._columns, self._answers = Recent(_COLUMNS_IN_MEMORY), Recent(_ANSWERS_IN_MEMORY)

    def keys(self, db: Connection, ledger: Ledger) -> list[str]:
        return list(self._answers.answer("keys", ledger, lambda: _keys(db, ledger)))

    def count_values(
        self, db: Connection, ledger: Ledger, key: str, where: Filter, limit: int | None
    ) -> list[tuple[Scalar, int]]:
        def compute() -> list[tuple[Scalar, int]]:
            column = self._sorted(db, ledger, key, (Kind.NUMBER, Kind.VALUE))
            held = self._selector.select(db, ledger, where).mask.take(column.slots)
            counts = np.add.reduceat(held, column.starts, dtype=np.int32)
            chosen = _commonest(counts, limit)
            values = _values(db, ledger, key, column, chosen)
            pairs = zip(values, counts[chosen].tolist(), strict=True)
            return sorted(pairs, key=lambda pair: (-pair[1], filters.term(key, pair[0])))[:limit]

        if limit is None and where:  # there are too many such questions to keep long answers
            return compute()
        return list(self._answers.answer((key, repr(where), limit), ledger, compute))

    def browse(
        self, db: Connection, ledger: Ledger, key: str, where: Filter, offset: int, limit: int
    ) -> list[RowInfo]:
        """Of the rows without a number or date, the last added comes first."""
        mask, end = self._selector.select(db, ledger, where).mask, offset + limit
        order = self._sorted(db, ledger, key, (Kind.NUMBER, Kind.ROUNDED, Kind.DATE)).slots[::-1]
        for looked_at in (order[: end + _FIRST_LOOK], order):
            slots: Slots = looked_at[mask.take(looked_at)].astype(np.int64)
            if len(slots) >= end:
                break
        else:
            rest = mask.copy()
            rest[slots] = False
            start = max(len(rest) - end - _FIRST_LOOK, 0)
            if np.count_nonzero(rest[start:]) < end:
                start = 0
            slots = np.concatenate([slots, start + np.flatnonzero(rest[start:])[::-1]])
        return [row for row in tables.info_at(db, ledger.keys[slots[offset:end]].tolist()) if row]

    def _sorted(self, db: Connection, ledger: Ledger, key: str, kinds: Sequence[Kind]) -> _Sorted:
        def merge() -> _Sorted:
            runs = [run for kind in kinds for run in self._selector.runs(db, ledger, key, kind)]
            values = np.concatenate([np.zeros(0)] + [run.values for _, run in runs])
            slots = [run.offsets + np.int32(first) for first, run in runs]
            order = np.argsort(values, kind="stable")  # which is quick on sorted runs
            slots_in_order = np.concatenate([np.zeros(0, np.int32), *slots])[order]
            alive = ledger.alive.take(slots_in_order)
            values = values[order[alive]]
            starts = np.flatnonzero(values != np.r_[np.nan, values[:-1]]).astype(np.int32)
            return _Sorted(slots_in_order[alive], starts, values[starts])

        return self._columns.answer((key, kinds), ledger, merge)


def _commonest(counts: NDArray[np.int32], limit: int | None) -> Slots:
    """The positions of the `limit` greatest counts, and of some that tie with the last."""
    if limit is None or limit >= len(counts):
        return np.flatnonzero(counts)
    least = max(int(np.sort(counts)[-limit]), 1)
    tied = np.flatnonzero(counts == least)[: limit + _TIES_READ]
    return np.concatenate([np.flatnonzero(counts > least), tied])


def _values(
    db: Connection, ledger: Ledger, key: str, column: _Sorted, chosen: Slots
) -> list[Scalar]:
    """A column holds only hashes of text, so each value is read from one row that has it."""
    found = []
    for start in range(0, len(chosen), PAGE):
        part = chosen[start : start + PAGE]
        rows = tables.info_at(db, ledger.keys[column.slots[column.starts[part]]].tolist())
        for row, wanted in zip(rows, column.values[part].tolist(), strict=True):
            held = filters.values(filters.fields(row.metadata, row.facts).get(key)) if row else []
            found += held if len(held) == 1 else [v for v in held if code(v) == wanted][:1]
    return found


def _keys(db: Connection, ledger: Ledger) -> list[str]:
    """Step from key to key in the index, and stop at each one's first entry that has a row."""
    keys, field = [], ""
    following = "SELECT min(field) FROM filter_columns WHERE field > ?"
    while (field := db.execute(following, [field]).fetchone()[0]) is not None:
        pages = db.execute("SELECT page, entries FROM filter_columns WHERE field = ?", [field])
        if any(
            ledger.alive[page * PAGE // RUN * RUN :][np.frombuffer(data, ENTRY)["slot"]].any()
            for page, data in pages
        ):
            keys.append(json.loads(field))
        pages.close()
    return sorted(keys)
