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
    Conditions,
    digest,
    from_documents,
    to_documents,
    vector_column,
)
from proxhist_adapters.hosts.table import MARK, PAGE, Database, FolderClients, Table
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = "meta.json"

# A server in strict mode filters on indexed fields alone, so all numbers share two of them.
_INDEXED = {
    "terms": models.PayloadSchemaType.KEYWORD,
    "numbers[].key": models.PayloadSchemaType.KEYWORD,
    "numbers[].value": models.PayloadSchemaType.FLOAT,
}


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

    def open(self, name: str, spaces: Mapping[str, Space]) -> Table:
        return QdrantTable(self.client, name, self.local)

    def drop(self, name: str) -> None:
        self.client.delete_collection(name)


class QdrantTable(Table):
    def __init__(self, client: QdrantClient, name: str, local: bool) -> None:
        self._client = client
        self.name = name
        self._local = self.never_short = local  # local mode scans
        self._indexed = local

    def write(self, columns: Columns) -> None:
        if not self._indexed:  # here, so that a run that died after `create` leaves none missing
            present = self._client.get_collection(self.name).payload_schema
            for field in _INDEXED.keys() - present.keys():
                self._client.create_payload_index(self.name, field, _INDEXED[field])
            self._indexed = True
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

    def count(self, where: Conditions) -> int:
        return self._client.count(self.name, _filter(where), exact=True).count

    def pages(self, where: Conditions, names: Sequence[str]) -> Iterator[Columns]:
        offset = None
        while True:
            found, offset = self._client.scroll(
                self.name, _filter(where), limit=PAGE, offset=offset, with_payload=list(names)
            )
            yield from_documents((point.payload for point in found), names)
            if offset is None:
                return

    def nearest(
        self, space: str, vector: Floats, size: int, where: Conditions, names: Sequence[str]
    ) -> Columns:
        found = self._client.query_points(
            self.name,
            vector,
            using=vector_column(space),
            query_filter=_filter(where),
            search_params=None if self._local else models.SearchParams(hnsw_ef=size),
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
        pairs = [[{"key": k, "value": v} for k, v in row.items()] for row in columns["numbers"]]
        columns = columns | {"numbers": pairs}
    return to_documents(columns)


def _filter(where: Conditions) -> models.Filter | None:
    must: list[Any] = [
        models.FieldCondition(key="terms", match=models.MatchAny(any=terms))
        for terms in where.any_of
    ]
    for key, low, high in where.ranges:
        pair: list[Any] = [
            models.FieldCondition(key="key", match=models.MatchValue(value=key)),
            models.FieldCondition(key="value", range=models.Range(gte=low, lte=high)),
        ]
        nested = models.Nested(key="numbers", filter=models.Filter(must=pair))
        must.append(models.NestedCondition(nested=nested))
    return models.Filter(must=must) if must else None
