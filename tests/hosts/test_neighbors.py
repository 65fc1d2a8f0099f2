"""Living beside the user's own tables and clients."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest

from pictures import photo
from proxhist_adapters.hosts.address import parse_address
from proxhist_index import Collection
from proxhist_plugin import CollectionError, UsageError
from proxhist_plugin.color import ColorQuery


@pytest.fixture(params=["lancedb", "pgvector", "qdrant", "chroma", "chroma-folder", "milvus"])
def own(request, host_url, tmp_path):
    """The user's client, and functions that make a one-row table with it and count its rows."""
    url, folder = host_url(request.param), str(tmp_path / "db")
    if request.param == "lancedb":
        import lancedb

        client = lancedb.connect(folder)
        yield (
            client,
            lambda name: client.create_table(name, [{"id": "mine"}]),
            lambda name: client.open_table(name).count_rows(),
        )
    elif request.param == "pgvector":
        import psycopg

        with psycopg.connect(url, autocommit=True) as client:
            yield (
                client,
                lambda name: client.execute(f"CREATE TABLE {name} AS SELECT 'mine' AS id"),
                lambda name: client.execute(f"SELECT count(*) FROM {name}").fetchone()[0],
            )
    elif request.param == "qdrant":
        from qdrant_client import QdrantClient, models

        def make(name):
            client.create_collection(name, {})
            client.upsert(name, [models.PointStruct(id=1, vector={})])

        with closing(QdrantClient(path=folder)) as client:
            yield client, make, lambda name: client.count(name).count
    elif request.param == "milvus":
        from milvus_lite.server_manager import server_manager_instance
        from pymilvus import MilvusClient

        def make(name):
            client.create_collection(name, dimension=2)
            client.insert(name, {"id": 1, "vector": [1.0, 0.0]})

        with closing(MilvusClient(f"{folder}.db")) as client:
            yield client, make, lambda name: client.query(name, "", ["count(*)"])[0]["count(*)"]
        server_manager_instance.release_server(f"{folder}.db")
    else:
        import chromadb

        server = parse_address(url).server
        client = (
            chromadb.HttpClient(f"http://{server}") if server else chromadb.PersistentClient(folder)
        )
        with closing(client):
            yield (
                client,
                lambda name: client.create_collection(name, embedding_function=None).add(
                    "a", [1, 0]
                ),
                lambda name: client.get_collection(name, embedding_function=None).count(),
            )


def test_a_callers_client_is_used_and_left_open(own, name):
    client, _, count = own
    with Collection.open(client, collection=name) as photos:
        photos.add([photo(0), photo(1)], ids=["a", "b"])
        assert photos.search(photo(1), k=1)[0].id == "b"
        assert photos.search(ColorQuery("red"), k=1)
    assert count(name) == 2


@pytest.mark.parametrize("suffix", ["", "__notes"])
def test_a_table_that_is_not_ours_is_left_alone(own, name, suffix):
    client, make, count = own
    make(name + suffix)
    with pytest.raises(CollectionError, match="was not made for this collection"):
        Collection.open(client, collection=name)
    assert count(name + suffix) == 1


@pytest.mark.parametrize("host", ["lancedb", "pgvector", "qdrant", "chroma", "milvus"])
def test_any_text_names_a_collection(host_url, name, host, tmp_path):
    url = host_url(host)
    names = [f'{name}"; DROP TABLE x; --', f"it's 100%s {name}", f"../{name}", f"{name} b.c-d"]
    names += [name * 9, name * 9 + "b"]
    for text in names:
        with Collection.open(url, collection=text, extractor="hsv-histogram") as photos:
            photos.add([photo(0)], ids=[text])
    for text in names:
        with Collection.open(f"{url}?collection={quote(text)}", create=False) as photos:
            assert [item.id for item in photos.items()] == [text]
    assert {path.name for path in tmp_path.iterdir()} <= {"db"}


@pytest.mark.parametrize("host", ["lancedb", "qdrant", "chroma-folder", "milvus"])
def test_looking_in_a_folder_leaves_no_trace(host_url, tmp_path, host):
    url = host_url(host)
    for folder in (url, url.removesuffix("/db")):
        with pytest.raises(CollectionError, match="there is no collection"):
            Collection.open(folder, read_only=True)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("host", ["lancedb", "pgvector", "chroma"])
def test_workers_that_start_together_make_one_table_and_no_duplicates(host_url, name, host, fex):
    url, together = f"{host_url(host)}?collection={name}", threading.Barrier(4)
    descriptors, ids = [fex.extract(photo(n)) for n in range(10)], list("abcdefghij")

    def work(_):
        together.wait()
        with Collection.open(url) as photos:
            together.wait(120)
            photos.add(descriptors, ids=ids)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    with Collection.open(url) as photos:
        assert sorted(item.id for item in photos.items()) == ids


@pytest.fixture
def connection(host_url):
    url = host_url("pgvector")
    import psycopg
    from psycopg.rows import dict_row

    with psycopg.connect(url, row_factory=dict_row, cursor_factory=psycopg.ClientCursor) as opened:
        yield opened


def test_writes_join_the_callers_transaction(connection, name):
    photos = Collection.open(connection, collection=name)
    photos.add([photo(0)], ids=["kept"])
    connection.commit()
    photos.add([photo(1)], ids=["undone"])
    assert photos.count() == 2
    photos.close()
    connection.rollback()
    with Collection.open(connection, collection=name) as photos:
        assert [hit.id for hit in photos.search(photo(1))] == ["kept"]
    assert connection.info.transaction_status.name == "IDLE"  # reading began no transaction


def test_the_callers_settings_and_transaction_outlast_searches_and_failures(connection, name):
    with Collection.open(connection, collection=name) as photos:
        photos.add([photo(0)], ids=["a"])
        connection.execute("SET LOCAL hnsw.ef_search = 77")
        before = connection.execute("SHOW ALL").fetchall()
        photos.search(photo(0))
        connection.execute(f"ALTER TABLE {name} ADD CHECK (id <> 'refused')")
        with pytest.raises(CollectionError, match="check constraint"):
            photos.add([photo(1)], ids=["refused"])
        assert connection.execute("SHOW ALL").fetchall() == before
        assert photos.count() == 1


@pytest.mark.parametrize("host", ["pgvector", "qdrant", "chroma"])
def test_a_descriptor_that_was_spoiled_in_the_host_stops_nothing(host_url, name, host):
    with Collection.open(host_url(host), collection=name) as photos:
        photos.add([photo(0), photo(1)], ids=["a", "b"], metadata=[{"n": 1}, {"n": 2}])
        client = photos.store.database.client
        if host == "pgvector":
            with client.cursor(write=True) as cursor:
                cursor.execute(f"UPDATE {name} SET descriptor = NULL WHERE id = 'a'")
        elif host == "qdrant":
            [point] = [point for point in client.scroll(name)[0] if point.payload["id"] == "a"]
            client.set_payload(name, {"descriptor": "A"}, [point.id])
        else:
            main = client.get_collection(name, embedding_function=None)
            main.update("a", [0, 1], uris="data:;base64,A")
        [row] = photos.store.get(["a"])
        assert (row.descriptor, row.metadata) == (b"", {"n": 1})
        photos.use_own_embeddings(2)  # a rebuild
        assert photos.store.damaged() == ["a"]
        assert photos.search(photo(1), k=1)[0].id == "b"
        assert photos.delete(["a"]) == 1


def test_milvus_names_the_row_that_it_cannot_hold(host_url):
    with Collection.open(host_url("milvus")) as photos:
        for metadata in ({"text": "x" * 70_000}, {"tags": list(range(5000))}):
            with pytest.raises(UsageError, match="'big' is too large for Milvus"):
                photos.add([photo(0)], ids=["big"], metadata=[metadata])
        assert photos.count() == 0
