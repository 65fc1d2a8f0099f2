"""The ledger: the list that says which row each slot belongs to.

A slot is a position in the cache files and in a filter's mask. A row takes the next free slot and a
new key whenever its descriptor or embedding changes. Keys are even and ascending; a slot whose row
has gone holds its key plus one. The ledger is kept in SQLite, a page of slots at a time, so it
changes with the rows and a reader fetches only the pages that changed.
"""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

PAGE = 1024

Slots = NDArray[np.int64]
Keys = NDArray[np.int64]
Mask = NDArray[np.bool_]

NONE: Slots = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Ledger:
    """The slots at one commit, which `version` counts. `generation` changes with `renumber`."""

    generation: str
    version: int
    keys: Keys
    alive: Mask
    count: int
    page_versions: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.keys)

    def slots_of(self, keys: Sequence[int]) -> Slots:
        return np.searchsorted(self.keys, np.array(keys, np.int64))

    def alive_slots_of(self, keys: Sequence[int]) -> Slots:
        """The slots of those keys whose rows are still there."""
        slots = self.slots_of(keys)
        slots = slots[slots < len(self)]
        return np.unique(slots[np.isin(self.keys[slots], keys)])

    def without(self, slots: Slots) -> "Ledger":
        """As if the rows in these slots had been deleted."""
        keys, alive = self.keys.copy(), self.alive.copy()
        keys[slots], alive[slots] = keys[slots] | 1, False
        return replace(self, keys=keys, alive=alive, count=self.count - len(slots))


EMPTY = Ledger("", -1, NONE, np.zeros(0, np.bool_), 0, NONE)


def read_ledger(db: Connection, known: Ledger) -> Ledger:
    """The ledger of `db`'s snapshot, built on what is still true of `known`."""
    generation, version = db.execute("SELECT generation, version FROM state").fetchone()
    if generation != known.generation or version < known.version:
        known = EMPTY
    if version == known.version:
        return known
    changed = db.execute(
        "SELECT page, version, keys FROM ledger WHERE version > ?", [known.version]
    ).fetchall()
    length = max([len(known)] + [page * PAGE + len(data) // 8 for page, _, data in changed])
    keys, alive = _grown(known.keys, length), _grown(known.alive, length)
    page_versions = _grown(known.page_versions, -(-length // PAGE))
    for page, page_version, data in changed:
        part = np.frombuffer(data, "<i8")
        span = slice(page * PAGE, page * PAGE + len(part))
        keys[span], alive[span], page_versions[page] = part, part & 1 == 0, page_version
    return Ledger(generation, version, keys, alive, int(np.count_nonzero(alive)), page_versions)


def alive_pages(ledger: Ledger) -> Iterator[Slots]:
    """The slots that have a row, a page at a time."""
    for start in range(0, len(ledger), PAGE):
        if len(slots := start + np.flatnonzero(ledger.alive[start : start + PAGE])):
            yield slots


def new_keys(db: Connection, count: int) -> Keys:
    """Keys that no other row has had, here or, but for rare chance, in a copy of the collection.

    A cached entry's checksum covers its key. Without the random gap, a transaction that never
    committed, or a copy that was changed apart from this one, would leave entries that pass.
    """
    (last,) = db.execute("SELECT last_key FROM state").fetchone()
    first = last + 2 * (1 + secrets.randbits(24))
    db.execute("UPDATE state SET last_key = ?", [first + 2 * (count - 1)])
    return first + 2 * np.arange(count, dtype=np.int64)


def revise(
    db: Connection, ledger: Ledger, added: Keys = NONE, dead: Slots = NONE, touched: Slots = NONE
) -> None:
    """Write the next version. `touched` are the slots whose metadata changed."""
    length = len(ledger)
    changed = np.concatenate([dead, touched, length + np.arange(len(added))])
    (version,) = db.execute("SELECT version + 1 FROM state").fetchone()
    for page in np.unique(changed // PAGE).tolist():
        start, stop = page * PAGE, (page + 1) * PAGE
        fresh = added[max(start - length, 0) : max(stop - length, 0)]
        part = np.concatenate([ledger.keys[start:stop], fresh]).astype("<i8")
        part[dead[(dead >= start) & (dead < stop)] - start] |= 1
        db.execute("REPLACE INTO ledger VALUES (?, ?, ?)", [page, version, part.tobytes()])
    db.execute("UPDATE state SET version = ?", [version])


def renumber(db: Connection) -> Ledger:
    """Start a generation that has one slot for each row, and no other."""
    keys = np.fromiter((key for (key,) in db.execute("SELECT key FROM rows ORDER BY 1")), np.int64)
    db.execute("DELETE FROM ledger")
    db.execute("UPDATE state SET generation = ?", [secrets.token_hex(8)])
    revise(db, EMPTY, added=keys)
    return read_ledger(db, EMPTY)


def _grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros(length - len(array), array.dtype)])
