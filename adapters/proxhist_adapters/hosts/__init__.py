"""Stores on the vector databases that people already run.

Every start-up loads this module, so it imports no host's library, and no store, until `open`.
"""

from dataclasses import dataclass
from typing import Any

from proxhist_plugin import hookimpl
from proxhist_plugin.store import Store


@dataclass(frozen=True)
class Host:
    """One kind of database. `name` is also that of its extra and of its module here."""

    name: str
    title: str
    schemes: tuple[str, ...]
    client: tuple[str, str]  # the package and the base class of a client that a user has

    def accepts(self, target: object) -> bool:
        if isinstance(target, str):
            scheme, separator, _ = target.partition("://")
            return bool(separator) and scheme.lower().partition("+")[0] in self.schemes
        classes = type(target).__mro__
        return self.client in [(c.__module__.partition(".")[0], c.__name__) for c in classes]

    def open(self, target: Any, *, collection: str | None, create: bool, read_only: bool) -> Store:
        from proxhist_adapters.hosts.opening import open_store

        return open_store(self, target, collection, create=create, read_only=read_only)


@hookimpl
def proxhist_stores() -> list[Host]:
    return [
        Host("lancedb", "LanceDB", ("lancedb",), ("lancedb", "DBConnection")),
        Host("pgvector", "PostgreSQL", ("postgresql", "postgres"), ("psycopg", "Connection")),
        Host("qdrant", "Qdrant", ("qdrant",), ("qdrant_client", "QdrantClient")),
        Host("chroma", "Chroma", ("chroma",), ("chromadb", "ClientAPI")),
        Host("milvus", "Milvus", ("milvus",), ("pymilvus", "MilvusClient")),
    ]
