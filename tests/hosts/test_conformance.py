import pytest

from proxhist_index.conformance import StoreConformance


class TestStores(StoreConformance):
    @pytest.fixture(params=["embedded", "lancedb", "pgvector", "qdrant", "chroma", "milvus"])
    def db(self, request, host_url, name, tmp_path, monkeypatch):
        if request.param == "embedded":
            return tmp_path / "db"
        url = host_url(request.param)
        if request.param in ("lancedb", "pgvector") and "shortlist" in request.node.name:
            monkeypatch.setattr(f"proxhist_adapters.hosts.{request.param}.INDEX_FROM", 300)
        return f"{url}?collection={name}"
