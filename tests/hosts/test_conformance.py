import pytest

from proxhist_index.conformance import StoreConformance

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


def index_early(request, host, monkeypatch):
    if module := {"lancedb": "lancedb", "pgbouncer": "pgvector"}.get(host):
        monkeypatch.setattr(f"proxhist_adapters.hosts.{module}.INDEX_FROM", 300)
    elif host == "qdrant-server":
        request.getfixturevalue("qdrant_server").builds_graphs = True
