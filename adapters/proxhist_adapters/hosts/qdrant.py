"""Qdrant: `qdrant://host:6333?api_key=KEY`, `qdrant+https://host`, or `qdrant:///folder`."""

import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from qdrant_client import QdrantClient, models

from proxhist_adapters.hosts.address import Address
from proxhist_adapters.hosts.columns import (
    Columns,
    digest,
    from_documents,
    to_documents,
    vector_column,
)
from proxhist_adapters.hosts.conditions import Between, Joined, Keys, Predicate, Terms
from proxhist_adapters.hosts.table import MARK, PAGE, Database, FolderClients, Table
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = "meta.json"

# A server in strict mode filters on indexed fields alone, so all numbers share three of them.
_INDEXED = {
    "terms": models.PayloadSchemaType.KEYWORD,
    "numbers[].key": models.PayloadSchemaType.KEYWORD,
    "numbers[].high": models.PayloadSchemaType.INTEGER,
    "numbers[].low": models.PayloadSchemaType.INTEGER,
}
# The bounds of a range are floats to Qdrant, so an ordinal is kept in two halves that fit in one.
_HALF = 2**32


def _start(folder: Path) -> tuple[QdrantClient, Callable[[], None]]:
    client = QdrantClient(path=str(folder), force_disable_check_same_thread=True)
    return client, client.close


_FOLDERS = FolderClients(_start)


def connect(address: Address) -> Database:
    if folder := address.folder:
        return Qdrant(_FOLDERS.acquire(folder), lambda: _FOLDERS.release(folder))
    client = QdrantClient(
        address.endpoint(6333) + address.path.rstrip("/"),
        api_key=address.only_options("api_key").get("api_key") or address.password or None,
        timeout=60,
        check_compatibility=False,  # it warns from a thread of its own when the server is down
    )
    return Qdrant(client, client.close)


def adopt(client: QdrantClient) -> Database:
    return Qdrant(client)


class Qdrant(Database):
    plain_name = re.compile(r"\w[\w.-]{0,99}", re.ASCII)

    def __init__(self, client: QdrantClient, close: Callable[[], None] = lambda: None) -> None:
        super().__init__(client, close)
        options = client.init_options
        self.local = options.get("path") is not None or options.get("location") == ":memory:"
        if self.local:
            self.lock = _FOLDERS.lock

    def mark(self, name: str) -> str | None:
        if not self.client.collection_exists(name):
            return None
        return str((self.client.get_collection(name).config.metadata or {}).get(MARK, ""))

    def create(self, name: str, mark: str, spaces: Mapping[str, Space]) -> None:
        vectors = {
            vector_column(label): models.VectorParams(
                size=space.dimension, distance=models.Distance.DOT
            )
            for label, space in spaces.items()
        }
        self.client.create_collection(name, vectors, metadata={MARK: mark})
        QdrantTable(self.client, name, self.local).index_payload()

    def open(self, name: str, spaces: Mapping[str, Space]) -> Table:
        return QdrantTable(self.client, name, self.local)

    def drop(self, name: str) -> None:
        self.client.delete_collection(name)


class QdrantTable(Table):
    def __init__(self, client: QdrantClient, name: str, local: bool) -> None:
        self._client = client
        self.name = name
        self._local = self.never_short = local  # local mode scans
        self._widest_search = self.most_results
        described = client.get_collection(name)
        self._unindexed = set() if local else _INDEXED.keys() - described.payload_schema.keys()
        if (strict := described.config.strict_mode_config) and strict.enabled:
            self.most_results = strict.max_query_limit or self.most_results
            self.batch_rows = min(strict.upsert_max_batchsize or self.batch_rows, self.batch_rows)
            self._widest_search = strict.search_max_hnsw_ef or self._widest_search

    def index_payload(self) -> None:
        for field in sorted(self._unindexed):
            self._client.create_payload_index(self.name, field, _INDEXED[field])
        self._unindexed = set()

    def write(self, columns: Columns) -> None:
        if "numbers" in columns:  # in case the run that made the table died before it could
            self.index_payload()
        self._client.upsert(self.name, points(columns))

    def patch(self, columns: Columns) -> None:
        operations = [
            models.SetPayloadOperation(
                set_payload=models.SetPayload(payload=payload, points=[_point_id(payload["id"])])
            )
            for payload in _payloads(columns)
        ]
        self._client.batch_update_points(self.name, operations)

    def remove(self, keys: list[str]) -> None:
        self._client.delete(self.name, [_point_id(key) for key in keys])

    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        found = self._client.retrieve(self.name, [_point_id(key) for key in keys], list(names))
        return from_documents((point.payload for point in found), names)

    def count(self, where: Predicate | None) -> int:
        return self._client.count(self.name, _filter(where), exact=True).count

    def pages(self, where: Predicate | None, names: Sequence[str]) -> Iterator[Columns]:
        offset, size = None, min(PAGE, self.most_results)
        while True:
            found, offset = self._client.scroll(
                self.name, _filter(where), limit=size, offset=offset, with_payload=list(names)
            )
            yield from_documents((point.payload for point in found), names)
            if offset is None:
                return

    def nearest(
        self, space: str, vector: Floats, size: int, where: Predicate | None, names: Sequence[str]
    ) -> Columns:
        size = min(size, self.most_results)
        breadth = models.SearchParams(hnsw_ef=min(max(size, 100), self._widest_search))
        found = self._client.query_points(
            self.name,
            vector,
            using=vector_column(space),
            query_filter=_filter(where),
            search_params=None if self._local else breadth,
            limit=size,
            with_payload=list(names),
        )
        return from_documents((point.payload for point in found.points), names)


def points(columns: Columns) -> models.Batch:
    vectors = {name: columns[name].tolist() for name in columns if name.endswith("_vector")}
    others = {name: values for name, values in columns.items() if name not in vectors}
    ids: list[Any] = [_point_id(key) for key in columns["id"]]
    return models.Batch(ids=ids, vectors=vectors, payloads=_payloads(others))


def _point_id(key: str) -> str:
    """Qdrant's ids are integers or UUIDs."""
    return str(uuid.UUID(digest(key)))


def _payloads(columns: Columns) -> list[Any]:
    if "numbers" in columns:
        numbers = [
            [{"key": key, "high": n // _HALF, "low": n % _HALF} for key, n in row.items()]
            for row in columns["numbers"]
        ]
        columns = columns | {"numbers": numbers}
    return to_documents(columns)


def _filter(where: Predicate | None) -> models.Filter | None:
    test: Any
    match where:
        case None:
            return None
        case Joined(operator, parts):
            tests: list[Any] = [_filter(part) for part in parts]
            return models.Filter(must=tests) if operator == "and" else models.Filter(should=tests)
        case Terms(tokens):
            test = models.FieldCondition(key="terms", match=models.MatchAny(any=tokens))
        case Keys(keys):
            test = models.HasIdCondition(has_id=[_point_id(key) for key in keys])
        case Between():
            test = models.NestedCondition(nested=models.Nested(key="numbers", filter=_range(where)))
    return models.Filter(must_not=[test]) if where.negated else models.Filter(must=[test])


def _range(where: Between) -> models.Filter:
    """The high half decides, unless it is that of a bound."""

    def half(key: str, **bounds: int) -> Any:
        return models.FieldCondition(key=key, range=models.Range(**bounds))

    (first, least), (last, most) = divmod(where.low, _HALF), divmod(where.high, _HALF)
    named = models.FieldCondition(key="key", match=models.MatchValue(value=where.token))
    below = models.Filter(must=[half("high", lte=first), half("low", lt=least)])
    above = models.Filter(must=[half("high", gte=last), half("low", gt=most)])
    return models.Filter(must=[named, half("high", gte=first, lte=last)], must_not=[below, above])
