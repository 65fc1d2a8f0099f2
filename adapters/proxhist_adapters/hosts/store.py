"""The one `Store` that serves every host: its locks, and what read-only and closed mean."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import chain
from typing import TypeVar

from proxhist_adapters.hosts.catalog import Catalog
from proxhist_adapters.hosts.columns import Columns
from proxhist_adapters.hosts.failures import FailureReporter
from proxhist_adapters.hosts.rows import TableRows
from proxhist_adapters.hosts.table import Database
from proxhist_plugin import CollectionError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.filters import Filter, Has, Metadata, Scalar
from proxhist_plugin.store import Batch, Candidates, Header, Row, RowInfo, Schema, Store

T = TypeVar("T")


class HostStore(Store):
    """One collection in a host database. See `proxhist_plugin.store.Store` for the methods."""

    ordered_shortlists = True
    rows: TableRows  # set by `attach`

    def __init__(
        self, database: Database, collection: str, reporter: FailureReporter, read_only: bool
    ) -> None:
        self.database = database
        self._reporter = reporter
        self._read_only = read_only
        self._catalog = Catalog(database, collection, reporter.location)
        self._writing = threading.RLock()  # some writes read first
        self._sound = False  # attached, and the last write did not fail
        self._written = self._closed = False

    @property
    def location(self) -> str:
        return self._reporter.location

    @property
    def batch_size(self) -> int:
        return self.rows.table.batch_rows

    def header(self) -> Header | None:
        return self._call(self._catalog.header)

    def attach(self, schema: Schema) -> None:
        with self._writing:
            self._sound = False
            self.rows = self._call(lambda: self._catalog.attach(schema, read_only=self._read_only))
            self._sound = True

    def upsert(self, batch: Batch) -> None:
        self._write(lambda: self.rows.upsert(batch))

    def update(
        self,
        ids: Sequence[str],
        *,
        metadata: Sequence[Metadata] | None = None,
        files: Sequence[str | None] | None = None,
    ) -> None:
        self._write(lambda: self.rows.update(ids, metadata, files))

    def delete(self, ids: Sequence[str]) -> int:
        return self._write(lambda: self.rows.delete(ids))

    def get(self, ids: Sequence[str]) -> list[Row | None]:
        return self._call(lambda: self.rows.get(ids))

    def count(self, where: Filter = ()) -> int:
        return self._call(lambda: self.rows.count(where))

    def scan(self, where: Filter = ()) -> Iterator[list[Row]]:
        return self._paged(self._call(lambda: self.rows.scan(where)))

    def files(self) -> dict[str, str]:
        return self._call(self.rows.files)

    def scan_info(self, where: Filter = ()) -> Iterator[RowInfo]:
        return chain.from_iterable(self._paged(self._call(lambda: self.rows.info_pages(where))))

    def count_values(
        self, key: str, where: Filter = (), limit: int | None = None
    ) -> list[tuple[Scalar, int]]:
        return super().count_values(key, (*where, Has(key)), limit)

    def browse(self, key: str, where: Filter, offset: int, limit: int) -> list[RowInfo]:
        page = self._call(lambda: self.rows.browse(key, where, offset, limit))
        return super().browse(key, where, offset, limit) if page is None else page

    def shortlist(
        self, space: str, vector: Floats, size: int, where: Filter = (), also: Sequence[str] = ()
    ) -> Candidates:
        spaces = [space, *also]
        found = self._call(lambda: self.rows.shortlist(spaces, vector, size, where))
        return self._candidates(spaces, found)

    def scan_records(self, spaces: Sequence[str], where: Filter = ()) -> Iterator[Candidates]:
        pages = self._paged(self._call(lambda: self.rows.record_pages(spaces, where)))
        return (self._candidates(spaces, page) for page in pages)

    def read_notes(self, keys: Sequence[str] | None = None) -> dict[str, Metadata]:
        return self._call(lambda: self._catalog.read_notes(keys))

    def write_notes(self, notes: Mapping[str, Metadata | None]) -> None:
        self._write(lambda: self._catalog.write_notes(notes))

    def settle(self) -> None:
        self._write(self.rows.table.settle)

    def close(self) -> None:
        with self._writing:
            if self._closed:
                return
            try:
                # Also if nothing was written: the last run may have been stopped just here.
                if self._sound and not self._read_only and sys.exception() is None:
                    with nullcontext() if self._written else suppress(CollectionError):
                        self.settle()
            finally:
                self._closed = True
                self._reporter.run(self.database.close)

    def _candidates(self, spaces: Sequence[str], columns: Columns) -> Candidates:
        found = self._call(lambda: self.rows.candidates(spaces, columns))
        return Candidates(found.records, lambda at: self._call(lambda: found.fetch(at)))

    def _call(self, action: Callable[[], T]) -> T:
        if self._closed:
            raise CollectionError(f"{self.location} has been closed")
        with self.database.lock:
            return self._reporter.run(action)

    def _write(self, action: Callable[[], T]) -> T:
        if self._read_only:
            raise CollectionError(f"{self.location} is open read-only")
        with self._writing:
            self._sound = False
            result = self._call(action)
            self._sound = self._written = True
            return result

    def _paged(self, pages: Iterator[T]) -> Iterator[T]:
        while (page := self._call(lambda: next(pages, None))) is not None:
            yield page
