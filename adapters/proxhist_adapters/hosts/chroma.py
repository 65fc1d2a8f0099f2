"""Chroma: `chroma://host:8000?token=KEY`, `chroma+https://host`, or `chroma:///folder`.

A Chroma collection has one vector a row, so each further space is a collection of its own. The
first holds the descriptors and is changed last: what it shows as done is done in all of them.
"""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import chromadb
from chromadb.config import Settings
from chromadb.errors import NotFoundError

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
from proxhist_adapters.hosts.table import MARK, PAGE, Database, Table
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = "chroma.sqlite3"

# As a row's URI the descriptor stays out of query results, which hold all metadata or none, and
# out of the full-text index, which makes documents six times slower to load.
_DATA_URI = "data:;base64,"
_INDEX: Any = {"hnsw": {"space": "ip"}}
_IDS_A_PAGE = 30_000  # SQLite takes 32,766 variables
_WIDEST_OR = 64  # and expressions 1,000 deep


def connect(address: Address) -> Database:
    client: Any
    if address.folder:
        # Default settings, or Chroma refuses a folder that the caller has open too. It has sent
        # no telemetry since the release that the extra asks for.
        client = chromadb.PersistentClient(address.folder)
        return Chroma(client, client.close)
    options = dict(address.only_options("token", "tenant", "database"))
    headers = {}
    if token := options.pop("token", None):
        headers = {"Authorization": f"Bearer {token}", "X-Chroma-Token": token}
    elif address.password:
        login = base64.b64encode(f"{address.user}:{address.password}".encode()).decode()
        headers = {"Authorization": f"Basic {login}"}
    endpoint = address.endpoint(443 if address.transport == "https" else 8000)
    client = chromadb.HttpClient(
        endpoint + address.path.rstrip("/"),
        urlsplit(endpoint).port or 0,
        address.transport == "https",
        headers,
        Settings(anonymized_telemetry=False),
        **options,
    )
    return Chroma(client, client.close)


def adopt(client: Any) -> Database:
    return Chroma(client)


class Chroma(Database):
    plain_name = re.compile(r"[A-Za-z0-9][\w-]{1,98}[A-Za-z0-9]", re.ASCII)

    def mark(self, name: str) -> str | None:
        try:
            return str((self._get(name).metadata or {}).get(MARK, ""))
        except NotFoundError:
            return None

    def create(self, name: str, mark: str, spaces: Mapping[str, Space]) -> None:
        metadata = {MARK: mark, "first_space": next(iter(spaces))}
        self.client.create_collection(
            name, configuration=_INDEX, metadata=metadata, embedding_function=None
        )

    def open(self, name: str, spaces: Mapping[str, Space]) -> Table:
        main = self._get(name)
        first = main.metadata["first_space"]
        others = {
            space: self.client.get_or_create_collection(
                _side_prefix(main) + space, configuration=_INDEX, embedding_function=None
            )
            for space in spaces
            if space != first
        }
        return ChromaTable(others | {first: main})

    def drop(self, name: str) -> None:
        prefix = _side_prefix(self._get(name))
        for collection in self.client.list_collections():
            if collection.name.startswith(prefix):
                self.client.delete_collection(collection.name)
        self.client.delete_collection(name)

    def _get(self, name: str) -> Any:
        return self.client.get_collection(name, embedding_function=None)  # or it fetches a model


class ChromaTable(Table):
    batch_bytes = 22 << 20  # a request stops at 40 MB
    batch_rows = 4096  # and at 5,461 rows

    def __init__(self, collections: dict[str, Any]) -> None:
        self.collections = collections  # by space; the main one is last
        self._main = list(collections.values())[-1]

    def write(self, columns: Columns) -> None:
        for collection, given in self.arguments(columns):
            rows = self._replacing(collection, columns, given["metadatas"])
            collection.upsert(**given | {"metadatas": rows})

    def patch(self, columns: Columns) -> None:
        for space, collection in self.collections.items():
            rows = self._replacing(collection, columns, _metadatas(columns, space))
            collection.update(columns["id"], metadatas=rows)

    def remove(self, keys: list[str]) -> None:
        for collection in self.collections.values():
            collection.delete(keys)

    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        collection = self._holder(names)
        if list(names) == ["id"]:
            return {"id": collection.get(keys, include=[])["ids"]}
        found = collection.get(keys, include=["metadatas"])
        rows = dict(zip(found["ids"], found["metadatas"], strict=True))
        if "descriptor" in names and rows:
            found = self._main.get(list(rows), include=["uris"])
            rows = {
                key: rows[key] | {"descriptor": uri.removeprefix(_DATA_URI)}
                for key, uri in zip(found["ids"], found["uris"], strict=True)
            }
        return _columns(list(rows), list(rows.values()), names)

    def count(self, where: Conditions) -> int:
        return len(_matching(self._main, where)) if where else self._main.count()

    def pages(self, where: Conditions, names: Sequence[str]) -> Iterator[Columns]:
        """Chroma pages by offset, which skips rows when others are removed; so ids come first."""
        keys = _matching(self._main, where)
        return (self.lookup(keys[n : n + PAGE], names) for n in range(0, len(keys), PAGE))

    def nearest(
        self, space: str, vector: Floats, size: int, where: Conditions, names: Sequence[str]
    ) -> Columns:
        found = self.collections[space].query(
            [vector], n_results=min(size, _IDS_A_PAGE), where=_where(where), include=["metadatas"]
        )
        return _columns(found["ids"][0], found["metadatas"][0], names)

    def arguments(self, columns: Columns) -> list[tuple[Any, dict[str, Any]]]:
        """Each collection, and what its `add` or `upsert` takes for these rows."""
        uris = [_DATA_URI + base64.b64encode(data).decode() for data in columns["descriptor"]]
        return [
            (
                collection,
                {
                    "ids": columns["id"],
                    "embeddings": columns[vector_column(space)],
                    "metadatas": _metadatas(columns, space),
                    "uris": uris if collection is self._main else None,
                },
            )
            for space, collection in self.collections.items()
        ]

    def _holder(self, names: Sequence[str]) -> Any:
        holders = (c for space, c in self.collections.items() if record_column(space) in names)
        return next(holders, self._main)

    def _replacing(self, collection: Any, columns: Columns, rows: list[Any]) -> list[Any]:
        """Chroma merges new metadata into old, so numbers that are gone must be set to None."""
        if "numbers" not in columns:
            return rows
        old = collection.get(columns["id"], include=["metadatas"])
        gone = {
            key: {name: None for name in metadata or () if name.startswith("number_")}
            for key, metadata in zip(old["ids"], old["metadatas"], strict=True)
        }
        return [gone.get(key, {}) | row for key, row in zip(columns["id"], rows, strict=True)]


def _metadatas(columns: Columns, space: str) -> list[dict[str, Any]]:
    """What the collection of one space keeps of these columns."""
    kept = ("escaped_id", "metadata", "file", record_column(space))
    rows = to_documents({name: columns[name] for name in kept if name in columns})
    if "terms" in columns:
        for row, terms, numbers in zip(rows, columns["terms"], columns["numbers"], strict=True):
            row["terms"] = terms or None  # an empty list is refused
            row |= {f"number_{key}": ordinal(value) for key, value in numbers.items()}
    return rows


def _side_prefix(main: Any) -> str:
    """With the main collection's id in it, a name is neither a stranger's nor a leftover."""
    return f"{main.name}__{main.id.hex[:12]}_"


def _columns(keys: list[str], rows: list[Any], names: Sequence[str]) -> Columns:
    """A row that is removed during a query comes back without its metadata."""
    whole = (row | {"id": key} for key, row in zip(keys, rows, strict=True) if row)
    return from_documents(whole, names)


def _matching(collection: Any, where: Conditions) -> list[str]:
    keys: list[str] = []
    while True:
        page = collection.get(where=_where(where), limit=_IDS_A_PAGE, offset=len(keys), include=[])
        keys += page["ids"]
        if len(page["ids"]) < _IDS_A_PAGE:
            return list(dict.fromkeys(keys))


def _where(where: Conditions) -> dict[str, Any] | None:
    tests = [_join("$or", [{"terms": {"$contains": t}} for t in terms]) for terms in where.any_of]
    for key, low, high in where.ranges:
        tests.append({f"number_{key}": {"$gte": ordinal(low)}})
        tests.append({f"number_{key}": {"$lte": ordinal(high)}})
    return _join("$and", tests) if tests else None


def _join(operator: str, tests: list[dict[str, Any]]) -> dict[str, Any]:
    if len(tests) > _WIDEST_OR:
        starts = range(0, len(tests), _WIDEST_OR)
        return _join(operator, [_join(operator, tests[n : n + _WIDEST_OR]) for n in starts])
    return tests[0] if len(tests) == 1 else {operator: tests}
