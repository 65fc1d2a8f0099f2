"""`Collection`: pictures under ids, with metadata, in any store."""

import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, NoReturn, Self

import numpy as np
import pluggy

from proxhist_index import formats
from proxhist_index.copies.members import Member
from proxhist_index.copies.request import DEFAULT_THRESHOLD, CopyRequest, Progress
from proxhist_index.embeddings import own_embedding, plugin_embedding
from proxhist_index.ingest.report import AddReport
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.sources.given import add_error, add_given, update_given
from proxhist_index.ingest.workers import Workers
from proxhist_index.inputs import (
    Id,
    clean_id,
    clean_ids,
    several_pictures,
    whole_number,
)
from proxhist_index.opening import chosen_extractor
from proxhist_index.schema import schema_of
from proxhist_index.search import colors as by_color
from proxhist_index.search.explanations import Explanation, explain_row
from proxhist_index.search.hits import Hit, Hits
from proxhist_index.search.queries import Query, QueryReader
from proxhist_index.search.ranking import Request, find_hits
from proxhist_plugin import (
    CollectionError,
    Descriptor,
    DescriptorError,
    Embedder,
    Extractor,
    ProxhistWarning,
    UsageError,
    get_embedder,
    plugin_manager,
)
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.color.palettes import Swatch, pooled_palette
from proxhist_plugin.describing import Describer, Description
from proxhist_plugin.embedder import STORED
from proxhist_plugin.extractor import Floats
from proxhist_plugin.filters import FACT, Metadata, Not, Scalar, Where, parse_filter
from proxhist_plugin.loading import Box, ChannelOrder, Source
from proxhist_plugin.penalties import Weights
from proxhist_plugin.registry import find_store
from proxhist_plugin.store import Row, Store, lacks
from proxhist_plugin.support.threads import map_in_order


@dataclass(frozen=True, slots=True)
class Item:
    """A stored picture."""

    id: str
    descriptor: Descriptor
    metadata: Metadata
    picture: Metadata = field(default_factory=dict)  # facts
    embedding: Floats | None = field(default=None, repr=False, compare=False)


class Listed(NamedTuple):
    """A stored picture without its descriptor."""

    id: str
    metadata: Metadata
    picture: Metadata  # facts


class Facet(NamedTuple):
    """A value, and how many rows have it."""

    value: Scalar
    count: int  # type: ignore[assignment]


class Collection:
    """Pictures that can be searched by color composition. Thread-safe. Make one with `open`."""

    def __init__(
        self,
        store: Store,
        extractor: Extractor,
        *,
        read_only: bool = False,
        embedder: Embedder | None = None,
        manager: pluggy.PluginManager | None = None,
    ) -> None:
        formats.require_current_store(store)
        self.extractor, self.read_only, self.manager = extractor, read_only, manager
        self._store, self._closed = store, False
        self._embedder, self._embedding_lock = embedder, threading.RLock()
        extractor.ensure_set_up()
        header = store.header()
        embedding = header.embedding if header else None
        if embedder:
            if read_only and not embedding:
                raise CollectionError(f"{store.location} keeps no embedding, and is read-only")
            ours = plugin_embedding(embedder)
            formats.require_same_embedding(ours, embedding, store.location)
            embedding = embedding or ours
        self.schema = schema_of(extractor, embedding)
        store.attach(self.schema)

    @classmethod
    def open(
        cls,
        db: Any,
        *,
        extractor: str | Extractor | None = None,
        settings: Mapping[str, Any] | None = None,
        embedding: str | Embedder | None = None,
        collection: str | None = None,
        create: bool = True,
        read_only: bool = False,
        manager: pluggy.PluginManager | None = None,
        **more_settings: Any,
    ) -> Self:
        """Open a folder, a host's URL or a host's client.

        A collection remembers its extractor, its settings and its embedding, so it needs none of
        them later, and refuses any that differ. One without an embedding can be given one.
        """
        manager, given = manager or plugin_manager(), {**(settings or {}), **more_settings}
        chosen = chosen_extractor(extractor, given, manager)
        embedder = (
            get_embedder(embedding, manager=manager) if isinstance(embedding, str) else embedding
        )
        if not (embedder is None or isinstance(embedder, Embedder)):
            raise UsageError(f"embedding is a name or what get_embedder returns: {embedder!r:.60}")
        create = create and not read_only
        opener = find_store(db, manager)
        store = opener.open(db, collection=collection, create=create, read_only=read_only)
        try:
            formats.require_current_store(store)
            if not ((header := store.header()) or create):
                raise CollectionError(f"there is no collection at {store.location}")
            fex = chosen(header, store.location)
            return cls(store, fex, read_only=read_only, embedder=embedder, manager=manager)
        except BaseException:
            store.close()
            raise

    @property
    def embedding(self) -> dict[str, Any] | None:
        """The "name" and "dimension" of the embedding that it keeps. The user's own has no name."""
        return self.schema.header.embedding

    def embedder(self) -> Embedder | None:
        """The plugin that makes its embedding, if one does. The first call loads the model."""
        with self._embedding_lock:
            if self._embedder is None and (kept := self.embedding) and kept["name"]:
                found = get_embedder(kept["name"], manager=self.manager, **kept["settings"])
                formats.require_same_embedding(plugin_embedding(found), kept, self.store.location)
                self._embedder = found
            return self._embedder

    def describer(self) -> Describer:
        """What makes this collection's rows from pictures."""
        return Describer(self.extractor, self.embedder())

    def use_own_embeddings(self, dimension: int) -> None:
        """Keep vectors of this length from now on. `add` calls it when it is given some."""
        self.use_embedding(own_embedding(dimension))

    def use_embedding(self, embedding: dict[str, Any]) -> None:
        """Keep the embedding that another header describes, unless a different one is kept."""
        with self._embedding_lock:
            store = self.writable_store()
            kept = self.embedding or (store.header() or self.schema.header).embedding
            formats.require_same_embedding(embedding, kept, store.location)
            if not self.embedding:
                schema = schema_of(self.extractor, kept or embedding)
                store.attach(schema)
                self.schema = schema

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
        embeddings: Iterable[Any] | None = None,
        workers: int | None = None,
        channel_order: ChannelOrder = "rgb",
        errors: Literal["raise", "return"] = "raise",
    ) -> AddReport:
        """Store pictures, descriptors or their bytes. The same id again replaces the whole row.

        Without `ids`, a file's id is its absolute path. A picture that cannot be read stops no
        other: the `AddError` at the end names it or, with `errors="return"`, the report does.
        `metadata` may be a DataFrame. `embeddings` has your own vector, or None, for each picture.
        """
        if errors not in ("raise", "return"):
            raise UsageError(f"errors must be 'raise' or 'return', not {errors!r}")
        pool = Workers(run := Run(self), workers, channel_order)
        report = add_given(run, pool, images, ids, metadata, embeddings)
        if report.failed and errors == "raise":
            raise add_error(report)
        return report

    def put(self, rows: Sequence[Row]) -> None:
        """Store whole rows as they are, with no check. The last of one id wins."""
        store, rows = self.writable_store(), list({row.id: row for row in rows}.values())
        if rows:
            store.upsert(self.schema.derive(rows))

    def update(
        self,
        ids: Iterable[Id],
        metadata: Iterable[Mapping[str, Any] | None] | None = None,
        *,
        embeddings: Iterable[Any] | None = None,
    ) -> None:
        """Replace these rows' metadata, your own vectors, or both, reading no picture.

        With an unknown id, nothing changes.
        """
        update_given(Run(self), ids, metadata, embeddings)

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

    def keys(self) -> list[str]:
        """Every key that a filter, a facet or a group can name."""
        return self.store.keys()

    def facets(self, key: str, where: Where = None, *, limit: int | None = None) -> list[Facet]:
        """The values under a key among the matching rows, commonest first, with their counts."""
        most = None if limit is None else whole_number(limit, "limit", 1)
        counted = self.store.count_values(_checked_key(key), parse_filter(where), most)
        return [Facet(*each) for each in counted]

    def browse(
        self,
        where: Where = None,
        *,
        order_by: str = FACT + "taken",
        offset: int = 0,
        limit: int = 100,
    ) -> list[Listed]:
        """A page of matching rows by a date or number, greatest first, then those without one."""
        page = whole_number(offset, "offset", 0), whole_number(limit, "limit", 1)
        rows = self.store.browse(_checked_key(order_by), parse_filter(where), *page)
        return [Listed(*row) for row in rows]

    def lacking(self) -> dict[str, int]:
        """How many rows lack a "sketch" grid, an "embedding" or a sound "descriptor", if any do."""
        names = ["descriptor", *(name for name, s in self.schema.spaces.items() if s.optional)]
        counts = {name: self.store.count((lacks(name),)) for name in names}
        return {name: count for name, count in counts.items() if count}

    def search(
        self,
        query: Query | None = None,
        k: int = 10,
        *,
        where: Where = None,
        exact: bool = False,
        offset: int = 0,
        max_distance: float | None = None,
        context: bool = False,
        group_by: str | None = None,
        weights: Weights | None = None,
        box: Box | None = None,
        channel_order: ChannelOrder = "rgb",
        colors: ColorQuery | None = None,
        embedding: Any = None,
        meaning: float | None = None,
    ) -> list[Hit]:
        """The k best rows after the first `offset`, best first.

        query: a picture, a descriptor, `Stored(id)`, a list of those, a `ColorQuery` or a `Sketch`
        exact: score every row, in place of a shortlist
        context: let the nearest rows' own neighborhoods reorder them
        group_by: give one hit for each value of this key
        weights, box: another mix of the three penalties; a part of the query picture
        colors: find the example's kind of thing in these colors
        embedding: the query's own vector, in a collection that keeps them
        meaning: the embedding's share of the distance, from 0 to 1
        """
        request = Request.checked(k, offset, where, exact, max_distance, context, group_by)
        mix = self._reader().read(
            query,
            weights=weights,
            box=box,
            channel_order=channel_order,
            colors=colors,
            embedding=embedding,
            meaning=meaning,
        )
        for space in mix.spaces:
            if self.schema.spaces[space].optional:
                request = self._minding_rows_without(space, request, len(mix.spaces) == 1)
        return Hits(find_hits(self.store, mix, request), self, query, mix)

    def search_many(
        self, queries: Iterable[Query], k: int = 10, *, workers: int | None = None, **options: Any
    ) -> list[list[Hit]]:
        """`search` for each query, in order, on all cores. It takes the same keywords."""
        given = several_pictures(queries, "queries", ordered=True)
        return list(map_in_order(lambda query: self.search(query, k, **options), given, workers))

    def explain(self, query: Query | None, id: Id, **options: Any) -> Explanation:
        """Why the row with this id lies where it does. It takes `search`'s query keywords."""
        return explain_row(self._reader().read(query, **options), self._stored(id))

    def palette(
        self, where: Where = None, *, ignore_background: bool = False, max_colors: int = 8
    ) -> list[Swatch]:
        """The colors of all matching pictures together, heaviest first."""
        self.extractor.require("colors")
        space = by_color.KIND.name
        pages = (p.records[space] for p in self.store.scan_records([space], parse_filter(where)))
        return pooled_palette(pages, ignore_background, max_colors)

    def duplicates(
        self,
        where: Where = None,
        *,
        image: Any = None,
        edits: bool = False,
        threshold: float = DEFAULT_THRESHOLD,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> list[list[str]]:
        """The ids of the groups that `duplicate_details` finds, each with the one to keep first."""
        groups = self.duplicate_details(
            where, image=image, edits=edits, threshold=threshold, workers=workers, progress=progress
        )
        return [[member.id for member in group if member.id is not None] for group in groups]

    def duplicate_details(
        self,
        where: Where = None,
        *,
        image: Any = None,
        edits: bool = False,
        threshold: float = DEFAULT_THRESHOLD,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> list[list[Member]]:
        """Groups of resized, recompressed, mirrored or turned copies, the largest group first.

        With `edits`, a group also holds crops and other versions. With `image`, a picture or
        `Stored(id)`, only the group of that picture is found. A larger `threshold` is looser.
        `progress` is called with a stage's name, how much of it is done, and how much there is.
        """
        from proxhist_index.copies.finding import find_groups

        asked = CopyRequest(
            self.store, self.extractor, parse_filter(where), threshold, workers, progress
        )
        return find_groups(asked, image, edits)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._store.close()

    def __reduce__(self) -> NoReturn:
        raise UsageError(
            "a Collection holds connections, and cannot be pickled or copied: pass its folder or "
            "URL to the other process, and open it there"
        )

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

    def _minding_rows_without(self, space: str, request: Request, leave_out: bool) -> Request:
        """Warn of the matching rows that lack what a query needs."""
        without = lacks(space)
        if not (count := self.store.count((*request.where, without))):
            return request
        rows = "1 row has" if count == 1 else f"{count:,} rows have"
        fate = "such rows are left out" if leave_out else "such rows count as unlike the query"
        message = f"{rows} no {space} data, and {fate}: index or add those pictures again"
        warnings.warn(message, ProxhistWarning, stacklevel=3)
        return replace(request, where=(*request.where, Not((without,)))) if leave_out else request

    def _reader(self) -> QueryReader:
        dimension = self.embedding["dimension"] if self.embedding else None
        return QueryReader(self.extractor, self._stored, dimension, self.embedder)

    def _stored(self, id: Id) -> Description:
        (row,) = self._rows([clean_id(id)])
        return Description(_descriptor(row), row.facts, row.embedding)

    def _rows(self, ids: Sequence[str]) -> list[Row]:
        rows = self.store.get(ids)
        if None in rows:
            raise UsageError(f"there is no id {ids[rows.index(None)]!r} in {self.store.location}")
        return [row for row in rows if row]


def _item(row: Row) -> Item:
    embedding = None if row.embedding is None else np.frombuffer(row.embedding, STORED)
    return Item(row.id, _descriptor(row), row.metadata, row.facts, embedding)


def _descriptor(row: Row) -> Descriptor:
    try:
        return Descriptor.from_bytes(row.descriptor)
    except DescriptorError as error:
        raise DescriptorError(
            f"the stored descriptor of {row.id!r} is damaged: index it again, or remove it"
        ) from error


def _checked_key(key: Any) -> str:
    if not isinstance(key, str):
        raise UsageError(f"a key is text, as in 'shop' or 'picture.color', not {key!r:.60}")
    return key
