"""`EmbeddedStore`: the store contract, on a folder."""

import functools
import os
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from sqlite3 import Connection

import numpy as np

from proxhist_index.embedded import changes, opening, tables
from proxhist_index.embedded.connections import ConnectionPool
from proxhist_index.embedded.damage import DamagedRows, warn_of_damage
from proxhist_index.embedded.folder import OpenFolder, Snapshot
from proxhist_index.embedded.ledger import Keys, Ledger, Slots
from proxhist_index.embedded.place import private_folder
from proxhist_index.embedded.selection import Selection
from proxhist_index.embedded.space import ABANDONED, SETTLED, WRITING
from proxhist_index.embedded.verification import Verifier
from proxhist_plugin import CollectionError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.filters import Filter, Metadata, Scalar
from proxhist_plugin.store import (
    Batch,
    Candidates,
    Header,
    Row,
    RowInfo,
    Schema,
    Store,
    lacks,
    lacks_descriptor,
)

# Seconds. Indexing once after a load is several times quicker than keeping up with it, so a writer
# does so only this often, and readers leave it to a writer that has been active within this time.
INDEX_EVERY = 120.0

_ROWS_A_PAGE = 1024
_RECORDS_A_PAGE = 4096
_VERIFIED_HITS = 100  # a longer list is not shown to anyone at once, and verifying it is slow


class EmbeddedStore(Store):
    """See `proxhist_plugin.store.Store`.

    `read_only` guards what the user stored. What derives from that is still repaired and upgraded.
    """

    def __init__(self, target: str | os.PathLike[str], *, create: bool, read_only: bool) -> None:
        self.pool = ConnectionPool(target)
        self._verifier = Verifier(self.pool)
        self._create, self._read_only = create, read_only
        self._folder: OpenFolder | None = None
        self._copied_at: object = None  # the state of the files, if `_folder` is a copy of them
        self._has_added = False
        self._loading_since: float | None = None
        self._scans: dict[int, Connection] = {}  # by thread

    @property
    def location(self) -> str:
        return str(self.pool.folder)

    @property
    def folder(self) -> OpenFolder:
        if self._folder is None:
            raise CollectionError(f"the collection at {self.location} is closed")
        if self._copied_at and self._copied_at != self.pool.state_of_files():
            raise CollectionError(f"{self.location} has changed since it was opened: open it again")
        return self._folder

    def header(self) -> Header | None:
        return opening.stored_header(self.pool)

    def attach(self, schema: Schema) -> None:
        """An outdated collection that cannot be written to is upgraded in a temporary copy."""
        pool, stored = self.pool, self.header()
        if stored is None and (self._read_only or not self._create):
            raise CollectionError(f"there is no collection at {self.location}")
        stored = stored or opening.create(pool, schema.header)
        schema.require_compatible(stored, self.location)
        with pool.reading() as db:
            outdated = opening.needs_deriving(db, stored, schema)
        if outdated and pool.why_unwritable():
            self._copied_at = pool.state_of_files()
            pool = pool.copy_to(private_folder(self))
        if outdated or not (opening.is_same(stored, schema.header) or pool.why_unwritable()):
            opening.adopt(pool, schema)
        self._folder = OpenFolder(pool, schema)
        if outdated:
            self._folder.delete_stale_caches()
            self._folder.tidy(SETTLED)

    def upsert(self, batch: Batch) -> None:
        with self._writing() as view:
            self.folder.require_current(view.db)
            if batch.spaces.keys() != view.caches.spaces.keys():
                batch = self.folder.schema.derive(batch.rows)  # another thread added an embedding
            if not self._has_added:
                view.caches.delete_others(view.ledger)  # what a killed writer left
            changes.upsert(view.db, view.ledger, view.caches, batch)
        self._has_added = True
        self._loading_since = since = self._loading_since or time.monotonic()
        if time.monotonic() - since > INDEX_EVERY:
            self.settle()

    def settle(self) -> None:
        if self._loading_since:
            self._loading_since = None
            self.folder.tidy(WRITING)

    def update(
        self,
        ids: Sequence[str],
        *,
        metadata: Sequence[Metadata] | None = None,
        files: Sequence[str | None] | None = None,
    ) -> None:
        with self._writing() as view:
            changes.update(view.db, view.ledger, ids, metadata, files)

    def delete(self, ids: Sequence[str]) -> int:
        with self._writing() as view:
            count = changes.delete(view.db, view.ledger, ids)
        self.folder.tidy(WRITING)
        return count

    def get(self, ids: Sequence[str]) -> list[Row | None]:
        with self.folder.reading() as view:
            return tables.get(view.db, ids)

    def count(self, where: Filter = ()) -> int:
        with self.folder.reading() as view:
            return view.select(where).count

    def scan(self, where: Filter = ()) -> Iterator[list[Row]]:
        def pages(db: Connection) -> Generator[list[Row]]:
            thread = threading.get_ident()
            self._scans[thread] = db
            try:
                if where:
                    yield from (tables.rows_at(db, keys) for keys in self._pages_of_keys(db, where))
                else:  # without the ledger, so that a backup depends on the rows alone
                    yield from map(tables.whole_rows, tables.all_rows(db, _ROWS_A_PAGE))
            finally:
                self._scans.pop(thread, None)

        return self.folder.pool.paged(pages)

    def scan_info(self, where: Filter = ()) -> Iterator[RowInfo]:
        def pages(db: Connection) -> Generator[list[RowInfo | None]]:
            return (tables.info_at(db, keys) for keys in self._pages_of_keys(db, where))

        return filter(None, chain.from_iterable(self.folder.pool.paged(pages)))

    def files(self) -> dict[str, str]:
        with self.folder.pool.reading() as db:
            return tables.files(db)

    def damaged(self) -> list[str]:
        state = self.pool.state_of_files()
        with self.folder.reading() as view:
            view.caches.damaged.add(self._verifier.failing(view.db, view.ledger, state))
            slots = np.union1d(
                view.caches.damaged.slots(view.db, view.ledger),
                np.flatnonzero(view.select((lacks("descriptor"),)).mask),
            )
            return tables.ids_at(view.db, view.ledger.keys[slots].tolist())

    def keys(self) -> list[str]:
        with self.folder.reading() as view:
            return view.facets.keys(view.db, view.ledger)

    def count_values(
        self, key: str, where: Filter = (), limit: int | None = None
    ) -> list[tuple[Scalar, int]]:
        with self.folder.reading() as view:
            return view.facets.count_values(view.db, view.ledger, key, where, limit)

    def browse(self, key: str, where: Filter, offset: int, limit: int) -> list[RowInfo]:
        with self.folder.reading() as view:
            return view.facets.browse(view.db, view.ledger, key, where, offset, limit)

    def shortlist(
        self, space: str, vector: Floats, size: int, where: Filter = (), also: Sequence[str] = ()
    ) -> Candidates:
        def nearest(view: Snapshot) -> Candidates:
            cache, (ledger, selection) = view.caches.spaces[space], _searchable(view, where)
            tail = SETTLED if self._has_added else ABANDONED
            if self.folder.lagging([cache], ledger, tail) and (
                self._has_added or not self.pool.was_written_within(INDEX_EVERY)
            ):
                cache.catch_up(ledger)
            slots = cache.nearest(ledger, vector, size, selection)
            return self._candidates(view, (space, *also), slots)

        return self.folder.with_sound_caches(nearest)

    def scan_records(self, spaces: Sequence[str], where: Filter = ()) -> Iterator[Candidates]:
        def pages(db: Connection) -> Generator[Candidates]:
            view = self.folder.snapshot(db)
            slots = np.flatnonzero(_searchable(view, where)[1].mask)
            for start in range(0, len(slots), _RECORDS_A_PAGE):
                page = slots[start : start + _RECORDS_A_PAGE]
                read = functools.partial(self._candidates, view, spaces, page)
                yield self.folder.repairing(view, read)

        return self.folder.pool.paged(pages)

    def read_notes(self, keys: Sequence[str] | None = None) -> dict[str, Metadata]:
        """On a read-only store, during this thread's `scan`, they come from its snapshot."""
        scanning = self._scans.get(threading.get_ident()) if self._read_only else None
        with self.folder.pool.reading() as db:
            return tables.read_notes(scanning or db, keys)

    def write_notes(self, notes: Mapping[str, Metadata | None]) -> None:
        with self._writing() as view:
            tables.write_notes(view.db, notes)

    def erase(self) -> None:
        """Caches and filter columns keep the entries of deleted rows until they are renumbered."""
        with self._writing() as view:
            has_deleted = view.ledger.count < len(view.ledger)
        if has_deleted:
            self.folder.renumber(trusting=True)
        self.folder.delete_stale_caches()
        self.pool.vacuum()

    def close(self) -> None:
        folder, self._folder = self._folder, None
        try:
            if folder and self._has_added:
                folder.tidy(SETTLED)
        finally:
            if folder:
                folder.pool.close()
            self.pool.close()
            self._verifier.save()

    @contextmanager
    def _writing(self) -> Iterator[Snapshot]:
        if self._read_only:
            raise CollectionError(f"{self.location} was opened read-only")
        if self._copied_at:
            reason = self.pool.why_unwritable() or "open it again"
            raise CollectionError(f"cannot write to {self.location}: {reason}")
        with self.folder.writing() as view:
            yield view

    def _pages_of_keys(self, db: Connection, where: Filter) -> Iterator[list[int]]:
        view = self.folder.snapshot(db)
        keys = view.ledger.keys[view.select(where).mask]
        return (keys[n : n + _ROWS_A_PAGE].tolist() for n in range(0, len(keys), _ROWS_A_PAGE))

    def _candidates(self, view: Snapshot, spaces: Sequence[str], slots: Slots) -> Candidates:
        ledger = view.caches.searchable(view.db, view.ledger)
        if ledger is not view.ledger and len(lost := slots[~ledger.alive[slots]]):
            warn_of_damage(view.db, view.ledger.keys[lost].tolist())  # a repair has just found them
            slots = slots[ledger.alive[slots]]
        records = {n: view.caches.spaces[n].records.read(slots, ledger.keys) for n in spaces}
        fetch = functools.partial(self._fetch, view.caches.damaged, ledger.keys[slots])
        return Candidates(records, fetch)

    def _fetch(
        self, damaged: DamagedRows, keys: Keys, positions: Sequence[int]
    ) -> list[RowInfo | None]:
        """Caches outlive damage to a descriptor. So if another program has changed the database,
        the hits' own are verified.
        """
        wanted = keys[list(positions)].tolist()
        verify = len(wanted) <= _VERIFIED_HITS and self.pool.expected != self.pool.state_of_files()
        with self.folder.pool.reading() as db:
            rows = tables.info_at(db, wanted, verify)
            lost = {k for k, row in zip(wanted, rows, strict=True) if row and lacks_descriptor(row)}
            if not lost:
                return rows
            damaged.add(lost)
            warn_of_damage(db, sorted(lost))
        return [None if key in lost else row for key, row in zip(wanted, rows, strict=True)]


def _searchable(view: Snapshot, where: Filter) -> tuple[Ledger, Selection]:
    """The ledger and the filter's selection, less the damaged rows, which a warning names."""
    ledger, selection = view.caches.searchable(view.db, view.ledger), view.select(where)
    if ledger is view.ledger:
        return ledger, selection
    if lost := view.ledger.keys[selection.mask & ~ledger.alive].tolist():
        warn_of_damage(view.db, lost)
    return ledger, Selection(selection.mask & ledger.alive, selection.count - len(lost))
