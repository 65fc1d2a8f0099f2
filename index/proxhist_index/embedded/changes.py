"""The writes. Each keeps the rows, the ledger and the columns in step, in one transaction."""

from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import TypeVar

import numpy as np

from proxhist_index.embedded import tables
from proxhist_index.embedded.caches import Caches
from proxhist_index.embedded.columns import clear_columns, write_columns
from proxhist_index.embedded.ledger import Ledger, Slots, alive_pages, new_keys, revise
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Batch, RowInfo, Schema

T = TypeVar("T")


def upsert(db: Connection, ledger: Ledger, caches: Caches, batch: Batch) -> None:
    """A row with the same descriptor and embedding keeps its slot: adding twice takes no room."""
    stored = tables.keys_of(db, [row.id for row in batch.rows])
    blobs = tables.blobs_at(db, [key for key in stored if key is not None])
    damaged = set(ledger.keys[caches.damaged.slots(db, ledger)].tolist())
    kept = {
        key: row
        for key, row in zip(stored, batch.rows, strict=True)
        if key is not None and key not in damaged
        if blobs[key] == (row.descriptor, row.embedding) and b"" not in blobs[key]
    }
    tables.set_files(db, {key: row.file for key, row in kept.items()})
    tables.set_json(db, "metadata", {key: row.metadata for key, row in kept.items()})
    tables.set_json(db, "facts", {key: row.facts for key, row in kept.items()})
    dead, touched = _remove(db, ledger, sorted(blobs.keys() - kept)), ledger.slots_of(list(kept))
    new = [n for n, key in enumerate(stored) if key not in kept]
    keys, slots = new_keys(db, len(new)), len(ledger) + np.arange(len(new))
    added = [batch.rows[n] for n in new]
    tables.insert(db, keys.tolist(), added)
    write_columns(db, np.concatenate([touched, slots]), [*kept.values(), *added])
    revise(db, ledger, added=keys, dead=dead, touched=touched)
    if new:
        caches.append(slots, keys, batch, new)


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
        known = _by_key(keys, metadata)
        slots = ledger.slots_of(list(known))
        tables.set_json(db, "metadata", known)
        write_columns(db, slots, _info_at(db, list(known)))
        revise(db, ledger, touched=slots)


def delete(db: Connection, ledger: Ledger, ids: Sequence[str]) -> int:
    dead = _remove(db, ledger, sorted({k for k in tables.keys_of(db, ids) if k is not None}))
    revise(db, ledger, dead=dead)
    return len(dead)


def derive_again(db: Connection, ledger: Ledger, caches: Caches, schema: Schema) -> None:
    """Give every row its derived facts, its filter columns and its cache entries anew."""
    clear_columns(db)
    for slots in alive_pages(ledger):
        keys = ledger.keys[slots]
        rows = tables.rows_at(db, keys.tolist())
        batch = schema.derive(rows)
        pairs = zip(keys.tolist(), rows, batch.rows, strict=True)
        tables.set_json(db, "facts", {k: new.facts for k, old, new in pairs if new != old})
        write_columns(db, slots, batch.rows)
        caches.write(slots, keys, batch)
    revise(db, ledger, touched=np.arange(len(ledger)))


def rewrite_columns(db: Connection, ledger: Ledger) -> None:
    """For a ledger that has just been renumbered."""
    clear_columns(db)
    for slots in alive_pages(ledger):
        write_columns(db, slots, _info_at(db, ledger.keys[slots].tolist()))


def _info_at(db: Connection, keys: Sequence[int]) -> list[RowInfo]:
    return [row for row in tables.info_at(db, keys) if row]


def _by_key(keys: Sequence[int | None], values: Sequence[T]) -> Mapping[int, T]:
    return {key: value for key, value in zip(keys, values, strict=True) if key is not None}


def _remove(db: Connection, ledger: Ledger, keys: Sequence[int]) -> Slots:
    tables.delete(db, keys)
    return ledger.slots_of(keys)
