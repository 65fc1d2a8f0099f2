"""The store seam, version 2: a store keeps rows and shortlists them. It never ranks exactly."""

import heapq
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin import filters
from proxhist_plugin.filters import Filter, Metadata, OneOf, Scalar

CONTRACT = 2
# The fact that lists the spaces for which a row has nothing, and "descriptor" if that is damaged.
LACKS = "lacks"


@dataclass(frozen=True, slots=True)
class Row:
    """All that is true of one picture; everything else in a store can be made again from it."""

    id: str  # any text; the name of a file that is not UTF-8 holds lone surrogates
    descriptor: bytes
    metadata: Metadata  # the user's JSON object
    file: str | None = None  # the stamp of the file that it came from: ASCII, opaque to a store
    facts: Metadata = field(default_factory=dict)  # what proxhist itself knows of the picture
    embedding: bytes | None = None  # little-endian float32


class RowInfo(NamedTuple):
    """The light parts of a row, which a hit or a list shows."""

    id: str
    metadata: Metadata
    facts: Metadata


def lacks(part: str) -> OneOf:
    """The condition for rows that have nothing for a space, or no sound "descriptor"."""
    return OneOf(filters.FACT + LACKS, (part,))


def lacks_descriptor(row: Row | RowInfo) -> bool:
    """Whether its facts mark its descriptor as damaged."""
    return "descriptor" in row.facts.get(LACKS, ())


@dataclass(frozen=True)
class Space:
    """One way to search: a vector, compared by inner product, and a record to rerank by."""

    dimension: int
    record_size: int
    version: str = ""  # changes whenever the same row would get another vector or record
    optional: bool = False  # whether a sound row can lack what it is made from


@dataclass(frozen=True)
class SpaceData:
    """n rows in one space. A row that lacks what the space is made from has zeros."""

    vectors: NDArray[np.float32]  # (n, dimension)
    records: NDArray[np.uint8]  # (n, record_size)


@dataclass(frozen=True)
class Batch:
    """Rows whose derived facts are up to date, and their data in every space."""

    rows: Sequence[Row]
    spaces: Mapping[str, SpaceData]

    def only(self, positions: Sequence[int]) -> "Batch":
        """The rows at these ascending positions."""
        if len(positions) == len(self.rows):
            return self
        at = np.array(positions, np.int64)
        spaces = {name: SpaceData(d.vectors[at], d.records[at]) for name, d in self.spaces.items()}
        return Batch([self.rows[n] for n in positions], spaces)


@dataclass(frozen=True)
class Header:
    """What a collection remembers of how its rows are made."""

    extractor: str
    format_version: int  # of the newest descriptors that it may hold
    settings: dict[str, Any]
    summary_version: str  # stands for all that is derived: every space, and the derived facts
    embedding: dict[str, Any] | None = None  # its "name", "dimension" and "settings"


@dataclass(frozen=True)
class Schema:
    """A header, its spaces, and how rows get their vectors, records and derived facts."""

    header: Header
    spaces: Mapping[str, Space]
    derive: Callable[[Sequence[Row]], Batch]  # a damaged row gets zeros and the fact `LACKS`
    # Given a stored header and the store's location, raises unless this schema may replace it.
    require_compatible: Callable[[Header, str], None]


@dataclass(frozen=True)
class Candidates:
    """Records to rerank, in any order. The rest of a row is fetched for the winners alone."""

    records: Mapping[str, NDArray[np.uint8]]  # by space: (n, record_size), C-contiguous
    # From positions in `records` to those rows, or to None for a row that has gone since.
    fetch: Callable[[Sequence[int]], list[RowInfo | None]]


class Store(Protocol):
    """One collection in one database. Subclass it, and write the abstract methods.

    A store is thread-safe, and its failures are `CollectionError`s. A write is durable when it
    returns. The ids of one call are distinct, and a call may hold any number of them. A row whose
    descriptor is damaged is read, changed and deleted like any other, with the descriptor as it
    now is or empty. The methods that are not abstract scan; replace those that can be quicker.
    """

    contract: ClassVar[int] = CONTRACT
    # Set it if shortlists come nearest first and cost by the row: a search then tries a short one.
    ordered_shortlists: ClassVar[bool] = False

    @property
    @abstractmethod
    def location(self) -> str:
        """Where this is, for messages. Never a password."""

    @property
    def batch_size(self) -> int:
        """How many rows it likes in one write."""
        return 1024

    @abstractmethod
    def header(self) -> Header | None:
        """What `attach` stored, or None if the collection does not exist yet."""

    @abstractmethod
    def attach(self, schema: Schema) -> None:
        """Make the collection if it is new. Called before any method below.

        Otherwise pass the stored header to `schema.require_compatible`, and replace it. If its
        `summary_version` is another, first put every row through `schema.derive` again. An
        interrupted rebuild is never searched. It is called again when an embedding is added.
        """

    @abstractmethod
    def upsert(self, batch: Batch) -> None:
        """Add the rows, or replace whole those with the same ids."""

    @abstractmethod
    def update(
        self,
        ids: Sequence[str],
        *,
        metadata: Sequence[Metadata] | None = None,
        files: Sequence[str | None] | None = None,
    ) -> None:
        """Replace these parts alone. Unknown ids are passed over."""

    @abstractmethod
    def delete(self, ids: Sequence[str]) -> int:
        """Remove the rows and say how many there were."""

    @abstractmethod
    def get(self, ids: Sequence[str]) -> list[Row | None]:
        """In the order of `ids`."""

    @abstractmethod
    def scan(self, where: Filter = ()) -> Iterator[list[Row]]:
        """Every matching row once, in pages; from one snapshot, where the database has them."""

    @abstractmethod
    def shortlist(
        self,
        space: str,
        vector: NDArray[np.float32],
        size: int,
        where: Filter = (),
        also: Sequence[str] = (),
    ) -> Candidates:
        """The `size` matching rows nearest to `vector`, approximately, or all that match.

        They come with their records in `space`, and in the spaces that `also` names.
        """

    @abstractmethod
    def scan_records(self, spaces: Sequence[str], where: Filter = ()) -> Iterator[Candidates]:
        """Every matching row's records in these spaces once, in pages."""

    @abstractmethod
    def read_notes(self, keys: Sequence[str] | None = None) -> dict[str, Metadata]:
        """These notes, or all. A note is a JSON object under an ASCII key, apart from the rows."""

    @abstractmethod
    def write_notes(self, notes: Mapping[str, Metadata | None]) -> None:
        """Set notes; None removes one."""

    def scan_info(self, where: Filter = ()) -> Iterator[RowInfo]:
        """The light parts of every matching row."""
        return (RowInfo(r.id, r.metadata, r.facts) for page in self.scan(where) for r in page)

    def count(self, where: Filter = ()) -> int:
        return sum(1 for _ in self.scan_info(where))

    def files(self) -> dict[str, str]:
        """`Row.file` by id, for the rows that have one."""
        return {row.id: row.file for page in self.scan() for row in page if row.file is not None}

    def damaged(self) -> list[str]:
        """The ids of the rows whose descriptors it knows to be damaged."""
        return [row.id for row in self.scan_info((lacks("descriptor"),))]

    def keys(self) -> list[str]:
        """Every key of `filters.fields` that some row has a value for, sorted."""
        rows = (filters.fields(row.metadata, row.facts) for row in self.scan_info())
        return sorted({key for row in rows for key, value in row.items() if value is not None})

    def count_values(
        self, key: str, where: Filter = (), limit: int | None = None
    ) -> list[tuple[Scalar, int]]:
        """The `limit` commonest of `filters.values` under a key, and how many rows have each.

        Equal counts go in the order of their `filters.term`. If over a thousand values tie for the
        last place, any of them will do.
        """
        counts, values = Counter[str](), dict[str, Scalar]()
        for row in self.scan_info(where):
            held = filters.values(filters.fields(row.metadata, row.facts).get(key))
            own = {filters.term(key, value): value for value in held}
            counts.update(own.keys())
            values.update(own)
        commonest = sorted(counts, key=lambda term: (-counts[term], term))[:limit]
        return [(values[term], counts[term]) for term in commonest]

    def browse(self, key: str, where: Filter, offset: int, limit: int) -> list[RowInfo]:
        """A page of the matching rows, by the number or date under `key`, greatest first.

        Rows without one come last. Ties have one order while the collection stays unchanged.
        """

        def order(row: RowInfo) -> tuple[float, str]:
            amounts = filters.numbers({key: filters.fields(row.metadata, row.facts).get(key)})
            return -max(amounts.values(), default=-math.inf), row.id

        return heapq.nsmallest(offset + limit, self.scan_info(where), order)[offset:]

    def settle(self) -> None:
        """Called after a load, to build the indexes that are cheaper then."""
        return

    def erase(self) -> None:
        """Called after a user asks to forget: clear its files of what has been deleted."""
        return

    def close(self) -> None:
        """Release what this store opened. A caller's own client stays open."""
        return


class StoreOpener(Protocol):
    """What the hook `proxhist_stores` returns. It imports its database only in `open`."""

    @property
    def name(self) -> str: ...

    def accepts(self, target: object) -> bool:
        """Whether `target`, a URL, a path or a client, is this kind of database."""

    def open(self, target: Any, *, collection: str | None, create: bool, read_only: bool) -> Store:
        """Connect. Unless `create` is true, leave no trace where there is no collection."""
