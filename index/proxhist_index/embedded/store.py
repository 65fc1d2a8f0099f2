"""`EmbeddedStore`: the store seam, on a folder."""

import dataclasses
import functools
import os
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from sqlite3 import Connection
from typing import TypeVar

import numpy as np

from proxhist_index.embedded import changes, tables
from proxhist_index.embedded.caches import Caches
from proxhist_index.embedded.columns import Columns, rewrite_columns
from proxhist_index.embedded.database import Database
from proxhist_index.embedded.entries import DamagedCacheError
from proxhist_index.embedded.ledger import EMPTY, Keys, Ledger, Slots, read_ledger, renumber
from proxhist_index.embedded.place import CACHE, folder_of, require_vacant
from proxhist_index.embedded.space import ABANDONED, SETTLED, WRITING
from proxhist_plugin import CollectionError, ProxhistError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.filters import Filter, Metadata
from proxhist_plugin.store import Candidates, Header, Projection, Row, Schema

T = TypeVar("T")

COMPACT_FROM = 256  # dead slots, if they are also a fifth of all

_ROWS_A_PAGE = 1024
_RECORDS_A_PAGE = 4096


class _RenumberedError(Exception):
    """A writer has started a new generation since this snapshot was taken."""


class EmbeddedStore:
    """See `proxhist_plugin.store.Store`. `read_only` guards the rows; caches are still repaired."""

    def __init__(self, target: str | os.PathLike[str], *, create: bool, read_only: bool) -> None:
        self.database = Database(folder_of(target))
        self.location = str(self.database.folder)
        self._create, self._read_only = create, read_only
        self._ledger = EMPTY
        self._columns = Columns()
        self._caches: Caches | None = None
        self._has_added = False
        self._scans: dict[int, Connection] = {}  # by thread

    def header(self) -> Header | None:
        with self.database.operation():
            if not self.database.path.exists():
                return None
        with self.database.reading() as db:
            return tables.read_header(db, self.location)

    def attach(self, schema: Schema) -> None:
        self.schema, stored = schema, self.header()
        if stored is None:
            stored = self._make(schema.header)
        if (stored.extractor, stored.format_version) != dataclasses.astuple(schema.header)[:2]:
            raise CollectionError(
                f"{self.location} was made by the extractor {stored.extractor} with descriptor "
                f"format {stored.format_version}, not by {schema.header.extractor} with format "
                f"{schema.header.format_version}"
            )
        if stored.summary_version != schema.header.summary_version:
            self._change_summaries(stored)

    def upsert(self, rows: Sequence[Row], projections: Mapping[str, Projection]) -> None:
        with self._writing() as (db, ledger):
            caches = self._caches_of(ledger)
            if not self._has_added:
                caches.sweep()  # what a killed writer left
            changes.upsert(db, ledger, caches, rows, projections)
        self._has_added = True
        self._tidy(WRITING)

    def update(
        self,
        ids: Sequence[str],
        *,
        metadata: Sequence[Metadata] | None = None,
        files: Sequence[str | None] | None = None,
    ) -> None:
        with self._writing() as (db, ledger):
            changes.update(db, ledger, ids, metadata, files)

    def delete(self, ids: Sequence[str]) -> int:
        with self._writing() as (db, ledger):
            count = changes.delete(db, ledger, ids)
        self._tidy(WRITING)
        return count

    def get(self, ids: Sequence[str]) -> list[Row | None]:
        with self.database.reading() as db:
            return tables.get(db, ids)

    def count(self, where: Filter = ()) -> int:
        with self.database.reading() as db:
            return self._columns.select(db, self._ledger_of(db), where).count

    def scan(self, where: Filter = ()) -> Iterator[list[Row]]:
        def pages(db: Connection) -> Generator[list[Row]]:
            thread = threading.get_ident()
            self._scans[thread] = db
            try:
                yield from self._pages_of_rows(db, where)
            finally:
                self._scans.pop(thread, None)

        return self.database.paged(pages)

    def files(self) -> dict[str, str]:
        with self.database.reading() as db:
            return tables.files(db)

    def shortlist(self, space: str, vector: Floats, size: int, where: Filter = ()) -> Candidates:
        def nearest(db: Connection, ledger: Ledger, caches: Caches) -> Candidates:
            cache, selection = caches.spaces[space], self._columns.select(db, ledger, where)
            tail = SETTLED if self._has_added else ABANDONED
            cache.keep_indexed(ledger, tail, functools.partial(self._latest, ledger))
            slots = cache.nearest(ledger, vector, size, selection)
            return self._candidates(caches, space, ledger, slots)

        return self._read_caches(nearest)

    def scan_records(self, space: str, where: Filter = ()) -> Iterator[Candidates]:
        def pages(db: Connection) -> Generator[Candidates]:
            ledger = self._ledger_of(db)
            caches = self._caches_of(ledger)
            slots = np.flatnonzero(self._columns.select(db, ledger, where).mask)
            for start in range(0, len(slots), _RECORDS_A_PAGE):
                page = slots[start : start + _RECORDS_A_PAGE]
                read = functools.partial(self._candidates, caches, space, ledger, page)
                yield self._repairing(read, functools.partial(caches.repair, db, ledger))

        return self.database.paged(pages)

    def read_notes(self, keys: Sequence[str] | None = None) -> dict[str, Metadata]:
        """On a read-only store, during this thread's `scan`, they come from its snapshot."""
        scanning = self._scans.get(threading.get_ident()) if self._read_only else None
        with self.database.reading() as db:
            return tables.read_notes(scanning or db, keys)

    def write_notes(self, notes: Mapping[str, Metadata | None]) -> None:
        with self._writing() as (db, _):
            tables.write_notes(db, notes)

    def rebuild(self) -> None:
        """Make all that derives from the rows again, trusting none of it."""
        self._renumber(reuse=False)

    def close(self) -> None:
        try:
            if self._has_added:
                self._tidy(SETTLED)
        finally:
            self._has_added, self._ledger, self._caches = False, EMPTY, None
            self._columns = Columns()
            self.database.close()

    def _make(self, header: Header) -> Header:
        """Another process may be doing the same; the first header stands."""
        if not self._create or self._read_only:
            raise CollectionError(f"there is no collection at {self.location}")
        with self.database.operation():
            require_vacant(self.database.folder)
            self.database.create()
        with self.database.writing() as db:
            stored = tables.read_header(db, self.location)
            if stored is None:
                tables.create(db)
                tables.write_header(db, header)
            elif tables.to_json(stored.settings) != tables.to_json(header.settings):
                raise CollectionError(f"{self.location} has just been made with other settings")
        return stored or header

    def _change_summaries(self, stored: Header) -> None:
        """Files are named and sealed by summary version, so the old ones are never searched."""
        self._read_caches(lambda db, ledger, caches: caches.repair(db, ledger))
        if not self.database.why_unwritable():
            version = self.schema.header.summary_version
            with self.database.writing() as db:
                tables.write_header(db, dataclasses.replace(stored, summary_version=version))
            self._sweep()
            self._tidy(SETTLED)

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, Ledger]]:
        if self._read_only:
            raise CollectionError(f"{self.location} was opened read-only")
        with self.database.writing() as db:
            yield db, self._ledger_of(db)

    def _pages_of_rows(self, db: Connection, where: Filter) -> Iterator[list[Row]]:
        if not where:  # a backup depends on the rows alone
            for page in tables.all_rows(db, _ROWS_A_PAGE):
                yield [tables.whole_row(columns) for columns in page]
            return
        ledger = self._ledger_of(db)
        keys = ledger.keys[self._columns.select(db, ledger, where).mask]
        for start in range(0, len(keys), _ROWS_A_PAGE):
            yield tables.rows_at(db, keys[start : start + _ROWS_A_PAGE].tolist())

    def _ledger_of(self, db: Connection) -> Ledger:
        """Call it first in a transaction, so that the snapshot is no older than what we know."""
        ledger = read_ledger(db, self._ledger)
        if ledger.version > self._ledger.version:
            self._ledger = ledger
        return ledger

    def _latest(self, ledger: Ledger) -> Ledger:
        """The last commit of the ledger's generation."""
        with self.database.reading() as db:
            latest = self._ledger_of(db)
        if latest.generation != ledger.generation:
            raise _RenumberedError
        return latest

    def _caches_of(self, ledger: Ledger) -> Caches:
        caches = self._caches
        if caches is None or caches.generation != ledger.generation:
            caches = Caches(self.database.folder / CACHE, self.schema, ledger.generation)
            self._caches = caches
        return caches

    def _read_caches(self, job: Callable[[Connection, Ledger, Caches], T]) -> T:
        """Run `job` on one snapshot, with caches that are sound."""
        while True:
            with suppress(_RenumberedError), self.database.reading() as db:
                ledger = self._ledger_of(db)
                caches = self._caches_of(ledger)
                try:
                    return job(db, ledger, caches)
                except DamagedCacheError:
                    self._latest(ledger)  # files of a past generation are not worth repairing
                run = functools.partial(job, db, ledger, caches)
                return self._repairing(run, functools.partial(caches.repair, db, ledger))

    def _repairing(self, job: Callable[[], T], repair: Callable[[], None]) -> T:
        for _ in range(3):
            with suppress(DamagedCacheError):
                return job()
            repair()
        raise CollectionError(f"the caches in {self.location} do not keep what is written to them")

    def _candidates(self, caches: Caches, space: str, ledger: Ledger, slots: Slots) -> Candidates:
        records = caches.spaces[space].records.read(slots, ledger.keys)
        return Candidates(records, functools.partial(self._fetch, ledger.keys[slots]))

    def _fetch(self, keys: Keys, positions: Sequence[int]) -> list[tuple[str, Metadata] | None]:
        if not len(positions):
            return []
        with self.database.reading() as db:
            return tables.labels(db, keys[list(positions)].tolist())

    def _tidy(self, tail: int) -> None:
        """Upkeep after a commit. The commit stands if it fails, and the next write tries again."""

        def index(db: Connection, ledger: Ledger, caches: Caches) -> bool:
            dead = len(ledger) - ledger.count
            if dead >= max(COMPACT_FROM, len(ledger) / 5):
                return False
            for cache in caches.spaces.values():
                cache.keep_indexed(ledger, tail, functools.partial(self._latest, ledger))
            return True

        with suppress(ProxhistError):
            if not self._read_caches(index):
                self._renumber(reuse=True)

    def _renumber(self, reuse: bool) -> None:
        """Readers go on with the old generation until the new one is complete."""
        try:
            with self.database.writing() as db:
                before = self._ledger_of(db) if reuse else EMPTY
                ledger = renumber(db)
                rewrite_columns(db)
                caches = Caches(self.database.folder / CACHE, self.schema, ledger.generation)
                if reuse:
                    caches.copy_from(self._caches_of(before), before, ledger)
                caches.repair(db, ledger)
                for cache in caches.spaces.values():
                    cache.keep_indexed(ledger, SETTLED, lambda: ledger)
            self._caches = caches
        finally:
            self._sweep()
        self.database.shrink_log()

    def _sweep(self) -> None:
        with self.database.writing() as db:
            self._caches_of(self._ledger_of(db)).sweep()
