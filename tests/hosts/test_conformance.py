import pytest

from proxhist_index.conformance import StoreConformance


class TestStores(StoreConformance):
    @pytest.fixture(params=["embedded", "lancedb", "pgvector", "qdrant", "chroma", "milvus"])
    def db(self, request, host_url, name, tmp_path):
        if request.param == "embedded":
            return tmp_path / "db"
        return f"{host_url(request.param)}?collection={name}"
