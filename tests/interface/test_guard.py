"""The safety rules. The test client calls the application directly and opens no socket."""

import socket

import pytest
from fastapi.testclient import TestClient

from proxhist_adapters.web import create_app
from proxhist_adapters.web.guard import MAX_BODY
from proxhist_plugin import UsageError


@pytest.fixture
def client(collection):
    def make(address="127.0.0.1", **options):
        return TestClient(create_app(collection, **options), base_url=f"http://{address}")

    return make


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("Photos.example", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("other.example@localhost", 400),
        ("192.0.2.1", 400),
        ("", 400),
    ],
)
def test_the_host_header_is_checked(client, host, status):
    server = client(allowed_hosts=["photos.example"])
    for path in ("/", "/api/info"):
        assert server.get(path, headers={"host": host}).status_code == status


def test_a_token_guards_everything_but_the_empty_pages(client):
    server = client("192.0.2.1", token="secret")
    right = {"authorization": "Bearer secret"}
    routes = server.get("/openapi.json").json()["paths"]
    assert len(routes) > 10
    for path, methods in routes.items():
        for method in methods:
            for headers in ({}, {"authorization": "Bearer secre"}):
                assert server.request(method, path, headers=headers).status_code == 401
    assert server.get("/api/info", headers=right).status_code == 200
    assert server.get("/api/info", headers=right | {"host": "other.example"}).status_code == 400
    for path in ("/", "/static/core/state.js", "/docs", "/swagger/swagger-ui.css"):
        assert server.get(path).status_code == 200


def test_with_no_token_the_application_answers_only_on_loopback(client):
    assert client("192.0.2.1").get("/api/info", headers={"host": "localhost"}).status_code == 403


def test_serve_refuses_another_address_before_it_listens(cli, gallery, monkeypatch):
    monkeypatch.delenv("PROXHIST_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    status, _, err = cli("serve", "--db", gallery.db, "--host", "0.0.0.0", "--token", "")
    assert (status, "requires a token" in err) == (2, True)


def test_a_token_that_no_browser_could_send_is_refused(client):
    with pytest.raises(UsageError, match="ASCII"):
        client(token="sésame")


def test_other_sites_cannot_use_the_api(client):
    assert client().get("/api/info", headers={"sec-fetch-site": "cross-site"}).status_code == 403
    assert client().get("/", headers={"sec-fetch-site": "cross-site"}).status_code == 200


def test_uploads_are_capped_with_or_without_a_stated_length(client):
    stated = client().post("/api/describe", headers={"content-length": str(MAX_BODY + 1)})
    assert (stated.status_code, "64 MB" in stated.json()["detail"]) == (413, True)
    chunks = (bytes(MAX_BODY // 4) for _ in range(5))
    assert client().post("/api/describe", content=chunks).status_code == 413


def test_every_answer_carries_the_content_security_policy(client):
    for path in ("/", "/docs", "/api/info", "/nothing"):
        policy = client().get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
