"""All cache files of one generation: appending to them, and making them again from the rows."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

import numpy as np

from proxhist_index.embedded import tables
from proxhist_index.embedded.damage import DamagedRows, is_damaged
from proxhist_index.embedded.ledger import Keys, Ledger, Slots, alive_pages
from proxhist_index.embedded.place import VERIFIED, private_folder
from proxhist_index.embedded.slot_files import SlotFile
from proxhist_index.embedded.space import SpaceCache
from proxhist_plugin.store import Batch, Schema


class Caches:
    """`spaces` by name. They move to a temporary folder if they cannot be repaired in place.

    A damaged row gets no entries, and is listed in `damaged`.
    """

    def __init__(self, folder: Path, schema: Schema, generation: str) -> None:
        self.generation = generation
        self.damaged = DamagedRows(folder, schema)
        self._schema = schema
        self._repairing = threading.Lock()
        self._use(folder)

    def searchable(self, db: Connection, ledger: Ledger) -> Ledger:
        """The ledger of `db`'s snapshot, less the rows that are known to be damaged."""
        slots = self.damaged.slots(db, ledger)
        return ledger.without(slots) if len(slots) else ledger

    def append(self, slots: Slots, keys: Keys, batch: Batch, positions: Sequence[int]) -> None:
        """Put the rows at these positions into slots that no commit has claimed yet."""
        self._folder.mkdir(exist_ok=True)
        for file in self._files():
            file.reserve(int(slots[-1]) + 1)
        self.write(slots, keys, batch.only(positions))

    def write(self, slots: Slots, keys: Keys, batch: Batch) -> None:
        self._folder.mkdir(exist_ok=True)
        sound = [n for n, row in enumerate(batch.rows) if not is_damaged(row)]
        if len(sound) < len(keys):
            self.damaged.add(np.delete(keys, sound).tolist())
            slots, keys, batch = slots[sound], keys[sound], batch.only(sound)
        for name, data in batch.spaces.items():
            self.spaces[name].write(slots, keys, data)

    def repair(self, db: Connection, ledger: Ledger) -> None:
        """Write every entry that is missing or wrong. `ledger` is that of `db`'s snapshot.

        An entry has only one right value, so any process may do this at any time.
        """
        with self._repairing:
            try:
                self._fill(db, ledger)
            except OSError:
                self._use(private_folder(self))
                self._fill(db, ledger)

    def copy_from(self, old: "Caches", before: Ledger, after: Ledger) -> None:
        """Take over the sound entries of the generation before."""
        self._folder.mkdir(exist_ok=True)
        for source, target in zip(old._files(), self._files(), strict=True):
            source.remap()
            for slots in alive_pages(after):
                keys = after.keys[slots]
                payloads, sound = source.read_sound(before.keys.searchsorted(keys), before.keys)
                target.write(slots[sound], keys[sound], payloads)

    def delete_others(self, ledger: Ledger) -> None:
        """Delete the files of other generations and versions of spaces. Only the writer may."""
        ours = {path for space in self.spaces.values() for path in space.paths()}
        ours.update([self._folder / VERIFIED, *self.damaged.paths(ledger)])
        for path in set(self._folder.glob("*")) - ours:
            with suppress(OSError):
                path.unlink()

    def _use(self, folder: Path) -> None:
        self._folder = folder
        self.spaces = {
            name: SpaceCache(folder, self._schema, name, self.generation)
            for name in self._schema.spaces
        }

    def _files(self) -> list[SlotFile]:
        return [file for space in self.spaces.values() for file in (space.vectors, space.records)]

    def _fill(self, db: Connection, ledger: Ledger) -> None:
        files = self._files()
        for file in files:
            file.remap()
        for slots in alive_pages(ledger):
            sound = np.all([file.read_sound(slots, ledger.keys)[1] for file in files], axis=0)
            if not sound.all():
                keys = ledger.keys[slots[~sound]]
                batch = self._schema.derive(tables.rows_at(db, keys.tolist()))
                self.write(slots[~sound], keys, batch)
        for file in files:
            file.remap()
