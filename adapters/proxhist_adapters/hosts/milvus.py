"""Milvus: `milvus://user:password@host:19530/database`, or `milvus:///folder` for Milvus Lite.

Terms and numbers share one text field, and every filter is a LIKE on it. Milvus Lite tests ARRAY
and JSON fields by turning the whole table into Python objects, which takes seconds.
"""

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
    LARGEST,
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
_MOST_RESULTS = 16_384
_WIDEST_SEARCH = 32_768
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
        texts = ("escaped_id", "descriptor", "metadata", "file", "terms")
        for column in (*texts, *map(record_column, spaces)):
            schema.add_field(column, DataType.VARCHAR, max_length=_LONGEST_TEXT)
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
        # Under a filter, Milvus Lite's walk through the graph may end before it has `size` rows.
        for breadth in (max(size, 64), _WIDEST_SEARCH):
            [hits] = self._client.search(
                self.name,
                [vector],
                _predicate(where),
                size,
                list(names),
                {"metric_type": "IP", "params": {"ef": breadth}},
                anns_field=vector_column(space),
                **_READ,
            )
            if len(hits) == size or not where:
                break
        return _columns((hit["entity"] | {"id": hit["id"]} for hit in hits), names)


def entities(columns: Columns) -> list[dict[str, Any]]:
    columns = columns | {"id": [key.translate(_PERCENT) for key in columns["id"]]}
    if "numbers" in columns:
        columns["terms"] = [
            " ".join([*terms, *(f"{key}:{_unsigned(x):064b}" for key, x in numbers.items())])
            for terms, numbers in zip(columns["terms"], columns.pop("numbers"), strict=True)
        ]
    rows = to_documents(columns)
    for row in rows:
        if max(len(value) for value in row.values() if isinstance(value, str)) > _LONGEST_TEXT:
            raise UsageError(
                f"{row['id']!r} is too large for Milvus, which takes {_LONGEST_TEXT:,} characters "
                "in a field: about 2,000 values in a row's metadata, or 500 numbers"
            )
    return rows


def _columns(found: Iterable[Any], names: Sequence[str]) -> Columns:
    columns = from_documents(found, names)
    return columns | {"id": [unquote(key) for key in columns["id"]]}


def _among(keys: list[str]) -> str:
    return f"id in {json.dumps([key.translate(_PERCENT) for key in keys], ensure_ascii=False)}"


def _predicate(where: Conditions) -> str:
    ranges = [
        [f"{key}:{bits}" for bits in binary_prefixes(_unsigned(low), _unsigned(high))]
        or [f"{key}:none"]
        for key, low, high in where.ranges
    ]
    return " and ".join(map(_holds_any, [*where.any_of, *ranges]))


def _holds_any(words: list[str]) -> str:
    """Balanced, since a long chain of `or` would exhaust the parser's stack."""
    if half := len(words) // 2:
        return f"({_holds_any(words[:half])} or {_holds_any(words[half:])})"
    return f'terms like "%{words[0]}%"'


def _unsigned(number: float) -> int:
    """The open end of a range goes to the very end, where few prefixes cover it."""
    if abs(number) == LARGEST:
        return 0 if number < 0 else 2**64 - 1
    return ordinal(number) + 2**63


def binary_prefixes(low: int, high: int) -> Iterator[str]:
    """A 64-bit number starts with one of these just if it lies from `low` to `high`."""
    while low <= high:
        free = min((low & -low or 2**63).bit_length(), (high - low + 1).bit_length()) - 1
        yield f"{low:064b}"[: 64 - free]
        low += 1 << free
