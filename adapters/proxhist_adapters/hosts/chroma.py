"""Chroma: `chroma://host:8000?token=KEY`, `chroma+https://host`, or `chroma:///folder`.

A Chroma collection has one vector a row, and a query reads all of a row's metadata or none. So each
space is a collection of its own, with vectors and records alone. The main collection holds the rest
and is changed last: what it shows as done is done in all of them.
"""

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import chromadb
import filelock
import numpy as np
from chromadb.config import Settings
from chromadb.errors import ChromaError, InternalError, NotFoundError

from proxhist_adapters.hosts.address import Address
from proxhist_adapters.hosts.columns import (
    UNUSED,
    Columns,
    from_documents,
    record_column,
    to_documents,
    vector_column,
    without_zeros,
)
from proxhist_adapters.hosts.conditions import Between, Joined, Keys, Predicate, Terms
from proxhist_adapters.hosts.table import MARK, PAGE, Database, FolderClients, Table
from proxhist_plugin import CollectionError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = "chroma.sqlite3"

# In a row's URI, the descriptor and the embedding stay out of what reads its metadata, and out of
# the full-text index, which makes documents six times slower to load.
_DATA_URI = "data:;base64,"
_IN_URI = ("descriptor", "embedding")
_INDEX: Any = {"hnsw": {"space": "ip"}}
_CHEAPEST_INDEX: Any = {"hnsw": {"max_neighbors": 2, "ef_construction": 2}}  # never searched
_IDS_A_PAGE = 30_000  # SQLite takes 32,766 variables
_WIDEST_OR = 64  # and expressions 1,000 deep
_WIDENING = 4  # under a filter, so many times the wanted rows are tried first


def _lock(folder: Path) -> tuple[None, Callable[[], None]]:
    """Chroma lets a second process write to a folder, and then never finds that one's rows."""
    lock = filelock.FileLock(folder / "proxhist.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise CollectionError(
            f"the Chroma folder {folder} is open in another process: wait for that one, or share "
            'the folder through "chroma run"'
        ) from None
    return None, lock.release


_LOCKED_FOLDERS = FolderClients(_lock)


def connect(address: Address) -> Database:
    client: Any
    if folder := address.folder:
        with ExitStack() as stack:
            _LOCKED_FOLDERS.acquire(folder)
            stack.callback(_LOCKED_FOLDERS.release, folder)
            # Default settings, or Chroma refuses a folder that the caller has open too. It has
            # sent no telemetry since the release that the extra asks for.
            client = chromadb.PersistentClient(folder)
            stack.callback(client.close)
            return Chroma(client, stack.pop_all().close)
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
    settings = client.get_settings()
    if not settings.is_persistent or settings.chroma_server_host:
        return Chroma(client)
    folder = Path(settings.persist_directory).resolve()
    _LOCKED_FOLDERS.acquire(folder)
    return Chroma(client, lambda: _LOCKED_FOLDERS.release(folder))


class Chroma(Database):
    plain_name = re.compile(r"[A-Za-z0-9][\w-]{1,98}[A-Za-z0-9]", re.ASCII)

    def mark(self, name: str) -> str | None:
        try:
            return str((self._get(name).metadata or {}).get(MARK, ""))
        except NotFoundError:
            return None

    def create(self, name: str, mark: str, spaces: Mapping[str, Space]) -> None:
        with _refusing_quotas():
            self.client.create_collection(
                name, configuration=_CHEAPEST_INDEX, metadata={MARK: mark}, embedding_function=None
            )

    def open(self, name: str, spaces: Mapping[str, Space]) -> Table:
        main = self._get(name)
        with _refusing_quotas():
            main.get(["any"], limit=_IDS_A_PAGE, include=[])
        collections = {
            space: self.client.get_or_create_collection(
                _side_prefix(main) + space, configuration=_INDEX, embedding_function=None
            )
            for space in spaces
            if space != UNUSED
        }
        return ChromaTable(main, collections, self.client.get_max_batch_size())

    def drop(self, name: str) -> None:
        prefix = _side_prefix(self._get(name))
        for collection in self.client.list_collections():
            if collection.name.startswith(prefix):
                self.client.delete_collection(collection.name)
        self.client.delete_collection(name)

    def _get(self, name: str) -> Any:
        return self.client.get_collection(name, embedding_function=None)  # or it fetches a model


@contextmanager
def _refusing_quotas() -> Iterator[None]:
    """No paging would help under Chroma Cloud's quotas: a descriptor is longer than any value."""
    try:
        yield
    except ChromaError as error:
        if "Quota exceeded" not in str(error):
            raise
        raise CollectionError(
            "this Chroma service has quotas below what proxhist needs, so use a server of your own "
            f"or another host: {error}"
        ) from None


class ChromaTable(Table):
    batch_bytes = 22 << 20  # a request stops at 40 MB
    keeps_records_apart = True

    def __init__(self, main: Any, spaces: dict[str, Any], largest_batch: int) -> None:
        self._main = main
        self.spaces = spaces
        self.batch_rows = min(largest_batch, 4096)

    def write(self, columns: Columns) -> None:
        for collection, given in self.arguments(columns):
            if collection is self._main:
                given["metadatas"] = self._replacing(columns, given["metadatas"])
            collection.upsert(**given)

    def patch(self, columns: Columns) -> None:
        self._main.update(columns["id"], metadatas=self._replacing(columns, _metadatas(columns)))

    def remove(self, keys: list[str]) -> None:
        for collection in (*self.spaces.values(), self._main):
            collection.delete(keys)

    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        if list(names) == ["id"]:
            return {"id": self._main.get(keys, include=[])["ids"]}
        return self._completed({key: {"id": key} for key in keys}, names)

    def count(self, where: Predicate | None) -> int:
        return len(self._matching(where)) if where else self._main.count()

    def pages(self, where: Predicate | None, names: Sequence[str]) -> Iterator[Columns]:
        """Chroma pages by offset, which skips rows when others are removed; so ids come first."""
        keys = self._matching(where)
        return (self.lookup(keys[n : n + PAGE], names) for n in range(0, len(keys), PAGE))

    def nearest(
        self, space: str, vector: Floats, size: int, where: Predicate | None, names: Sequence[str]
    ) -> Columns:
        collection, size = self.spaces[space], min(size, _IDS_A_PAGE)
        if where:
            keys = self._nearest_matching(collection, vector, size, where)
            return self._completed({key: {"id": key} for key in keys}, names)
        found = collection.query([vector], n_results=size, include=["metadatas"])
        pairs = zip(found["ids"][0], found["metadatas"][0], strict=True)
        # A row that is removed during a query comes back without its metadata.
        rows = {key: row | {"id": key} for key, row in pairs if row}
        return self._completed(rows, names, known=record_column(space))

    def arguments(self, columns: Columns) -> list[tuple[Any, dict[str, Any]]]:
        """Each collection, and what its `add` or `upsert` takes for these rows."""
        keys, given = columns["id"], []
        for space, collection in self.spaces.items():
            records = to_documents({record_column(space): columns[record_column(space)]})
            vectors = columns[vector_column(space)]
            given.append((collection, {"ids": keys, "embeddings": vectors, "metadatas": records}))
        heavy = to_documents({name: columns[name] for name in _IN_URI if name in columns})
        main = {
            "ids": keys,
            "embeddings": without_zeros(np.zeros((len(keys), 2), np.float32), keys),
            "metadatas": _metadatas(columns),
            "uris": [_DATA_URI + "#".join(row.values()) for row in heavy],
        }
        return [*given, (self._main, main)]

    def _nearest_matching(
        self, collection: Any, vector: Floats, size: int, where: Predicate
    ) -> list[str]:
        """Only the main collection can filter: the nearest rows if enough match, or else all."""
        reach = min(_WIDENING * size, _IDS_A_PAGE // 2)
        near = collection.query([vector], n_results=reach, include=[])["ids"][0]
        kept = set(self._main.get(near, _where(where), include=[])["ids"] if near else ())
        if len(kept) >= size:
            return [key for key in near if key in kept][:size]
        keys, best = self._matching(where), []
        for start in range(0, len(keys), _IDS_A_PAGE):
            best += _nearest_among(collection, vector, size, keys[start : start + _IDS_A_PAGE])
        return [key for _, key in sorted(best)[:size]]

    def _matching(self, where: Predicate | None) -> list[str]:
        keys: list[str] = []
        test = _where(where) if where else None
        while True:
            page = self._main.get(where=test, limit=_IDS_A_PAGE, offset=len(keys), include=[])
            keys += page["ids"]
            if len(page["ids"]) < _IDS_A_PAGE:
                return list(dict.fromkeys(keys))

    def _completed(self, rows: dict[str, Any], names: Sequence[str], known: str = "") -> Columns:
        """Add the named columns from the collections that hold them. Half a row is left out."""
        wanted = set(names) - {"id", known}
        records = {record_column(space): holder for space, holder in self.spaces.items()}
        sources = [(records[name], "metadatas") for name in wanted & records.keys()]
        if wanted - records.keys() - {*_IN_URI}:
            sources.append((self._main, "metadatas"))
        if wanted & {*_IN_URI}:
            sources.append((self._main, "uris"))
        for collection, part in sources:
            if rows:
                found = collection.get(list(rows), include=[part])
                cells = map(_from_uri, found[part]) if part == "uris" else found[part]
                more = dict(zip(found["ids"], cells, strict=True))
                rows = {key: row | more[key] for key, row in rows.items() if more.get(key)}
        return from_documents(rows.values(), names)

    def _replacing(self, columns: Columns, rows: list[Any]) -> list[Any]:
        """Chroma merges new metadata into old, so numbers that are gone must be set to None."""
        if "numbers" not in columns:
            return rows
        old = self._main.get(columns["id"], include=["metadatas"])
        gone = {
            key: {name: None for name in metadata or () if name.startswith("number_")}
            for key, metadata in zip(old["ids"], old["metadatas"], strict=True)
        }
        return [gone.get(key, {}) | row for key, row in zip(columns["id"], rows, strict=True)]


def _nearest_among(collection: Any, vector: Floats, size: int, keys: list[str]) -> list[Any]:
    """Distances and keys. A key that a removal has just taken from this space fails the query."""
    while keys:
        try:
            found = collection.query([vector], ids=keys, n_results=size, include=["distances"])
            return list(zip(found["distances"][0], found["ids"][0], strict=True))
        except InternalError:
            present = collection.get(keys, include=[])["ids"]
            if len(present) == len(keys):
                raise
            keys = present
    return []


def _metadatas(columns: Columns) -> list[dict[str, Any]]:
    """The main collection's metadata. It repeats the key, since a filter cannot test an id."""
    kept = ("id", "escaped_id", "metadata", "facts", "file")
    rows = to_documents({name: columns[name] for name in kept if name in columns})
    if "numbers" in columns:
        for row, terms, numbers in zip(rows, columns["terms"], columns["numbers"], strict=True):
            # Nor can it test that a number is absent, so the numbers' names count as terms.
            row["terms"] = [*terms, *numbers] or None  # an empty list is refused
            row |= {f"number_{token}": number for token, number in numbers.items()}
    return rows


def _from_uri(uri: str | None) -> dict[str, str]:
    descriptor, _, embedding = (uri or "").removeprefix(_DATA_URI).partition("#")
    return {"descriptor": descriptor, "embedding": embedding}


def _side_prefix(main: Any) -> str:
    """With the main collection's id in it, a name is neither a stranger's nor a leftover."""
    return f"{main.name}__{main.id.hex[:12]}_"


def _where(where: Predicate) -> dict[str, Any]:
    match where:
        case Joined(operator, parts):
            return _join(f"${operator}", [_where(part) for part in parts])
        case Terms(tokens, negated=False):
            return _join("$or", [{"terms": {"$contains": token}} for token in tokens])
        case Terms(tokens):
            return _join("$and", [{"terms": {"$not_contains": token}} for token in tokens])
        case Keys(keys, negated):
            return {"id": {"$nin" if negated else "$in": keys}}
        case Between(token, low, high, negated):
            name = f"number_{token}"
            if not negated:
                return {"$and": [{name: {"$gte": low}}, {name: {"$lte": high}}]}
            absent = {"terms": {"$not_contains": token}}
            return {"$or": [absent, {name: {"$lt": low}}, {name: {"$gt": high}}]}


def _join(operator: str, tests: list[dict[str, Any]]) -> dict[str, Any]:
    if len(tests) > _WIDEST_OR:
        starts = range(0, len(tests), _WIDEST_OR)
        return _join(operator, [_join(operator, tests[n : n + _WIDEST_OR]) for n in starts])
    return tests[0] if len(tests) == 1 else {operator: tests}
