"""Uploads wait their turn. benchmarks/uploads.py measures the memory at full size."""

import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from fastapi import Request

from proxhist_adapters.web import admission
from proxhist_adapters.web.service import Service
from web.library import TOKEN

SIZE = 2**20


@pytest.fixture
def begin(url, monkeypatch):
    """Start a request of `SIZE` bytes, to a server that has room for two."""
    monkeypatch.setattr(admission, "BUDGET", 2 * SIZE)
    opened = []

    def request(body, route="describe", length=SIZE):
        opened.append(connection := http.client.HTTPConnection(urlsplit(url).netloc, timeout=90))
        headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
        connection.request("POST", f"/api/{route}", body, headers | {"content-length": length})
        return connection

    yield request
    for connection in opened:
        connection.close()


def test_many_uploads_are_held_two_at_a_time_and_all_answered(begin, library, monkeypatch):
    picture = (library / "flags/red.png").read_bytes().ljust(SIZE, b"\0")
    held, most, lock = set(), [0], threading.Lock()
    describe, body = Service.describe, Request.body

    async def counted_body(request):
        data = await body(request)
        with lock:
            held.add(id(data))
            most[0] = max(most[0], len(held))
        return data

    def slow_describe(service, data, *rest):
        time.sleep(0.02)
        with lock:
            held.remove(id(data))
        return describe(service, data, *rest)

    monkeypatch.setattr(Request, "body", counted_body)
    monkeypatch.setattr(Service, "describe", slow_describe)
    with ThreadPoolExecutor(16) as senders:
        statuses = list(senders.map(lambda _: begin(picture).getresponse().status, range(16)))
    assert statuses == [200] * 16
    assert most[0] <= 2


def test_stalled_uploads_hold_up_no_search_and_lose_their_turn(begin, monkeypatch):
    monkeypatch.setattr(admission, "LONGEST_SILENCE", 1.5)
    monkeypatch.setattr(admission, "LONGEST_WAIT", 0.05)
    stalled = [begin(b"a start") for _ in range(2)]
    assert begin(b"{}", "count", length=2).getresponse().status == 200
    busy = begin(bytes(SIZE)).getresponse()
    assert (busy.status, busy.headers["retry-after"]) == (503, "10")
    assert "busy with other uploads" in json.load(busy)["detail"]
    assert [connection.getresponse().status for connection in stalled] == [408, 408]
    assert begin(bytes(SIZE)).getresponse().status == 400  # read, and found to be no picture
