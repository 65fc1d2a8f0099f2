"""All cache files of one generation: appending to them, and making them again from the rows."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from os import getpid
from pathlib import Path
from sqlite3 import Connection

import numpy as np

from proxhist_index.embedded import tables
from proxhist_index.embedded.entries import Entries
from proxhist_index.embedded.ledger import Keys, Ledger, Slots
from proxhist_index.embedded.space import SpaceCache
from proxhist_plugin.store import Projection, Schema

_BATCH = 2048


class Caches:
    """`spaces` by name. They move to a temporary folder if they cannot be repaired in place."""

    def __init__(self, folder: Path, schema: Schema, generation: str) -> None:
        self.generation = generation
        self._schema = schema
        self._repairing = threading.Lock()
        self._settle_in(folder)

    def append(self, slots: Slots, keys: Keys, projections: Mapping[str, Projection]) -> None:
        """Fill slots that no commit has claimed yet."""
        self._folder.mkdir(exist_ok=True)
        for entries in self._files():
            entries.reserve(int(slots[-1]) + 1)
        for name, space in self.spaces.items():
            space.write(slots, keys, projections[name])

    def repair(self, db: Connection, ledger: Ledger) -> None:
        """Write every entry that is missing or damaged. `ledger` is that of `db`'s snapshot.

        An entry has only one right value, so any process may do this at any time.
        """
        with self._repairing:
            try:
                self._fill(db, ledger)
            except OSError:
                private = Path(tempfile.mkdtemp(prefix="proxhist-"))
                weakref.finalize(self, _remove_if_ours, private, getpid())
                self._settle_in(private)
                self._fill(db, ledger)

    def copy_from(self, old: "Caches", before: Ledger, after: Ledger) -> None:
        """Take over the sound entries of the generation before."""
        self._folder.mkdir(exist_ok=True)
        for source, target in zip(old._files(), self._files(), strict=True):
            source.remap()
            for slots in _batches(after):
                keys = after.keys[slots]
                payloads, sound = source.read_sound(before.keys.searchsorted(keys), before.keys)
                target.write(slots[sound], keys[sound], payloads)

    def sweep(self) -> None:
        """Delete the files of other generations and summary versions. Only the writer may."""
        ours = {path for space in self.spaces.values() for path in space.paths()}
        for path in set(self._folder.glob("*")) - ours:
            with suppress(OSError):
                path.unlink()

    def _settle_in(self, folder: Path) -> None:
        self._folder = folder
        self.spaces = {
            name: SpaceCache(folder, self._schema, name, self.generation)
            for name in self._schema.spaces
        }

    def _files(self) -> list[Entries]:
        return [file for space in self.spaces.values() for file in (space.vectors, space.records)]

    def _fill(self, db: Connection, ledger: Ledger) -> None:
        self._folder.mkdir(exist_ok=True)
        files = self._files()
        for entries in files:
            entries.remap()
        for slots in _batches(ledger):
            sound = np.all([entries.read_sound(slots, ledger.keys)[1] for entries in files], axis=0)
            if not sound.all():
                keys = ledger.keys[slots[~sound]]
                rows = tables.rows_at(db, keys.tolist())
                projections = self._schema.project([row.descriptor for row in rows])
                for name, space in self.spaces.items():
                    space.write(slots[~sound], keys, projections[name])
        for entries in files:
            entries.remap()


def _batches(ledger: Ledger) -> Iterator[Slots]:
    alive = np.flatnonzero(ledger.alive)
    return (alive[start : start + _BATCH] for start in range(0, len(alive), _BATCH))


def _remove_if_ours(folder: Path, owner: int) -> None:
    if getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
