"""Real hosts for the tests: folders under tmp_path, and the servers that .ci/servers starts."""

import os
import sqlite3
import threading
import uuid

import pytest

LIBRARIES = {
    "lancedb": "lancedb",
    "pgvector": "psycopg",
    "pgbouncer": "psycopg",
    "qdrant": "qdrant_client",
    "qdrant-server": "qdrant_edge",
    "chroma": "chromadb",
    "chroma-folder": "chromadb",
    "milvus": "pymilvus",
}
SERVERS = {
    "pgvector": "PROXHIST_TEST_POSTGRES",
    "pgbouncer": "PROXHIST_TEST_PGBOUNCER",
    "chroma": "PROXHIST_TEST_CHROMA",
}


@pytest.fixture(autouse=True)
def _no_waiting_for_the_disk(monkeypatch):
    """Qdrant's local mode commits each point to SQLite by itself."""

    def connect(path, *arguments, **options):
        connection = real(path, *arguments, **options)
        if str(path).endswith("storage.sqlite"):
            connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        return connection

    real = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect)


@pytest.fixture
def qdrant_server(tmp_path_factory):
    pytest.importorskip("qdrant_edge")
    from hosts.qdrant_server import QdrantServer

    with QdrantServer(tmp_path_factory.mktemp("qdrant")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    for collection in server.collections.values():
        collection.shard.close()


@pytest.fixture
def host_url(request, tmp_path):
    """Gives a host's URL, without a collection, or skips the test."""

    def url(host):
        pytest.importorskip(LIBRARIES[host])
        if host == "qdrant-server":
            return request.getfixturevalue("qdrant_server").url
        if host not in SERVERS:
            return f"{host.removesuffix('-folder')}://{tmp_path}/db"
        if not os.environ.get(SERVERS[host]):
            pytest.skip(f'needs a server in {SERVERS[host]}: eval "$(.ci/servers start DIR)"')
        return os.environ[SERVERS[host]]

    return url


@pytest.fixture
def name():
    """A collection's name that no other test uses on a shared server."""
    return f"test_{uuid.uuid4().hex[:12]}"
