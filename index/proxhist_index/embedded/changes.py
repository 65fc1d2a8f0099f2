"""The writes. Each keeps the rows, the ledger and the columns in step, in one transaction."""

from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import TypeVar

import numpy as np

from proxhist_index.embedded import tables
from proxhist_index.embedded.caches import Caches
from proxhist_index.embedded.columns import write_columns
from proxhist_index.embedded.ledger import Ledger, Slots, new_keys, revise
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Projection, Row

T = TypeVar("T")


def upsert(
    db: Connection,
    ledger: Ledger,
    caches: Caches,
    rows: Sequence[Row],
    projections: Mapping[str, Projection],
) -> None:
    """A row that keeps its descriptor keeps its slot, so adding a folder twice costs no space."""
    known = tables.keys_if_unchanged(db, rows)
    tables.set_files(db, _by_key(known, [row.file for row in rows]))
    touched = _set_metadata(db, ledger, _by_key(known, [row.metadata for row in rows]))
    new = [n for n, key in enumerate(known) if key is None]
    rows = [rows[n] for n in new]
    dead = _remove(db, ledger, [row.id for row in rows])
    keys, slots = new_keys(db, len(rows)), len(ledger) + np.arange(len(rows))
    tables.insert(db, keys.tolist(), rows)
    write_columns(db, slots, [row.metadata for row in rows])
    revise(db, ledger, added=keys, dead=dead, touched=touched)
    if new:
        fresh = {
            name: Projection(p.vectors[new], p.records[new]) for name, p in projections.items()
        }
        caches.append(slots, keys, fresh)


def update(
    db: Connection,
    ledger: Ledger,
    ids: Sequence[str],
    metadata: Sequence[Metadata] | None,
    files: Sequence[str | None] | None,
) -> None:
    keys = tables.keys_of(db, ids)
    if files is not None:
        tables.set_files(db, _by_key(keys, files))
    if metadata is not None:
        revise(db, ledger, touched=_set_metadata(db, ledger, _by_key(keys, metadata)))


def delete(db: Connection, ledger: Ledger, ids: Sequence[str]) -> int:
    dead = _remove(db, ledger, ids)
    revise(db, ledger, dead=dead)
    return len(dead)


def _by_key(keys: Sequence[int | None], values: Sequence[T]) -> dict[int, T]:
    return {key: value for key, value in zip(keys, values, strict=True) if key is not None}


def _set_metadata(db: Connection, ledger: Ledger, metadata: Mapping[int, Metadata]) -> Slots:
    slots = ledger.slots_of(list(metadata))
    tables.set_metadata(db, metadata)
    write_columns(db, slots, list(metadata.values()))
    return slots


def _remove(db: Connection, ledger: Ledger, ids: Sequence[str]) -> Slots:
    keys = sorted({key for key in tables.keys_of(db, ids) if key is not None})
    tables.delete(db, keys)
    return ledger.slots_of(keys)
