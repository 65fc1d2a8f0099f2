import subprocess
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from proxhist_adapters.hosts.address import hide_secrets, parse_address, without_slash_before_drive
from proxhist_index import Collection
from proxhist_plugin import MissingExtraError, UsageError


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(text, text) for text in ("s3cret", "p@ss", "a/b", "a?b", "a#b", "a:b", "a b", "50%", "a&b")]
    + [("p%40ss%3Fx%3D1", "p@ss?x=1")],
)
def test_a_password_is_read_as_typed_and_not_shown(typed, meant):
    url = f"postgresql://shop:{typed}@db.example:5433/shop?sslmode=require&user=me@example"
    address = parse_address(url)
    assert (address.user, address.password) == ("shop", meant)
    assert address.options == {"sslmode": "require", "user": "me@example"}
    assert hide_secrets(url) == repr(address) == "postgresql://db.example:5433/shop"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://shop:s3cret?x=1@db.example/shop",
        "postgresql://shop:s3cret/shop",
        "qdrant://db.example?api_key=a&s3cret",
    ],
)
def test_a_url_that_cannot_be_read_is_not_quoted(url):
    with pytest.raises(UsageError) as caught:
        parse_address(url)
    assert "s3cret" not in str(caught.value) + hide_secrets(url)


def test_folders_and_servers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse_address("lancedb:///data/me@work/a%20b#1").folder == Path("/data/me@work/a b#1")
    assert parse_address("qdrant://./db").folder == tmp_path.resolve() / "db"
    assert parse_address("chroma://~/db").folder == (Path.home() / "db").resolve()
    assert parse_address("chroma://db.example").folder is None
    assert parse_address("qdrant://db.example").endpoint(6333) == "http://db.example:6333"
    assert parse_address("qdrant+https://[::1]:443").endpoint(6333) == "https://[::1]:443"
    assert parse_address("qdrant://db.example?api_key=a+b%3D").secrets == ["a+b="]
    assert hide_secrets("photos.db") == "photos.db"


def test_a_folder_on_windows_starts_with_its_drive():
    path = parse_address("lancedb:///C:/data").path
    assert str(PureWindowsPath(without_slash_before_drive(path, PureWindowsPath))) == "C:\\data"
    assert without_slash_before_drive("/data/photos", PureWindowsPath) == "/data/photos"
    assert without_slash_before_drive(path, PurePosixPath) == "/C:/data"


@pytest.mark.parametrize(
    ("tail", "collection", "message"),
    [
        ("?colection=a", None, "only the options collection"),
        ("?collection=", None, "not empty"),
        ("?collection=a", "b", "names the collection 'a'"),
    ],
)
def test_a_doubtful_collection_is_refused(host_url, tmp_path, tail, collection, message):
    with pytest.raises(UsageError, match=message):
        Collection.open(host_url("lancedb") + tail, collection=collection)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("scheme", "library", "extra"),
    [
        ("lancedb", "lancedb", "lancedb"),
        ("postgresql", "psycopg", "pgvector"),
        ("qdrant", "qdrant_client", "qdrant"),
        ("chroma", "chromadb", "chroma"),
        ("milvus", "pymilvus", "milvus"),
    ],
)
def test_a_missing_library_names_its_extra(monkeypatch, tmp_path, scheme, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"proxhist_adapters.hosts.{extra}", raising=False)
    with pytest.raises(MissingExtraError, match=rf'pip install "\.\[{extra}\]"'):
        Collection.open(f"{scheme}://{tmp_path}/db")


def test_start_up_imports_no_host():
    program = "import sys, proxhist_plugin as p; print(*p.list_stores(), '|', *sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    stores, modules = (set(part.split()) for part in output.split("|"))
    assert stores >= {"lancedb", "pgvector", "qdrant", "chroma", "milvus"}
    assert not modules & {"lancedb", "psycopg", "qdrant_client", "chromadb", "pymilvus", "pyarrow"}
