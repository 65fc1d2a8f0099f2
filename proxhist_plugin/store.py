"""The store seam: a store keeps rows and shortlists them. It never ranks by the trio."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.filters import Filter, Metadata


@dataclass(frozen=True, slots=True)
class Row:
    """All that is true of one picture; everything else in a store can be made again from it."""

    id: str  # any text; the name of a file that is not UTF-8 holds lone surrogates
    descriptor: bytes
    metadata: Metadata  # the user's JSON object
    file: str | None = None  # what folder sync knows of the file: short ASCII, opaque to a store


@dataclass(frozen=True)
class Space:
    """One way to search: a named vector, compared by inner product, and a record to rerank by."""

    dimension: int
    record_size: int


@dataclass(frozen=True)
class Projection:
    """n rows in one space."""

    vectors: NDArray[np.float32]  # (n, dimension)
    records: NDArray[np.uint8]  # (n, record_size)


@dataclass(frozen=True)
class Header:
    """What a collection remembers of its extractor."""

    extractor: str
    format_version: int
    settings: dict[str, Any]
    summary_version: str  # names the vectors and records of all spaces


@dataclass(frozen=True)
class Schema:
    """A header, its spaces, and how descriptor bytes become vectors and records in each."""

    header: Header
    spaces: Mapping[str, Space]
    project: Callable[[Sequence[bytes]], Mapping[str, Projection]]


@dataclass(frozen=True)
class Candidates:
    """Records to rerank, in any order. Ids and metadata are fetched for the winners alone."""

    records: NDArray[np.uint8]  # (n, record_size), C-contiguous
    # From positions in `records` to id and metadata, or to None for a row that has gone since.
    fetch: Callable[[Sequence[int]], list[tuple[str, Metadata] | None]]


class Store(Protocol):
    """One collection in one database. Thread-safe. Its failures are `CollectionError`s.

    A write is durable when it returns. The ids of one call are distinct, and a call may hold any
    number of them. Two members are optional: `batch_size`, the rows that it likes in one write,
    and `settle()`, called after a load, to build indexes that are cheaper then.
    """

    @property
    def location(self) -> str:
        """Where this is, for messages. Never a password."""

    def header(self) -> Header | None:
        """What `attach` stored, or None if the collection does not exist yet."""

    def attach(self, schema: Schema) -> None:
        """Make the collection if it is new. Called once, before any method below.

        If the stored `summary_version` is another, rebuild every vector and record with
        `schema.project` first. An interrupted rebuild is never searched.
        """

    def upsert(self, rows: Sequence[Row], projections: Mapping[str, Projection]) -> None:
        """Add the rows, or replace whole those with the same ids."""

    def update(
        self,
        ids: Sequence[str],
        *,
        metadata: Sequence[Metadata] | None = None,
        files: Sequence[str | None] | None = None,
    ) -> None:
        """Replace these columns alone. Unknown ids are passed over."""

    def delete(self, ids: Sequence[str]) -> int:
        """Remove the rows and say how many there were."""

    def get(self, ids: Sequence[str]) -> list[Row | None]:
        """In the order of `ids`."""

    def count(self, where: Filter = ()) -> int: ...

    def scan(self, where: Filter = ()) -> Iterator[list[Row]]:
        """Every matching row once, in pages; from one snapshot, where the database has them."""

    def files(self) -> dict[str, str]:
        """`Row.file` by id, for the rows that have one."""

    def shortlist(
        self, space: str, vector: NDArray[np.float32], size: int, where: Filter = ()
    ) -> Candidates:
        """The `size` matching rows nearest to `vector`, approximately, or all that match."""

    def scan_records(self, space: str, where: Filter = ()) -> Iterator[Candidates]:
        """Every matching row's record once, in pages."""

    def read_notes(self, keys: Sequence[str] | None = None) -> dict[str, Metadata]:
        """These notes, or all. A note is a JSON object under an ASCII key, apart from the rows."""

    def write_notes(self, notes: Mapping[str, Metadata | None]) -> None:
        """Set notes; None removes one."""

    def close(self) -> None:
        """Release what this store opened. A caller's own client stays open."""


class StoreOpener(Protocol):
    """What the hook `proxhist_stores` returns. It imports its database only in `open`."""

    @property
    def name(self) -> str: ...

    def accepts(self, target: object) -> bool:
        """Whether `target`, a URL, a path or a client, is this kind of database."""

    def open(self, target: Any, *, collection: str | None, create: bool, read_only: bool) -> Store:
        """Connect. Unless `create` is true, leave no trace where there is no collection."""
