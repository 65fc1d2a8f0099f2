"""The rows that are known to be damaged, which a search leaves out and names."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from proxhist_index.embedded import tables
from proxhist_index.embedded.ledger import NONE, Ledger, Slots
from proxhist_plugin.errors import DamagedRowWarning
from proxhist_plugin.store import Row, Schema, lacks_descriptor

_SUFFIX = ".damaged"
_NAMED = 5


def is_damaged(derived: Row) -> bool:
    """Of a row as `Schema.derive` gives it."""
    return derived.embedding == b"" or lacks_descriptor(derived)


class DamagedRows:
    """Their keys. An empty file for each, among the caches, tells the next process."""

    def __init__(self, folder: Path, schema: Schema) -> None:
        self._folder, self._schema = folder, schema
        self._keys: frozenset[int] = frozenset()
        self._has_read_files = False

    def add(self, keys: Iterable[int]) -> None:
        new = set(keys) - self._keys
        self._keys |= new
        for key in new:
            with suppress(OSError):
                self._path(key).touch()

    def slots(self, db: Connection, ledger: Ledger) -> Slots:
        """Those that are in `ledger`, which is of `db`'s snapshot."""
        if not self._has_read_files:
            # A file is only a hint: the database may have been restored since it was made.
            if keys := ledger.keys[self._hinted(ledger)].tolist():
                rows = self._schema.derive(tables.rows_at(db, keys)).rows
                self.add(key for key, row in zip(keys, rows, strict=True) if is_damaged(row))
            self._has_read_files = True
        return ledger.alive_slots_of(list(self._keys)) if self._keys else NONE

    def paths(self, ledger: Ledger) -> list[Path]:
        """The files that name a row which is still there."""
        return [self._path(key) for key in ledger.keys[self._hinted(ledger)].tolist()]

    def _path(self, key: int) -> Path:
        return self._folder / f"{key}{_SUFFIX}"

    def _hinted(self, ledger: Ledger) -> Slots:
        names = [path.stem for path in self._folder.glob(f"*{_SUFFIX}")]
        keys = [int(name) for name in names if name.isdecimal()]
        return ledger.alive_slots_of(keys) if keys else NONE


def warn_of_damage(db: Connection, keys: Sequence[int]) -> None:
    names = ", ".join(map(repr, tables.ids_at(db, keys[:_NAMED])))
    more = f" and {len(keys) - _NAMED:,} more" if len(keys) > _NAMED else ""
    warnings.warn(
        f"left out as damaged in the collection: {names}{more}; index or add the picture again, "
        "or remove it",
        DamagedRowWarning,
        stacklevel=2,
    )
