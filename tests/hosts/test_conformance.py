import dataclasses

import numpy as np
import pytest

from hosts.stores import attached
from proxhist_index.conformance import StoreConformance
from proxhist_index.conformance.kit import make_rows, make_schema, put

# Through PgBouncer, the suite also covers all that a direct connection to PostgreSQL does.
HOSTS = ["lancedb", "pgbouncer", "qdrant", "qdrant-server", "chroma", "milvus"]


class TestStores(StoreConformance):
    @pytest.fixture(params=["embedded", *HOSTS])
    def db(self, request, host_url, name, tmp_path, monkeypatch):
        if request.param == "embedded":
            return tmp_path / "db"
        url = host_url(request.param)
        if "shortlist" in request.node.name:
            index_early(request, request.param, monkeypatch)
        return f"{url}?collection={name}"


@pytest.mark.parametrize("host", ["lancedb", "pgbouncer", "chroma"])
def test_an_index_of_rows_without_an_embedding_finds_those_that_get_one(
    request, host, host_url, name, monkeypatch
):
    url, schema, rows = host_url(host), make_schema(embedding=True), make_rows(2000)
    index_early(request, host, monkeypatch)
    later = [dataclasses.replace(row, embedding=bytes([n] * 8)) for n, row in enumerate(rows[::50])]
    vectors = schema.derive(later).spaces["embedding"].vectors
    with attached(url, name, schema=schema) as store:
        put(store, rows, schema)
        put(store, later, schema)
        for query in vectors[:5]:
            found = store.shortlist("embedding", query, 10).fetch(range(10))
            nearest = {later[n].id for n in np.argsort(-vectors @ query)[:10]}
            assert len({row.id for row in found} & nearest) >= 9


def index_early(request, host, monkeypatch):
    if module := {"lancedb": "lancedb", "pgbouncer": "pgvector"}.get(host):
        monkeypatch.setattr(f"proxhist_adapters.hosts.{module}.INDEX_FROM", 300)
    elif host == "qdrant-server":
        request.getfixturevalue("qdrant_server").builds_graphs = True
