"""The hosts whose indexes we have to build get them without being asked."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxhist_index.conformance.kit import SCHEMA, make_rows, put, unpacked
from proxhist_plugin.filters import parse_filter
from proxhist_plugin.registry import find_store
from proxhist_plugin.store import Batch, Row

QUERY = np.ones(12, np.float32)


def attached(url):
    store = find_store(url).open(url, collection=None, create=True, read_only=False)
    store.attach(SCHEMA)
    return store


@pytest.fixture
def postgres(host_url, name, monkeypatch):
    """A collection's URL, and a function that gives the scans of each of its HNSW indexes."""
    url = host_url("pgvector")
    import psycopg

    def scans():
        query = "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname LIKE %s ORDER BY 1"
        return [count for (count,) in connection.execute(query, [f"{name}%vector_idx"])]

    monkeypatch.setattr("proxhist_adapters.hosts.pgvector.INDEX_FROM", 300)
    with psycopg.connect(url, autocommit=True) as connection:
        yield f"{url}?collection={name}", scans


def test_postgresql_searches_through_hnsw_past_its_limits(postgres):
    url, scans = postgres
    store, rows = attached(url + "&options=-chnsw.max_scan_tuples%3D1500"), make_rows(3000)
    put(store, rows[:299])
    assert scans() == []
    put(store, rows[299:])
    assert len(store.shortlist("summary", QUERY, 1200).records["summary"]) == 1200  # past ef_search
    rare = store.shortlist("summary", QUERY, 100, parse_filter({"n": {"lt": 50}}))
    assert [row.id for row, _ in unpacked([rare])] == [row.id for row in rows[:50]]
    with store.database.client.cursor() as cursor:
        cursor.execute("SELECT pg_stat_force_next_flush()")
    store.count()
    assert scans()[-1] >= 2
    store.close()


def test_an_interrupted_load_gets_its_index_from_the_next_run(postgres):
    url, scans = postgres
    store, rows = attached(url), make_rows(300)
    store.upsert(SCHEMA.derive(rows))
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        store.close()
    assert scans() == []
    attached(url).close()
    assert len(scans()) == 2


def test_an_index_is_built_where_shared_memory_is_short(postgres, host_url, name):
    """A trigger gives the error that a parallel build gets in a default Docker container."""
    import psycopg

    url, scans = postgres
    store = attached(f"{url}&application_name={name}")
    with psycopg.connect(host_url("pgvector"), autocommit=True) as connection:
        connection.execute(f"""
            CREATE FUNCTION {name}() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
                IF current_setting('application_name') = '{name}'
                    AND current_setting('max_parallel_maintenance_workers') <> '0'
                THEN RAISE disk_full; END IF;
            END $$;
            CREATE EVENT TRIGGER {name} ON ddl_command_start EXECUTE FUNCTION {name}()
        """)
        put(store, make_rows(300))
        connection.execute(f"DROP FUNCTION {name} CASCADE")
    assert len(scans()) == 2
    store.close()


def test_lancedb_trains_again_as_it_grows_and_merges_small_files(host_url, monkeypatch):
    url = host_url("lancedb")
    monkeypatch.setattr("proxhist_adapters.hosts.lancedb.INDEX_FROM", 300)
    store, rows = attached(url), make_rows(1400)
    for start in range(0, 1400, 35):
        put(store, rows[start : start + 35])
    table = store.database.client.open_table("proxhist")
    assert {index.name for index in table.list_indices()} == {
        *("id_idx", "terms_idx", "summary_vector_on_1260", "colors_vector_on_1260")
    }
    assert table.stats()["fragment_stats"]["num_fragments"] < 32
    assert "ANNSubIndex" in table.search(QUERY, "summary_vector").explain_plan()
    found = store.shortlist("summary", QUERY, 100, parse_filter({"rare": True}))
    assert [row.id for row, _ in unpacked([found])] == [row.id for row in rows[7::50]]


def test_lancedbs_index_keeps_rows_without_terms_under_a_negation(host_url, monkeypatch):
    monkeypatch.setattr("proxhist_adapters.hosts.lancedb.INDEX_FROM", 300)
    store, rows = attached(host_url("lancedb")), make_rows(300)
    put(store, rows)
    batch = SCHEMA.derive(rows)
    store.upsert(
        Batch(
            [Row(r.id, b"x", {"n": 1} if n < 5 else {}) for n, r in enumerate(rows)], batch.spaces
        )
    )
    store.rows.table.latest.optimize()
    assert store.count(parse_filter({"n": {"not": 1}})) == 295


@given(st.lists(st.integers(0, 2**64 - 1), min_size=3, max_size=3))
def test_milvus_prefixes_cover_a_range_and_nothing_else(numbers):
    milvus = pytest.importorskip(
        "proxhist_adapters.hosts.milvus", reason="needs the extra 'milvus'"
    )
    low, high, other = numbers
    prefixes = tuple(milvus.binary_prefixes(low, high))
    assert len(prefixes) <= 126
    for n in {low - 1, low, high, high + 1, other} - {-1, 2**64}:
        assert f"{n:064b}".startswith(prefixes) == (low <= n <= high)
