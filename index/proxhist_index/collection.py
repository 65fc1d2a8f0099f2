"""`Collection`: pictures under ids, with metadata, in any store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import pluggy

from proxhist_index.adding import AddReport, add_entries, entries
from proxhist_index.duplicates import DEFAULT_THRESHOLD, find_duplicates
from proxhist_index.inputs import (
    Id,
    clean_id,
    clean_ids,
    clean_metadata,
    cleaned,
    same_lengths,
    several_pictures,
)
from proxhist_index.opening import remembered_extractor, requested_extractor
from proxhist_index.search.explanations import Explanation, explain_with
from proxhist_index.search.ranking import Hit, Request, find_hits
from proxhist_index.search.scorers import Query, scorer_for
from proxhist_index.search.spaces import COLORS, schema_of
from proxhist_plugin import (
    AddError,
    CollectionError,
    Descriptor,
    Extractor,
    UsageError,
    plugin_manager,
)
from proxhist_plugin.color.palettes import Swatch, pooled_palette
from proxhist_plugin.filters import Metadata, Where, parse_filter
from proxhist_plugin.loading import Box, ChannelOrder, Source
from proxhist_plugin.penalties import Weights
from proxhist_plugin.registry import DEFAULT_EXTRACTOR, find_store
from proxhist_plugin.store import Row, Store
from proxhist_plugin.support.threads import map_in_order


@dataclass(frozen=True, slots=True)
class Item:
    """A stored picture."""

    id: str
    descriptor: Descriptor
    metadata: Metadata


class Collection:
    """Pictures that can be searched by color composition. Thread-safe. Make one with `open`."""

    def __init__(self, store: Store, extractor: Extractor, *, read_only: bool = False) -> None:
        self.extractor, self.read_only = extractor, read_only
        self.schema = schema_of(extractor)
        self._store, self._closed = store, False
        store.attach(self.schema)

    @classmethod
    def open(
        cls,
        db: Any,
        *,
        extractor: str | Extractor | None = None,
        settings: Mapping[str, Any] | None = None,
        collection: str | None = None,
        create: bool = True,
        read_only: bool = False,
        manager: pluggy.PluginManager | None = None,
        **more_settings: Any,
    ) -> Self:
        """Open a folder, a host's URL or a host's client.

        A new collection remembers its extractor and settings. An old one needs neither, and
        refuses any that differ from its own.
        """
        manager, given = manager or plugin_manager(), {**(settings or {}), **more_settings}
        wanted = None if extractor is None else requested_extractor(extractor, given, manager)
        create = create and not read_only
        opener = find_store(db, manager)
        store = opener.open(db, collection=collection, create=create, read_only=read_only)
        try:
            if header := store.header():
                named = given if wanted is None or isinstance(extractor, str) else None
                fex = remembered_extractor(header, store.location, wanted, named, manager)
            elif create:
                fex = wanted or requested_extractor(DEFAULT_EXTRACTOR, given, manager)
            else:
                raise CollectionError(f"there is no collection at {store.location}")
            return cls(store, fex, read_only=read_only)
        except BaseException:
            store.close()
            raise

    @property
    def store(self) -> Store:
        if self._closed:
            raise CollectionError(f"the collection at {self._store.location} is closed")
        return self._store

    def writable_store(self) -> Store:
        if self.read_only:
            raise CollectionError(f"the collection at {self.store.location} was opened read-only")
        return self.store

    def add(
        self,
        images: Iterable[Source | Descriptor],
        ids: Iterable[Id] | None = None,
        metadata: Iterable[Mapping[str, Any] | None] | None = None,
        *,
        workers: int | None = None,
        channel_order: ChannelOrder = "rgb",
        errors: Literal["raise", "return"] = "raise",
    ) -> AddReport:
        """Store pictures, descriptors or their bytes. The same id again replaces the whole row.

        Without `ids`, a file's id is its absolute path. A picture that cannot be read stops no
        other: the `AddError` at the end names it or, with `errors="return"`, the report does.
        """
        if errors not in ("raise", "return"):
            raise UsageError(f"errors must be 'raise' or 'return', not {errors!r}")
        store, given = self.writable_store(), entries(images, ids, metadata)
        report = add_entries(store, self.extractor, given, workers, channel_order)
        if report.failed and errors == "raise":
            raise AddError(report.failed)
        return report

    def put(self, rows: Sequence[Row]) -> None:
        """Store whole rows, as folder sync and import make them. The last of one id wins."""
        store, rows = self.writable_store(), list({row.id: row for row in rows}.values())
        if rows:
            store.upsert(rows, self.schema.project([row.descriptor for row in rows]))

    def update(self, ids: Iterable[Id], metadata: Iterable[Mapping[str, Any] | None]) -> None:
        """Replace these rows' metadata, reading no picture. With an unknown id, nothing changes."""
        store, keys = self.writable_store(), list(cleaned(ids, "ids", clean_id))
        values = list(cleaned(metadata, "metadata", clean_metadata))
        same_lengths({"ids": keys, "metadata": values})
        latest = dict(zip(keys, values, strict=True))
        keys = list(latest)
        for start in range(0, len(keys), 1024):
            self._rows(keys[start : start + 1024])
        store.update(keys, metadata=list(latest.values()))

    def delete(self, ids: Iterable[Id]) -> int:
        """Remove these rows and say how many there were. No file is touched."""
        return self.writable_store().delete(list(dict.fromkeys(clean_ids(ids))))

    def get(self, ids: Iterable[Id]) -> list[Item | None]:
        """In the order of `ids`, with None for an unknown one."""
        keys = clean_ids(ids)
        distinct = list(dict.fromkeys(keys))
        rows = dict(zip(distinct, self.store.get(distinct), strict=True))
        return [_item(row) if row else None for row in map(rows.get, keys)]

    def items(self, where: Where = None) -> Iterator[Item]:
        """Every matching row, read a page at a time."""
        return (_item(row) for page in self.store.scan(parse_filter(where)) for row in page)

    def count(self, where: Where = None) -> int:
        return self.store.count(parse_filter(where))

    def search(
        self,
        query: Query,
        k: int = 10,
        *,
        where: Where = None,
        exact: bool = False,
        offset: int = 0,
        max_distance: float | None = None,
        weights: Weights | None = None,
        box: Box | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> list[Hit]:
        """The k nearest rows after the first `offset`, nearest first.

        `query` is a picture, a descriptor, `Stored(id)`, a list of those, or a `ColorQuery`.
        `exact` scores every row in place of a shortlist.
        """
        store, request = self.store, Request.checked(k, offset, where, exact, max_distance)
        scorer = scorer_for(
            self.extractor, query, weights, box, channel_order, look_up=self._stored
        )
        return find_hits(store, scorer, request)

    def search_many(
        self, queries: Iterable[Query], k: int = 10, *, workers: int | None = None, **options: Any
    ) -> list[list[Hit]]:
        """`search` for each query, in order, on all cores. It takes the same keywords."""
        given = several_pictures(queries, "queries", ordered=True)
        return list(map_in_order(lambda query: self.search(query, k, **options), given, workers))

    def explain(
        self,
        query: Query,
        id: Id,
        *,
        weights: Weights | None = None,
        box: Box | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> Explanation:
        """Why the row with this id lies where it does from the query."""
        scorer = scorer_for(
            self.extractor, query, weights, box, channel_order, look_up=self._stored
        )
        return explain_with(scorer, self._stored(id))

    def palette(
        self, where: Where = None, *, ignore_background: bool = False, max_colors: int = 8
    ) -> list[Swatch]:
        """The colors of all matching pictures together, heaviest first."""
        self.extractor.require("colors")
        pages = (page.records for page in self.store.scan_records(COLORS, parse_filter(where)))
        return pooled_palette(pages, ignore_background, max_colors)

    def duplicates(
        self,
        where: Where = None,
        *,
        threshold: float = DEFAULT_THRESHOLD,
        workers: int | None = None,
    ) -> list[list[str]]:
        """The ids of resized, recompressed, mirrored or turned copies, the largest group first."""
        return find_duplicates(self.store, self.extractor, parse_filter(where), threshold, workers)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.count()

    def __bool__(self) -> bool:
        return True  # also when it is empty

    def __contains__(self, id: Id) -> bool:
        return self.store.get([clean_id(id)])[0] is not None

    def __repr__(self) -> str:
        return f"<Collection of {self.extractor.name} at {self._store.location}>"

    def _stored(self, id: Id) -> Descriptor:
        return Descriptor.from_bytes(self._rows([clean_id(id)])[0].descriptor)

    def _rows(self, ids: Sequence[str]) -> list[Row]:
        rows = self.store.get(ids)
        if None in rows:
            raise UsageError(f"there is no id {ids[rows.index(None)]!r} in {self.store.location}")
        return [row for row in rows if row]


def _item(row: Row) -> Item:
    return Item(row.id, Descriptor.from_bytes(row.descriptor), row.metadata)
