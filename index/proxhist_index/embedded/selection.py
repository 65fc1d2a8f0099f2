"""From a filter to a mask over the slots, by binary search in sorted filter columns."""

import functools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from proxhist_index.embedded import tables
from proxhist_index.embedded.columns import RUN, Kind, code, read_pages
from proxhist_index.embedded.kernels import mark_ranges
from proxhist_index.embedded.ledger import PAGE, Ledger, Mask
from proxhist_plugin.filters import AnyOf, Condition, Filter, Has, Ids, Not, OneOf, Range

T = TypeVar("T")

PRESENT = (Kind.NUMBER, Kind.VALUE, Kind.OPAQUE)  # a key that exists has an entry in one of these

_COLUMNS_IN_MEMORY = 128  # most keys have but one or two that are not empty
_MASKS_IN_MEMORY = 8


@dataclass(frozen=True)
class Selection:
    """The slots that a search may return."""

    mask: Mask
    count: int


@dataclass(frozen=True)
class SortedRun:
    """A column's entries for `RUN` slots, by ascending value. `offsets` count from its first slot.

    A column is sorted run by run, so that a write makes a reader sort only a little again.
    """

    version: int
    values: NDArray[np.float64]
    offsets: NDArray[np.uint16]


class Recent:
    """The answers to the last few questions. Threads may share it."""

    def __init__(self, size: int) -> None:
        self._place_for = functools.lru_cache(size)(lambda question: list[Any]())

    def answer(self, question: Hashable, ledger: Ledger, compute: Callable[[], T]) -> T:
        """What `compute` gave for this question at this commit, or else what it gives now."""
        place = self._place_for(question)
        version, known = place[:] or (None, None)
        if version != ledger.version:
            known = compute()
            place[:] = ledger.version, known
        return known  # type: ignore[return-value]


class Selector:
    """Answers filters from the columns that were used lately. `ledger` is of `db`'s snapshot."""

    def __init__(self) -> None:
        self._runs_of = functools.lru_cache(_COLUMNS_IN_MEMORY)(
            lambda *name: dict[int, SortedRun]()
        )
        self._masks = Recent(_MASKS_IN_MEMORY)

    def select(self, db: Connection, ledger: Ledger, where: Filter) -> Selection:
        def compute() -> Selection:
            mask = self._all_of(db, ledger, where)
            mask &= ledger.alive
            return Selection(mask, int(np.count_nonzero(mask)))

        if not where:
            return Selection(ledger.alive, ledger.count)
        return self._masks.answer(repr(where), ledger, compute)  # as text, True differs from 1

    def runs(
        self, db: Connection, ledger: Ledger, key: str, kind: Kind
    ) -> Iterator[tuple[int, SortedRun]]:
        """Each run of a column that is not empty, with its first slot."""
        known, pages = self._runs_of(key, kind), RUN // PAGE
        starts = np.arange(0, len(ledger.page_versions), pages)
        for n, version in enumerate(np.maximum.reduceat(ledger.page_versions, starts).tolist()):
            run = known.get(n)
            if run is None or run.version != version:
                entries = read_pages(db, key, kind, n * pages, (n + 1) * pages)
                values = entries["value"].astype(np.float64)
                order = np.argsort(values)
                run = known[n] = SortedRun(version, values[order], entries["slot"][order])
            if len(run.values):
                yield n * RUN, run

    def _all_of(self, db: Connection, ledger: Ledger, where: Filter) -> Mask:
        """A new mask, in which the slots of deleted rows may be either."""
        masks = (self._holding(db, ledger, condition) for condition in where)
        mask = next(masks) if where else np.ones(len(ledger), np.bool_)
        for other in masks:
            mask &= other
        return mask

    def _holding(self, db: Connection, ledger: Ledger, condition: Condition) -> Mask:
        if isinstance(condition, Not):
            return ~self._all_of(db, ledger, condition.where)
        mask = np.zeros(len(ledger), np.bool_)

        def mark(key: str, kinds: Sequence[Kind], lows: list[float], highs: list[float]) -> None:
            bounds = np.array(lows, float), np.nextafter(np.array(highs, float), math.inf)
            for kind in kinds:
                for first, run in self.runs(db, ledger, key, kind):
                    mark_ranges(run.values, run.offsets, *bounds, mask[first:])

        match condition:
            case OneOf(key, values):
                codes = sorted(set(map(code, values)))
                mark(key, (Kind.NUMBER, Kind.VALUE, Kind.ABOVE), codes, codes)
            case Has(key):
                mark(key, PRESENT, [-math.inf], [math.inf])
            case Range(key, low, high, of_dates):
                mark(key, (Kind.DATE,) if of_dates else (Kind.NUMBER, Kind.ROUNDED), [low], [high])
            case Ids(ids):
                keys = [key for key in tables.keys_of(db, ids) if key is not None]
                mask[ledger.slots_of(keys)] = True
            case AnyOf(options):
                for option in options:
                    mask |= self._all_of(db, ledger, option)
        return mask
