"""Each host on its own: its bulk load and its bare top-10 query, on the columns that we keep."""

import json
from unittest.mock import patch

import numpy as np

from proxhist_adapters.hosts.columns import Columns, vector_column


class Peer:
    """Works on the table of an open collection, through the host's own client."""

    def __init__(self, photos, url: str) -> None:
        self.database, self.table = photos.store.database, photos.store.rows.table
        self.spaces, self.name = photos.schema.spaces, getattr(self.table, "name", None)

    def encode(self, columns: Columns) -> object:
        """What the client takes."""
        raise NotImplementedError

    def load(self, encoded) -> None:
        raise NotImplementedError

    def query(self, space: str, vector) -> object:
        """The ids and metadata of the ten nearest rows, with the host's default settings."""
        raise NotImplementedError

    def index_evidence(self, search) -> str:
        """What shows that `search`, which is ours, goes through the approximate index."""
        raise NotImplementedError


class LancePeer(Peer):
    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self.native = self.table.latest

    def encode(self, columns):
        return self.table.arrow(columns)

    def load(self, encoded):
        from lancedb.index import BTree, LabelList

        from proxhist_adapters.hosts.lancedb import vector_index

        self.native.add(encoded)
        self.native.create_index("id", config=BTree())
        self.native.create_index("terms", config=LabelList())
        for space in self.spaces:
            self.native.create_index(vector_column(space), config=vector_index(len(encoded)))

    def builder(self, space, vector):
        query = self.native.search(vector, vector_column(space)).distance_type("dot")
        return query.select(["id", "metadata", "_distance"]).limit(10)

    def query(self, space, vector):
        return self.builder(space, vector).to_arrow()

    def index_evidence(self, search):
        plan = self.builder("summary", [1.0] * self.spaces["summary"].dimension).explain_plan()
        indexed = min(index.num_indexed_rows for index in self.native.list_indices())
        return f"ANNSubIndex in the plan: {'ANNSubIndex' in plan}; {indexed:,} rows indexed"


class PostgresPeer(Peer):
    """COPY, then CREATE INDEX, as pgvector advises."""

    def __init__(self, photos, url) -> None:
        import psycopg

        super().__init__(photos, url)
        self.connection = psycopg.connect(url, autocommit=True)

    def encode(self, columns):
        from proxhist_adapters.hosts.pgvector import COPY_TYPES
        from proxhist_adapters.hosts.postgres_connections import pack_vector

        cells = dict(columns)
        for name in map(vector_column, self.spaces):
            cells[name] = [pack_vector(vector) for vector in cells[name]]
        cells["numbers"] = [b"\1" + json.dumps(row).encode() for row in cells["numbers"]]
        types = [COPY_TYPES.get(name, "bytea") for name in cells]
        return list(cells), types, list(zip(*cells.values(), strict=True))

    def load(self, encoded):
        names, types, rows = encoded
        statement = f"COPY {self.name} ({', '.join(names)}) FROM STDIN (FORMAT binary)"
        with self.connection.cursor().copy(statement) as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)
        self.connection.execute("SET maintenance_work_mem = '1GB'")
        for column in map(vector_column, self.spaces):
            self.connection.execute(
                f"CREATE INDEX ON {self.name} USING hnsw ({column} vector_ip_ops)"
            )

    def query(self, space, vector):
        order = f"{vector_column(space)} <#> {json.dumps(vector.tolist())!r}"
        statement = f"SELECT id, metadata::text FROM {self.name} ORDER BY {order} LIMIT 10"
        return self.connection.execute(statement).fetchall()

    def index_evidence(self, search):
        def scans():
            with self.database.client.cursor() as ours:  # a backend reports its counts now and then
                ours.execute("SELECT pg_stat_force_next_flush()")
            query = """SELECT sum(idx_scan) FROM pg_stat_user_indexes
                WHERE relid = %s::regclass AND indexrelname LIKE '%%vector_idx'"""
            return self.connection.execute(query, [self.name]).fetchone()[0]

        before = scans()
        search()
        return f"HNSW scans in pg_stat_user_indexes, for one search: {scans() - before}"


class QdrantPeer(Peer):
    def encode(self, columns):
        from proxhist_adapters.hosts.qdrant import points

        return points(columns)

    def load(self, encoded):
        self.database.client.upsert(self.name, encoded)

    def query(self, space, vector):
        return self.database.client.query_points(
            self.name, vector, using=vector_column(space), limit=10, with_payload=["id", "metadata"]
        )

    def index_evidence(self, search):
        indexed = self.database.client.get_collection(self.name).indexed_vectors_count
        return f"{indexed:,} vectors indexed"


class ChromaPeer(Peer):
    def encode(self, columns):
        step = self.table.batch_rows
        starts = range(0, len(columns["id"]), step)
        batches = ({name: cells[n : n + step] for name, cells in columns.items()} for n in starts)
        return [call for batch in batches for call in self.table.arguments(batch)]

    def load(self, encoded):
        for collection, arguments in encoded:
            collection.add(**arguments)

    def query(self, space, vector):
        return self.table.spaces[space].query([vector], n_results=10, include=["metadatas"])

    def index_evidence(self, search):
        """Chroma shows no plan. But a scan would miss nothing, so misses prove the graph."""
        collection, missed = self.table.spaces["summary"], 0
        offsets = range(0, collection.count(), 10_000)
        pages = [collection.get(limit=10_000, offset=n, include=["embeddings"]) for n in offsets]
        ids = np.concatenate([page["ids"] for page in pages])
        vectors = np.concatenate([page["embeddings"] for page in pages])
        for query in np.random.default_rng(0).normal(size=(20, vectors.shape[1])):
            found = collection.query([query], n_results=100, include=[])["ids"][0]
            missed += len(set(ids[np.argsort(-vectors @ query)[:100]]) - set(found))
        return f"misses {missed} of the 2,000 rows that a scan gives for 20 random vectors"


class MilvusPeer(Peer):
    def encode(self, columns):
        from proxhist_adapters.hosts.milvus import entities

        return entities(columns)

    def load(self, encoded):
        for start in range(0, len(encoded), 5000):
            self.database.client.insert(self.name, encoded[start : start + 5000])

    def query(self, space, vector):
        return self.database.client.search(
            self.name,
            [vector],
            limit=10,
            output_fields=["id", "metadata"],
            search_params={"metric_type": "IP"},
            anns_field=vector_column(space),
        )

    def index_evidence(self, search):
        from milvus_lite.index.faiss_hnsw import FaissHnswIndex

        real = FaissHnswIndex.search
        with patch.object(FaissHnswIndex, "search", autospec=True, side_effect=real) as spy:
            search()
        rows = sum(call.args[0].num_vectors for call in spy.call_args_list)
        return f"one search went through {spy.call_count} HNSW segments of {rows:,} rows"


PEERS = {
    "lancedb": LancePeer,
    "postgresql": PostgresPeer,
    "qdrant": QdrantPeer,
    "chroma": ChromaPeer,
    "milvus": MilvusPeer,
}
