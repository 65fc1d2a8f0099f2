"""Milvus: `milvus://user:password@host:19530/database`, or `milvus:///folder` for Milvus Lite."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pymilvus import DataType, MilvusClient

from proxhist_adapters.hosts.address import Address
from proxhist_adapters.hosts.columns import (
    Columns,
    Conditions,
    from_documents,
    ordinal,
    record_column,
    to_documents,
    vector_column,
)
from proxhist_adapters.hosts.store import GUARDED
from proxhist_adapters.hosts.table import MARK, PAGE, Database, FolderClients, Table
from proxhist_plugin import CollectionError, MissingExtraError, UsageError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = "LOCK"

_LONGEST_TEXT = 65_535
_MOST_TERMS = 4096
_MOST_RESULTS = 16_384
# pymilvus pages by pasting the last key into a filter as it is, so keys must need no escapes.
_PERCENT = str.maketrans({"%": "%25", '"': "%22", "\\": "%5C"})
_BRIEF: dict[str, Any] = {"retry_times": 5}  # by default, a dead server is tried for four minutes
_READ: dict[str, Any] = {"consistency_level": "Strong", **_BRIEF}  # to read our own writes

# pymilvus prints pages of tracebacks for a failure that it also raises, and a warning for each scan
# of Milvus Lite. Its own handler is muted during our calls; the application's handlers are not.
for _handler in logging.getLogger("pymilvus").handlers:
    if _handler.name == "pymilvus_console":
        _handler.addFilter(lambda _: not GUARDED.get())


def _start(folder: Path) -> tuple[MilvusClient, Callable[[], None]]:
    """Milvus Lite serves a folder from a thread, on 127.0.0.1, and pymilvus never stops it."""
    try:
        from milvus_lite import MilvusLite
        from milvus_lite.server_manager import server_manager_instance as servers
    except ImportError as error:
        raise MissingExtraError("Milvus Lite", "milvus") from error
    path = os.fspath(folder)
    callers = path in servers._servers
    if not callers:
        MilvusLite(path).close()  # says that another process has it; the line below would not
    uri = servers.start_and_get_uri(path)
    if uri is None:
        raise CollectionError(f"Milvus Lite could not open {folder}")
    client = MilvusClient(uri, dedicated=True)

    def stop() -> None:
        client.close()
        if not callers:
            servers.release_server(path)

    return client, stop


_FOLDERS = FolderClients(_start)


def connect(address: Address) -> Database:
    if folder := address.folder:
        database = Milvus(_FOLDERS.acquire(folder), lambda: _FOLDERS.release(folder))
        database.lock = _FOLDERS.lock
        return database
    client = MilvusClient(
        address.endpoint(443 if address.transport == "https" else 19530),
        address.user,
        address.password,
        address.path.strip("/"),
        address.only_options("token").get("token", ""),
        timeout=5,
        dedicated=True,  # or `close` could end a channel that the caller's own client shares
    )
    return Milvus(client, client.close)


def adopt(client: MilvusClient) -> Database:
    return Milvus(client)


class Milvus(Database):
    plain_name = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)

    def mark(self, name: str) -> str | None:
        if not self.client.has_collection(name, **_BRIEF):
            return None
        return self.client.describe_collection(name, **_BRIEF)["properties"].get(MARK, "")

    def create(self, name: str, mark: str, spaces: Mapping[str, Space]) -> None:
        schema = MilvusClient.create_schema()
        schema.add_field("id", DataType.VARCHAR, is_primary=True, max_length=2048)
        for column in ("escaped_id", "descriptor", "metadata", "file", *map(record_column, spaces)):
            schema.add_field(column, DataType.VARCHAR, max_length=_LONGEST_TEXT)
        terms = {"element_type": DataType.VARCHAR, "max_capacity": _MOST_TERMS, "max_length": 32}
        schema.add_field("terms", DataType.ARRAY, **terms)
        schema.add_field("numbers", DataType.JSON)
        for label, space in spaces.items():
            schema.add_field(vector_column(label), DataType.FLOAT_VECTOR, dim=space.dimension)
        self.client.create_collection(name, schema=schema, properties={MARK: mark}, **_READ)

    def open(self, name: str, spaces: Mapping[str, Space]) -> Table:
        """Indexes are made here, so that a run that died after `create` leaves none missing."""
        for column in map(vector_column, spaces):
            if not self.client.list_indexes(name, column, **_BRIEF):
                index = MilvusClient.prepare_index_params()
                index.add_index(column, "HNSW", column, metric_type="IP", M=16, efConstruction=100)
                self.client.create_index(name, index, **_BRIEF)
        self.client.load_collection(name, **_BRIEF)
        return MilvusTable(self.client, name)

    def drop(self, name: str) -> None:
        self.client.drop_collection(name, **_BRIEF)


class MilvusTable(Table):
    def __init__(self, client: MilvusClient, name: str) -> None:
        self._client = client
        self.name = name

    def write(self, columns: Columns) -> None:
        self._client.upsert(self.name, entities(columns), **_BRIEF)

    def patch(self, columns: Columns) -> None:
        self._client.upsert(self.name, entities(columns), partial_update=True, **_BRIEF)

    def remove(self, keys: list[str]) -> None:
        self._client.delete(self.name, filter=_among(keys), **_BRIEF)

    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        found = self._client.query(self.name, _among(keys), list(names), **_READ)
        return _columns(found, names)

    def count(self, where: Conditions) -> int:
        found = self._client.query(self.name, _predicate(where), ["count(*)"], **_READ)
        return found[0]["count(*)"]

    def pages(self, where: Conditions, names: Sequence[str]) -> Iterator[Columns]:
        pages = self._client.query_iterator(
            self.name, PAGE, filter=_predicate(where), output_fields=list(names), **_READ
        )
        try:
            while page := pages.next():
                yield _columns(page, names)
        finally:
            pages.close()

    def nearest(
        self, space: str, vector: Floats, size: int, where: Conditions, names: Sequence[str]
    ) -> Columns:
        size = min(size, _MOST_RESULTS)
        [hits] = self._client.search(
            self.name,
            [vector],
            _predicate(where),
            size,
            list(names),
            {"metric_type": "IP", "params": {"ef": max(size, 64)}},
            anns_field=vector_column(space),
            **_READ,
        )
        return _columns((hit["entity"] | {"id": hit["id"]} for hit in hits), names)


def entities(columns: Columns) -> list[dict[str, Any]]:
    if "numbers" in columns:
        numbers = [{k: ordinal(v) for k, v in row.items()} for row in columns["numbers"]]
        columns = columns | {"numbers": numbers}
    rows = to_documents(columns | {"id": [key.translate(_PERCENT) for key in columns["id"]]})
    for row in rows:
        longest = max(len(value) for value in row.values() if isinstance(value, str))
        if longest > _LONGEST_TEXT or len(row.get("terms", ())) > _MOST_TERMS:
            raise UsageError(
                f"{row['id']!r} is too large for Milvus, which takes {_LONGEST_TEXT:,} characters "
                f"in a field and {_MOST_TERMS:,} metadata values in a row"
            )
    return rows


def _columns(found: Iterable[Any], names: Sequence[str]) -> Columns:
    columns = from_documents(found, names)
    return columns | {"id": [unquote(key) for key in columns["id"]]}


def _among(keys: list[str]) -> str:
    return f"id in {json.dumps([key.translate(_PERCENT) for key in keys], ensure_ascii=False)}"


def _predicate(where: Conditions) -> str:
    tests = [f"array_contains_any(terms, {json.dumps(terms)})" for terms in where.any_of]
    for key, low, high in where.ranges:
        tests += [f'numbers["{key}"] >= {ordinal(low)}', f'numbers["{key}"] <= {ordinal(high)}']
    return " and ".join(tests)
