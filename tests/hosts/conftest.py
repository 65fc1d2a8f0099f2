"""Real hosts for the tests: folders under tmp_path, and the servers that .ci/servers starts."""

import os
import uuid

import pytest

LIBRARIES = {
    "lancedb": "lancedb",
    "pgvector": "psycopg",
    "qdrant": "qdrant_client",
    "chroma": "chromadb",
    "chroma-folder": "chromadb",
    "milvus": "pymilvus",
}
SERVERS = {"pgvector": "PROXHIST_TEST_POSTGRES", "chroma": "PROXHIST_TEST_CHROMA"}


@pytest.fixture
def host_url(tmp_path):
    """Gives a host's URL, without a collection, or skips the test."""

    def url(host):
        extra = host.removesuffix("-folder")
        pytest.importorskip(LIBRARIES[host], reason=f"needs the extra '{extra}'")
        if host not in SERVERS:
            return f"{extra}://{tmp_path}/db"
        if not os.environ.get(SERVERS[host]):
            pytest.skip(f'needs a server in {SERVERS[host]}: eval "$(.ci/servers start DIR)"')
        return os.environ[SERVERS[host]]

    return url


@pytest.fixture
def name():
    """A collection's name that no other test uses on a shared server."""
    return f"test_{uuid.uuid4().hex[:12]}"
