"""The one `Store` that serves every host: locks, read-only, and failures without secrets."""

import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import quote

from proxhist_adapters.hosts.catalog import Catalog
from proxhist_adapters.hosts.rows import Rows
from proxhist_adapters.hosts.table import Database
from proxhist_plugin import CollectionError, ProxhistError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.filters import Filter, Metadata
from proxhist_plugin.store import Candidates, Header, Projection, Row, Schema

T = TypeVar("T")

GUARDED = ContextVar("guarded", default=False)  # whether a failure now would be ours to report

_LONGEST_CAUSE = 400  # characters; some hosts quote the whole request


@dataclass(frozen=True)
class Guard:
    """Turns a host's failures into one-line `CollectionError`s that name it and show no secret."""

    title: str
    location: str
    secrets: Sequence[str] = field(repr=False)

    def run(self, action: Callable[[], T]) -> T:
        outside = GUARDED.set(True)
        try:
            return action()
        except ProxhistError:
            raise
        except Exception as error:
            cause = str(error) or type(error).__name__
        finally:
            GUARDED.reset(outside)
        for secret in sorted(self.secrets, key=len, reverse=True):
            for spelling in (secret, quote(secret, safe=""), repr(secret)[1:-1]):
                cause = cause.replace(spelling, "***")
        # Raised outside the handler, so that the host's own exception is not even its context.
        cause = " ".join(cause.split())[:_LONGEST_CAUSE]
        raise CollectionError(f"{self.title} at {self.location} failed: {cause}")


class HostStore:
    """One collection in a host database. See `proxhist_plugin.store.Store` for the methods."""

    rows: Rows  # set by `attach`

    def __init__(self, database: Database, collection: str, guard: Guard, read_only: bool) -> None:
        self.database = database
        self._guard = guard
        self._read_only = read_only
        self._catalog = Catalog(database, collection, guard.location)
        self._writing = threading.RLock()  # some writes read first
        self._sound = False  # attached, and the last write did not fail
        self._written = self._closed = False

    @property
    def location(self) -> str:
        return self._guard.location

    @property
    def batch_size(self) -> int:
        """How many rows a write should bring."""
        return self.rows.table.batch_rows

    def header(self) -> Header | None:
        return self._call(self._catalog.header)

    def attach(self, schema: Schema) -> None:
        self.rows = self._call(lambda: self._catalog.attach(schema, read_only=self._read_only))
        self._sound = True

    def upsert(self, rows: Sequence[Row], projections: Mapping[str, Projection]) -> None:
        self._write(lambda: self.rows.upsert(rows, projections))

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

    def shortlist(self, space: str, vector: Floats, size: int, where: Filter = ()) -> Candidates:
        return self._call(lambda: self.rows.shortlist(space, vector, size, where))

    def scan_records(self, space: str, where: Filter = ()) -> Iterator[Candidates]:
        return self._paged(self._call(lambda: self.rows.scan_records(space, where)))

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
                self._guard.run(self.database.close)

    def _call(self, action: Callable[[], T]) -> T:
        if self._closed:
            raise CollectionError(f"{self.location} has been closed")
        with self.database.lock:
            return self._guard.run(action)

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
