"""Real servers behind a relay that the tests can cut."""

import logging
import re
import select
import socket
import socketserver
import threading
import traceback

import pytest

from pictures import photo
from proxhist_adapters.hosts.address import parse_address
from proxhist_index import Collection
from proxhist_plugin import CollectionError
from proxhist_plugin.color import ColorQuery

SECRET = "s3cret-w0rd"


class Relay(socketserver.ThreadingTCPServer):
    """Passes `allowance` more bytes to the server, then drops every connection."""

    daemon_threads = True
    allowance = float("inf")

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port = port

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.allowance > 0:
                for end in select.select([client, server], [], [], 0.2)[0]:
                    data = end.recv(1 << 16)
                    self.allowance -= len(data) * (end is client)
                    if not data or self.allowance <= 0:
                        return
                    (server if end is client else client).sendall(data)

    def handle_error(self, request, address):
        """A reset connection is the point."""


@pytest.fixture(params=["pgvector", "chroma", "milvus"])
def relayed(request, host_url, name, tmp_path):
    """A URL with a password, and the relay that it leads through."""
    url = host_url(request.param)
    if request.param == "milvus":
        from milvus_lite.adapter.grpc.server import start_server_in_thread

        server, database, port = start_server_in_thread(str(tmp_path / "db"), "127.0.0.1")
        request.addfinalizer(database.close)
        request.addfinalizer(lambda: server.stop(0))
        url = f"milvus://127.0.0.1:{port}"
    if not parse_address(url).password:
        url = url.replace("://", f"://shop:{SECRET}@")
    port = re.search(r"127\.0\.0\.1:(\d+)", url)[1]
    with Relay(int(port)) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        url = url.replace(f"127.0.0.1:{port}", f"127.0.0.1:{relay.server_address[1]}")
        yield f"{url}?collection={name}", relay
        relay.allowance = 0
        relay.shutdown()


def assert_names_the_host_and_no_secret(error, url):
    address = parse_address(url)
    assert address.server in str(error)
    assert "\n" not in str(error)
    assert error.__cause__ is error.__context__ is None
    assert address.secrets
    for secret in address.secrets:
        assert secret not in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("host", "template"),
    [
        ("pgvector", "postgresql://shop:{}@127.0.0.1:{}/shop"),
        ("pgvector", "postgresql://shop@127.0.0.1:{1}/shop?password={0}"),
        ("qdrant", "qdrant+https://127.0.0.1:{1}?api_key={0}"),
        ("chroma", "chroma://127.0.0.1:{1}?token={0}"),
        ("milvus", "milvus://shop:{}@127.0.0.1:{}"),
    ],
)
def test_a_server_that_is_down(host_url, cli, caplog, host, template):
    host_url(host)
    caplog.set_level(logging.INFO)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = template.format(SECRET, silent.getsockname()[1])
        with pytest.raises(CollectionError) as caught:
            Collection.open(url)
        status, out, err = cli("info", "--db", url)
    assert_names_the_host_and_no_secret(caught.value, url)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert SECRET not in err + caplog.text


def test_a_wrong_password(host_url):
    url = host_url("pgvector")
    url = url.replace(parse_address(url).password, SECRET)
    with pytest.raises(CollectionError, match="password authentication failed") as caught:
        Collection.open(url)
    assert_names_the_host_and_no_secret(caught.value, url)


def test_a_secret_that_the_host_repeats_is_hidden(host_url):
    with pytest.raises(CollectionError, match=r'database "\*\*\*" does not exist'):
        Collection.open(f"{host_url('pgvector')}?dbname={SECRET}&sslpassword={SECRET}")


def test_a_job_cut_off_in_mid_batch_completes_when_run_again(relayed, fex, monkeypatch):
    url, relay = relayed
    printed = []
    for handler in logging.getLogger("pymilvus").handlers:
        if handler.name == "pymilvus_console":
            monkeypatch.setattr(handler, "emit", printed.append)
    descriptors = [fex.extract(photo(n)) for n in range(60)]
    ids = [f"{n:02}" for n in range(60)]
    with Collection.open(url) as photos:
        photos.add(descriptors[:20], ids=ids[:20])
        relay.allowance = 100_000
        with pytest.raises(CollectionError) as caught:
            photos.add(descriptors, ids=ids)
        assert_names_the_host_and_no_secret(caught.value, url)
        assert printed == []
    relay.allowance = float("inf")
    with Collection.open(url) as photos:
        assert 20 <= photos.count() < 60
        photos.add(descriptors, ids=ids)
        assert photos.count() == 60
        assert sorted(hit.id for hit in photos.search(descriptors[0], k=100)) == ids
        assert sorted(hit.id for hit in photos.search(ColorQuery("red"), k=100)) == ids


def test_chroma_searches_on_after_half_a_removal(host_url, name):
    with Collection.open(host_url("chroma"), collection=name) as photos:
        photos.add([photo(n) for n in range(3)], ids=list("abc"), metadata=[{"n": 1}] * 3)
        photos.store.rows.table.spaces["summary"].delete(["a"])
        assert {hit.id for hit in photos.search(photo(0), where={"n": 1})} == {"b", "c"}
        assert photos.delete(["a"]) == 1


def test_postgresql_is_reached_again_after_it_ends_our_connections(host_url, name):
    url = host_url("pgvector")
    import psycopg

    with Collection.open(f"{url}?collection={name}&application_name={name}") as photos:
        photos.add([photo(0)], ids=["a"])
        with psycopg.connect(url) as other:
            end = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
            assert other.execute(f"{end} WHERE application_name = %s", [name]).fetchall()
        assert photos.count() == 1
