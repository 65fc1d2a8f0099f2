"""Find damaged descriptors without reading all of them on every run of `index`.

All are read if anything but this store has changed the database since they last were. Otherwise
only a share is, in turn, since a failing disk alters bytes without changing a file's times.
"""

import json
from contextlib import suppress
from sqlite3 import Connection

import numpy as np

from proxhist_index.embedded import tables
from proxhist_index.embedded.connections import ConnectionPool
from proxhist_index.embedded.ledger import PAGE, Ledger
from proxhist_index.embedded.place import CACHE, VERIFIED

TURNS = 32  # calls, after which every row has been read
LEAST_ROWS = 256  # a call


class Verifier:
    """Between processes, a file among the caches keeps `pool.expected` and whose turn it is."""

    def __init__(self, pool: ConnectionPool) -> None:
        self._pool, self._path = pool, pool.folder / CACHE / VERIFIED
        self._saved, self._next_slot = "", 0
        with suppress(OSError, ValueError, TypeError):
            self._saved = self._path.read_text(encoding="ascii")
            state, next_slot = json.loads(self._saved)
            pool.expected, self._next_slot = tuple(state), abs(int(next_slot))

    def failing(self, db: Connection, ledger: Ledger, state: tuple[int, ...]) -> set[int]:
        """The keys of the rows that fail now. `state` is that of the files before the snapshot."""
        if state != self._pool.expected:
            failing = tables.failing_checksums(db)
            self._pool.expected = state
            return failing
        count = min(max(-(-len(ledger) // TURNS), LEAST_ROWS), len(ledger))
        slots = (self._next_slot + np.arange(count)) % max(len(ledger), 1)
        self._next_slot += count
        keys = ledger.keys[slots[ledger.alive[slots]]].tolist()
        pages = (keys[start : start + PAGE] for start in range(0, len(keys), PAGE))
        return {key for page in pages for key in tables.failing_checksums(db, page)}

    def save(self) -> None:
        """After the pool has been closed, which may write to the database once more."""
        text = json.dumps([self._pool.expected, self._next_slot])
        if self._pool.expected and text != self._saved:
            with suppress(OSError):
                self._path.write_text(text, encoding="ascii")
