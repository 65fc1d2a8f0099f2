"""Milvus: `milvus://user:password@host:19530/database`, or `milvus:///folder` for Milvus Lite.

Terms and numbers are two text fields, and a filter on either is a LIKE. Milvus Lite tests ARRAY
and JSON fields by turning the whole table into Python objects, which takes seconds.
"""

import json
import logging
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pymilvus import DataType, MilvusClient, MilvusException
from pymilvus.client.types import LoadState
from pymilvus.exceptions import ErrorCode

from proxhist_adapters.hosts.address import Address
from proxhist_adapters.hosts.columns import (
    WHOLE_ROW,
    Columns,
    from_documents,
    ordinal,
    record_column,
    to_documents,
    vector_column,
)
from proxhist_adapters.hosts.conditions import Between, Joined, Keys, Predicate, Terms, balanced
from proxhist_adapters.hosts.failures import REPORTING
from proxhist_adapters.hosts.table import MARK, PAGE, Database, FolderClients, Table
from proxhist_plugin import CollectionError, MissingExtraError, UsageError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = "LOCK"

_LONGEST_TEXT = 65_535
_WIDEST_SEARCH = 32_768
_FEWEST_UNDER_FILTER = 400  # results
_LONGEST_THROTTLE = 120  # seconds that a write waits for a service's rate limit
# pymilvus pages by pasting the last key into a filter as it is, so keys must need no escapes. And a
# server's parser keeps only 16 bits of a Han character, such as U+20BB7.
_UNSAFE = re.compile(r'[%"\\\U00010000-\U0010FFFF]')
_BRIEF: dict[str, Any] = {"retry_times": 5}  # by default, a dead server is tried for four minutes
_READ: dict[str, Any] = {"consistency_level": "Strong", **_BRIEF}  # to read our own writes

# pymilvus prints pages of tracebacks for a failure that it also raises, and a warning for each scan
# of Milvus Lite. Its own handler is muted during our calls; the application's handlers are not.
for _handler in logging.getLogger("pymilvus").handlers:
    if _handler.name == "pymilvus_console":
        _handler.addFilter(lambda _: not REPORTING.get())
logging.getLogger("milvus_lite.server_manager").addFilter(lambda _: not REPORTING.get())


def _start(folder: Path) -> tuple[MilvusClient, Callable[[], None]]:
    """Milvus Lite serves a folder from a thread, on 127.0.0.1, and pymilvus never stops it."""
    try:
        from milvus_lite import DataDirLockedError, MilvusLite
        from milvus_lite import server_manager_instance as servers
    except ImportError as error:
        raise MissingExtraError("Milvus Lite", "milvus") from error
    path, in_use = os.fspath(folder), False
    try:
        MilvusLite(path).close()
    except DataDirLockedError:  # by another process, or by a server that the caller has started
        in_use = True
    uri = servers.start_and_get_uri(path)
    if uri is None:
        cause = "is open in another process" if in_use else "could not be opened"
        raise CollectionError(f"the Milvus Lite folder {folder} {cause}")
    client = MilvusClient(uri, dedicated=True)

    def stop() -> None:
        client.close()
        if not in_use:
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
        for column in (*WHOLE_ROW[1:], "terms", "numbers", *map(record_column, spaces)):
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
        # A read-only role may ask whether a collection is loaded, but may not load it.
        if self.client.get_load_state(name, **_BRIEF)["state"] != LoadState.Loaded:
            self.client.load_collection(name, **_BRIEF)
        return MilvusTable(self.client, name)

    def drop(self, name: str) -> None:
        self.client.drop_collection(name, **_BRIEF)


class MilvusTable(Table):
    most_results = 16_384

    def __init__(self, client: MilvusClient, name: str) -> None:
        self._client = client
        self.name = name

    def write(self, columns: Columns) -> None:
        _throttled(self._client.upsert, self.name, entities(columns))

    def patch(self, columns: Columns) -> None:
        _throttled(self._client.upsert, self.name, entities(columns), partial_update=True)

    def remove(self, keys: list[str]) -> None:
        _throttled(self._client.delete, self.name, filter=_among(keys))

    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        found = self._client.query(self.name, _among(keys), list(names), **_READ)
        return _columns(found, names)

    def count(self, where: Predicate | None) -> int:
        found = self._client.query(self.name, _expression(where), ["count(*)"], **_READ)
        return found[0]["count(*)"]

    def pages(self, where: Predicate | None, names: Sequence[str]) -> Iterator[Columns]:
        options = {"filter": _expression(where), "output_fields": list(names), **_READ}
        size = min(PAGE, self.most_results)
        try:
            with closing(self._client.query_iterator(self.name, size, **options)) as pages:
                while page := pages.next():
                    yield _columns(page, names)
        except MilvusException as error:
            self._learn_cap(error, size)  # which refuses the first page, or none
            yield from self.pages(where, names)

    def nearest(
        self, space: str, vector: Floats, size: int, where: Predicate | None, names: Sequence[str]
    ) -> Columns:
        # Milvus Lite's walk through the graph ignores a filter, so under a rare one it meets few
        # matching rows, and not the nearest. Asking for many shows that, by a short result.
        limit = min(max(size, _FEWEST_UNDER_FILTER) if where else size, self.most_results)
        for breadth in (max(limit, 100), _WIDEST_SEARCH):
            try:
                [hits] = self._client.search(
                    self.name,
                    [vector],
                    _expression(where),
                    limit,
                    list(names),
                    {"metric_type": "IP", "params": {"ef": breadth}},
                    anns_field=vector_column(space),
                    **_READ,
                )
            except MilvusException as error:
                self._learn_cap(error, limit)
                return self.nearest(space, vector, size, where, names)
            if len(hits) == limit or not where:
                break
        return _columns((hit["entity"] | {"id": hit["id"]} for hit in hits[:size]), names)

    def _learn_cap(self, error: MilvusException, asked: int) -> None:
        """A service tells its cap on results only by refusing more. Any other error is raised."""
        cap = re.search(rf"should be in range \[1, (\d+)\], but got {asked}\b", error.message)
        if not cap:
            raise error
        self.most_results = int(cap[1])


def _throttled(write: Callable[..., object], *arguments: Any, **options: Any) -> None:
    """pymilvus pauses between its tries, but gives up on a rate limit as soon as on an outage."""
    deadline = time.monotonic() + _LONGEST_THROTTLE
    while True:
        try:
            write(*arguments, **options, **_BRIEF)
            return
        except MilvusException as error:
            if error.code != ErrorCode.RATE_LIMIT or time.monotonic() > deadline:
                raise


def entities(columns: Columns) -> list[dict[str, Any]]:
    columns = columns | {"id": [_safe(key) for key in columns["id"]]}
    if "terms" in columns:
        columns["terms"] = [" ".join(terms) for terms in columns["terms"]]
    if "numbers" in columns:
        columns["numbers"] = [
            " ".join(f"{token}:{_unsigned(n):064b}" for token, n in numbers.items())
            for numbers in columns["numbers"]
        ]
    rows = to_documents(columns)
    for row in rows:
        if max(len(value) for value in row.values() if isinstance(value, str)) > _LONGEST_TEXT:
            raise UsageError(
                f"{row['id']!r} is too large for Milvus, which takes {_LONGEST_TEXT:,} characters "
                "in a field: about 3,800 keys and values in a row's metadata, or 790 numbers"
            )
    return rows


def _columns(found: Iterable[Any], names: Sequence[str]) -> Columns:
    columns = from_documents(found, names)
    return columns | {"id": [unquote(key) for key in columns["id"]]}


def _safe(key: str) -> str:
    return _UNSAFE.sub(lambda found: quote(found[0]), key)


def _among(keys: list[str]) -> str:
    return f"id in {json.dumps([_safe(key) for key in keys], ensure_ascii=False)}"


def _expression(where: Predicate | None) -> str:
    match where:
        case None:
            return ""
        case Joined(operator, parts):
            return balanced(operator, [_expression(part) for part in parts])
        case Terms(tokens):
            test = balanced("or", [f'terms like "%{token}%"' for token in tokens])
        case Keys(keys):
            test = _among(keys)
        case Between(token, low, high):
            prefixes = binary_prefixes(_unsigned(low), _unsigned(high))
            test = balanced("or", [f'numbers like "%{token}:{bits}%"' for bits in prefixes])
    return f"(not ({test}))" if where.negated else test


def _unsigned(number: int) -> int:
    """The open end of a range goes to the very end, where few prefixes cover it."""
    if abs(number) == ordinal(math.inf):
        return 0 if number < 0 else 2**64 - 1
    return number + 2**63


def binary_prefixes(low: int, high: int) -> Iterator[str]:
    """A 64-bit number starts with one of these just if it lies from `low` to `high`."""
    while low <= high:
        free = min((low & -low or 2**63).bit_length(), (high - low + 1).bit_length()) - 1
        yield f"{low:064b}"[: 64 - free]
        low += 1 << free
