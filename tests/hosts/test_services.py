"""What hosted services and shared folders add: caps, quotas, roles, poolers and other processes."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest

from hosts.stores import attached
from proxhist_index import Collection
from proxhist_index.conformance.kit import SCHEMA, assert_holds, make_rows, put
from proxhist_plugin import CollectionError
from proxhist_plugin.filters import parse_filter
from proxhist_plugin.store import Row

QUERY = np.ones(12, np.float32)


def assert_gives_the_nearest(store, rows, size):
    """Of the rows in shop "a", which are every third."""
    able = rows[::3]
    order = np.argsort(-SCHEMA.derive(able).spaces["summary"].vectors @ QUERY)
    found = store.shortlist("summary", QUERY, size, parse_filter({"shop": "a"}))
    assert sorted(row.id for row in found.fetch(range(size))) == sorted(
        able[n].id for n in order[:size]
    )


@pytest.fixture
def milvus(host_url, monkeypatch):
    """A folder's URL, and a function that has Milvus Lite refuse the requests that a test picks."""
    url = host_url("milvus")
    from milvus_lite.adapter.grpc.servicer import MilvusServicer
    from pymilvus.grpc_gen import common_pb2, milvus_pb2

    def refuse(method, reply, code, objection):
        def answer(self, request, context):
            if not (reason := objection(request)):
                return real(self, request, context)
            legacy = common_pb2.RateLimit if code == 8 else common_pb2.UnexpectedError
            status = common_pb2.Status(error_code=legacy, code=code, reason=reason)
            return getattr(milvus_pb2, reply)(status=status) if reply else status

        real = getattr(MilvusServicer, method)
        monkeypatch.setattr(MilvusServicer, method, answer)

    return url, refuse


def test_milvus_learns_a_cap_on_results_and_pages_within_it(milvus):
    def over_the_cap(request):
        [size] = [
            int(pair.value) for pair in request.search_params if pair.key in ("topk", "limit")
        ]
        asked.append(size)
        return (
            size > 16 and f"topk [{size}] is invalid, it should be in range [1, 16], but got {size}"
        )

    (url, refuse), asked, rows = milvus, [], make_rows(150)
    refuse("Search", "SearchResults", 1100, over_the_cap)
    with attached(url) as store:
        put(store, rows)
        assert_gives_the_nearest(store, rows, 40)
        assert_gives_the_nearest(store, rows, 20)
    assert [size for size in asked if size > 16] == [400]


def test_milvus_scans_within_a_cap(milvus):
    def over_the_cap(request):
        size = max((int(p.value) for p in request.query_params if p.key == "limit"), default=0)
        return size > 16 and f"(offset+limit) should be in range [1, 16], but got {size}"

    (url, refuse), rows = milvus, make_rows(40)
    refuse("Query", "QueryResults", 1100, over_the_cap)
    with attached(url) as store:
        put(store, rows)
        assert [len(page) for page in store.scan()] == [16, 16, 8]


def test_milvus_waits_out_a_rate_limit(milvus, monkeypatch):
    (url, refuse), refusals = milvus, iter(["rate limit exceeded[rate=2.097152e+06]"] * 20)
    refuse("Upsert", "MutationResult", 8, lambda _: next(refusals, None))
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with attached(url) as store:
        put(store, make_rows(3))
        assert_holds(store, make_rows(3))
    assert not list(refusals)


def test_a_milvus_reader_needs_no_right_to_load_and_sends_no_long_character(milvus):
    def long_character(request):
        return max(request.expr, default="") > "\uffff" and "the parser would cut it short"

    (url, refuse), is_reader = milvus, False
    refuse("LoadCollection", None, 1401, lambda _: is_reader and "PrivilegeLoad: permission deny")
    refuse("Query", "QueryResults", 1100, long_character)
    rows = [Row("\U00020bb7\u91ce\u5bb6", b"a", {})]
    with attached(url) as writer:
        put(writer, rows)
        is_reader = True
        with attached(url, read_only=True) as reader:
            assert reader.get([rows[0].id])[0].descriptor == b"a"


def test_qdrant_keeps_within_the_limits_of_strict_mode(qdrant_server):
    qdrant_server.limits = {
        "max_query_limit": 16,
        "upsert_max_batchsize": 9,
        "search_max_hnsw_ef": 50,
    }
    rows = make_rows(150)
    with attached(qdrant_server.url) as store:
        assert store.count(parse_filter({"n": {"gt": 1}})) == 0
        put(store, rows)
        assert_gives_the_nearest(store, rows, 40)
        assert_holds(store, rows)
        assert store.delete([row.id for row in rows]) == 150


@pytest.mark.parametrize("quota", ["Size of metadata dictionary value (bytes)", "Limit value"])
def test_chroma_clouds_quotas_are_named_at_opening(host_url, name, monkeypatch, quota):
    url = host_url("chroma")
    import httpx

    def send(self, request, **options):
        body = json.loads(request.content or "{}")
        mark = (body.get("metadata") or {}).get("proxhist", "")
        usage, limit = (body.get("limit") or 0, 300) if quota == "Limit value" else (len(mark), 256)
        if usage <= limit:
            return real(self, request, **options)
        message = (
            f"Quota exceeded: '{quota}' exceeded quota limit for action 'Get': "
            f"current usage of {usage} exceeds limit of {limit}"
        )
        return httpx.Response(
            422, json={"error": "ChromaError", "message": message}, request=request
        )

    real = httpx.Client.send
    monkeypatch.setattr(httpx.Client, "send", send)
    with pytest.raises(CollectionError, match="quotas below what proxhist needs") as caught:
        Collection.open(url, collection=name)
    assert quota in str(caught.value)


def test_a_callers_connection_through_pgbouncer_prepares_nothing(host_url, name):
    url, rows = host_url("pgbouncer"), make_rows(3)
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection, attached(connection, name) as store:
        for _ in range(8):
            put(store, rows)
            store.update(["00000"], files=[None])
        assert_holds(store, rows)


def test_a_second_process_on_a_folder_is_refused(host_url, tmp_path):
    host_url("chroma-folder"), host_url("milvus")
    import chromadb

    program = """if True:
        import sys
        from proxhist_adapters.hosts import proxhist_stores
        for url in sys.argv[1:]:
            [host] = [host for host in proxhist_stores() if host.accepts(url)]
            try:
                print(host.open(url, collection=None, create=True, read_only=False).header())
            except Exception as error:
                print(error)
    """
    urls = [f"chroma://{tmp_path}/{name}" for name in ("open", "callers", "closed")]
    urls.append(f"milvus://{tmp_path}/lite")
    with attached(urls[0]), chromadb.PersistentClient(tmp_path / "callers") as client:
        for url in (urls[0], urls[2]):
            with attached(url):
                pass
        with attached(client), attached(urls[3]):
            other = subprocess.run([sys.executable, "-c", program, *urls], capture_output=True)
    lines = other.stdout.decode().splitlines()
    assert ["is open in another process" in line for line in lines] == [True, True, False, True]
    assert lines[2].startswith("Header(")
    assert other.stderr == b""
