"""`Collection`: pictures under ids, with metadata, in any store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import pluggy

from proxhist_index.ranking import ExampleScorer, Hit, best_hits
from proxhist_index.spaces import SUMMARY, schema_of
from proxhist_plugin import (
    AddError,
    CollectionError,
    Descriptor,
    Extractor,
    ImageError,
    UsageError,
    get_extractor,
    plugin_manager,
)
from proxhist_plugin.filters import Metadata, Where, parse_filter
from proxhist_plugin.loading import ChannelOrder, Source
from proxhist_plugin.penalties import Weights, resolve_weights
from proxhist_plugin.registry import DEFAULT_EXTRACTOR, find_store
from proxhist_plugin.store import Row, Store
from proxhist_plugin.threads import map_in_order

_BATCH = 1024


@dataclass(frozen=True, slots=True)
class Item:
    """A stored picture."""

    id: str
    descriptor: Descriptor
    metadata: Metadata


@dataclass(frozen=True)
class AddReport:
    """The ids that `add` stored, and why it could not store the others."""

    added: list[str]
    failed: dict[str, ImageError]


class Collection:
    """Pictures that can be searched by color composition. Thread-safe."""

    def __init__(self, store: Store, extractor: Extractor) -> None:
        self.store = store
        self.extractor = extractor
        self.schema = schema_of(extractor)
        store.attach(self.schema)

    @classmethod
    def open(
        cls,
        db: Any,
        *,
        extractor: str | None = None,
        settings: Mapping[str, Any] | None = None,
        collection: str | None = None,
        create: bool = True,
        read_only: bool = False,
        manager: pluggy.PluginManager | None = None,
    ) -> Self:
        """Open a folder, a host's URL or a host's client."""
        manager = manager or plugin_manager()
        create = create and not read_only
        opener = find_store(db, manager)
        store = opener.open(db, collection=collection, create=create, read_only=read_only)
        try:
            header = store.header()
            if header is None and not create:
                raise CollectionError(f"there is no collection at {store.location}")
            if header and extractor not in (None, header.extractor):
                raise CollectionError(f"{store.location} was made by {header.extractor}")
            name = header.extractor if header else extractor or DEFAULT_EXTRACTOR
            values = header.settings if header else settings or {}
            return cls(store, get_extractor(name, manager=manager, **values))
        except BaseException:
            store.close()
            raise

    def add(
        self,
        images: Iterable[Source | Descriptor],
        ids: Iterable[str],
        metadata: Iterable[Metadata] | None = None,
        *,
        workers: int | None = None,
        channel_order: ChannelOrder = "rgb",
        errors: Literal["raise", "return"] = "raise",
    ) -> AddReport:
        """Store pictures or descriptors. The same id again replaces the row."""

        def describe(image: Source | Descriptor) -> Descriptor | ImageError:
            if isinstance(image, Descriptor):
                return image
            try:
                return self.extractor.extract(image, channel_order=channel_order)
            except ImageError as error:
                return error

        ids = list(ids)
        metadata = [{}] * len(ids) if metadata is None else metadata
        report, rows = AddReport([], {}), []
        results = map_in_order(describe, images, workers)
        for id_, result, meta in zip(ids, results, metadata, strict=True):
            if isinstance(result, ImageError):
                report.failed[id_] = result
                continue
            report.added.append(id_)
            rows.append(Row(id_, result.to_bytes(), meta))
            if len(rows) == _BATCH:
                self.put(rows)
                rows = []
        self.put(rows)
        if report.failed and errors == "raise":
            raise AddError(report.failed)
        return report

    def put(self, rows: Sequence[Row]) -> None:
        """Store whole rows, as folder sync and import make them. The last of one id wins."""
        rows = list({row.id: row for row in rows}.values())
        if rows:
            self.store.upsert(rows, self.schema.project([row.descriptor for row in rows]))

    def update(self, ids: Sequence[str], metadata: Sequence[Metadata]) -> None:
        """Replace these rows' metadata. Reads no picture."""
        latest = dict(zip(ids, metadata, strict=True))
        self.store.update(list(latest), metadata=list(latest.values()))

    def get(self, ids: Sequence[str]) -> list[Item | None]:
        """In the order of `ids`, with None for an unknown one."""
        return [row and _item(row) for row in self.store.get(ids)]

    def items(self, where: Where = None) -> Iterator[Item]:
        """Every matching row."""
        return (_item(row) for page in self.store.scan(parse_filter(where)) for row in page)

    def delete(self, ids: Sequence[str]) -> int:
        """Remove these rows and say how many there were."""
        return self.store.delete(list(dict.fromkeys(ids)))

    def count(self, where: Where = None) -> int:
        return self.store.count(parse_filter(where))

    def search(
        self,
        query: Source | Descriptor,
        k: int = 10,
        *,
        where: Where = None,
        exact: bool = False,
        weights: Weights | None = None,
    ) -> list[Hit]:
        """The k nearest rows, nearest first. `exact` scans every row in place of a shortlist."""
        if k < 1:
            raise UsageError(f"k must be at least 1, not {k}")
        fex, conditions, mix = self.extractor, parse_filter(where), None
        records = fex.records([query if isinstance(query, Descriptor) else fex.extract(query)])
        if weights is not None or "penalties" in fex.capabilities():
            mix = resolve_weights(weights, fex.require("penalties").default_weights)
        scorer = ExampleScorer(fex, records[0], mix)
        if exact:
            return best_hits(scorer, self.store.scan_records(SUMMARY, conditions), k)
        size = fex.shortlist_floor + 4 * k
        shortlist = self.store.shortlist(SUMMARY, fex.summarize(records)[0], size, conditions)
        return best_hits(scorer, [shortlist], k)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _item(row: Row) -> Item:
    return Item(row.id, Descriptor.from_bytes(row.descriptor), row.metadata)
