import json
import shlex
import socket
import threading
from collections import Counter
from pathlib import Path

import pytest

from proxhist_adapters.manifest import index_manifest
from proxhist_index import Collection
from proxhist_plugin import ImageError, UsageError


@pytest.fixture
def shop(photos):
    with Collection.open("shop.db") as collection:
        yield collection


@pytest.fixture
def run(shop):
    """Index a manifest of these lines. Gives added, updated and unchanged, and the reasons."""

    def index(*lines, name="manifest.csv", **options):
        Path(name).write_text("\n".join(lines), encoding="utf-8")
        report = index_manifest(shop, name, **options)
        reasons = {each.path: each.reason for each in report.skipped}
        return (report.added, report.updated, report.unchanged), reasons

    return index


def png(seed):
    return Path(f"photos/{seed}.png").read_bytes()


def test_ids_stay_text_and_paths_are_relative_to_the_manifest(run, shop, descriptors):
    first, second = Path("photos/0.png").absolute(), Path("photos/1.png").absolute()
    lines = ["\ufeffID;URI;price", "0042;0.png;19,5", f"1e5;{second.as_uri()};"]
    assert run(*lines, name="photos/manifest.csv") == ((2, 0, 0), {})
    assert [(item.descriptor, item.metadata) for item in shop.get(["0042", "1e5"])] == [
        (descriptors[0], {"price": 19.5, "uri": str(first)}),
        (descriptors[1], {"uri": str(second)}),
    ]
    run('{"id": 7, "uri": "photos/2.png"}', '{"uri": "photos/0.png"}', name="manifest.jsonl")
    assert "7" in shop and str(first) in shop


def test_a_second_run_changes_only_what_changed(run, shop, descriptors):
    run("id,uri,a,b", *(f"{n},photos/{n}.png,1,1" for n in range(5)))
    shop.update(["0", "1"], [item.metadata | {"mine": None} for item in shop.get(["0", "1"])])
    Path("photos/1.png").write_bytes(png(9))
    lines = ["id,uri,a,b", "0,photos/0.png,2,", "1,photos/1.png,1,1", "2,photos/8.png,1,1"]
    lines += ["3,photos/3.png,1,1", "5,photos/5.png,1,1"]
    before = list(shop.items())
    assert run(*lines, dry_run=True) == ((1, 3, 1), {})
    assert list(shop.items()) == before
    assert run(*lines) == ((1, 3, 1), {})
    items = shop.get(list("012345"))
    assert [item.descriptor for item in items] == [descriptors[n] for n in (0, 9, 8, 3, 4, 5)]
    assert [set(item.metadata) for item in items[:2]] == [
        {"uri", "a", "mine"},
        {"uri", "a", "b", "mine"},
    ]
    assert run(*lines) == ((0, 0, 5), {})


def test_bad_rows_get_reasons_and_the_run_goes_on(run):
    Path("text.png").write_text("no picture")
    rows = ["a,photos/0.png", "a,photos/1.png", ",photos/2.png", "b,", "c,gone.png", "d,text.png"]
    counts, reasons = run("id,uri", *rows, "e,ftp://me:secret@127.0.0.1/a?key=secret", "f,photos")
    assert (counts, len(reasons)) == ((1, 0, 0), 7)
    assert reasons["photos/1.png"] == "line 3: the id 'a' is taken by line 2"
    assert reasons["photos/2.png"] == "line 4: its id is blank"
    assert "s3://bucket/key" in reasons["ftp://127.0.0.1/a"]
    with pytest.raises(UsageError, match="no column is named 'uri'"):
        run("id,link", "a,photos/0.png")


def test_the_examples(s3, photos, example, cli):
    s3.put("shirts/0042.jpg", png(0))
    manifest = example("object-storage.md", "Manifests", "csv")[0]
    Path("manifest.csv").write_text(manifest.replace("//pictures/", f"//{s3.bucket}/"))
    command = shlex.split(example("object-storage.md", "Manifests", "sh")[0])
    assert json.loads(cli(*command[1:], "--json")[1])["added"] == 2
    names = {}
    exec(example("object-storage.md", "Manifests")[0], names)
    assert names["report"].unchanged == 2
    assert [hit.id for hit in names["hits"]] == ["0043", "0042"]


def test_only_changed_objects_are_fetched_again(s3, run, shop, descriptors):
    keys = ["plain.png", "a b+c%20#?é.png", "[x]*//y.png"]
    uris = [s3.put(key, png(n)) for n, key in enumerate(keys)]
    s3.requests.clear()
    assert run("uri", *uris) == ((3, 0, 0), {})
    assert s3.requests == {"GET": 3}
    s3.put(keys[1], png(7))
    s3.requests.clear()
    assert run("uri", *uris) == ((0, 1, 2), {})
    assert s3.requests == {"HEAD": 3, "GET": 1}
    assert [item.descriptor for item in shop.get(uris)] == [descriptors[n] for n in (0, 7, 2)]


def test_many_objects_are_checked_by_a_listing_where_that_is_allowed(s3, run):
    uris = [s3.put(f"all/{n:02}", png(0)) for n in range(70)]
    run("uri", *uris)
    s3.put("all/30", png(1))
    s3.requests.clear()
    assert run("uri", *uris) == ((0, 1, 69), {})
    assert s3.requests == {"LIST": 1, "GET": 1}
    s3.spoil = lambda kind, path: "403 Forbidden" if kind == "LIST" else None
    assert run("uri", *uris) == ((0, 0, 70), {})


def test_objects_are_fetched_many_at_a_time_even_with_one_worker(s3, run):
    uris = [s3.put(f"{n}", png(0)) for n in range(16)]
    together = threading.Barrier(16, timeout=200)
    s3.spoil = lambda kind, path: (together.wait(), None)[1]
    assert run("uri", *uris, workers=1) == ((16, 0, 0), {})


@pytest.mark.parametrize(
    "fault",
    [
        "500 Oops",
        "503 Slow Down",
        "429 Too Many Requests",
        "cut",
        ("400 Bad Request", "ThrottlingException"),
    ],
)
def test_a_failed_fetch_is_retried(s3, run, shop, descriptors, fault):
    uri = s3.put("a", png(3))
    s3.spoil = lambda kind, path: fault if s3.requests["GET"] <= 2 else None
    assert run("uri", uri) == ((1, 0, 0), {})
    assert (s3.requests["GET"], shop.get([uri])[0].descriptor) == (3, descriptors[3])


def test_a_failed_fetch_is_never_a_deletion(s3, run, shop):
    uris = [s3.put(key, png(0)) for key in ("down", "forbidden", "gone", "spoiled", "unlisted")]
    run("uri", *uris)
    before, tries = shop.get(uris), Counter()
    s3.client.delete_object(Bucket=s3.bucket, Key="gone")
    s3.put("spoiled", b"no picture")

    def spoil(kind, path):
        tries[key := path.rpartition("/")[2]] += 1
        return {"down": "500 Oops", "forbidden": "403 Forbidden"}.get(key)

    s3.spoil = spoil
    counts, reasons = run("uri", *uris[:4])
    assert (counts, sorted(reasons), reasons[uris[2]]) == ((0, 0, 0), uris[:4], "no such object")
    assert tries == {"down": 4, "forbidden": 2, "gone": 1, "spoiled": 2}
    assert shop.get(uris) == before


def test_a_bucket_that_is_down_is_given_up_and_a_second_run_completes(s3, run, shop, monkeypatch):
    monkeypatch.setattr("proxhist_adapters.manifest.s3.GIVE_UP_AFTER", 3)
    uri = s3.put("a", png(0))
    lines = ["id,uri", *(f"{n},{uri}" for n in range(70)), "local,photos/1.png"]
    s3.spoil = lambda kind, path: "503 Slow Down"
    with pytest.raises(ImageError, match=f"s3://{s3.bucket}.*run the same command again"):
        run(*lines)
    assert len(shop) == 1 and s3.requests["GET"] < 4 * 40
    s3.spoil = lambda kind, path: None
    assert run(*lines) == ((70, 0, 1), {})


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize(
    "fault", [("400 Bad Request", "InvalidToken"), ("403 Forbidden", "RequestTimeTooSkewed")]
)
def test_what_fails_every_object_alike_fails_the_run(s3, run, fault, is_stored):
    uri = s3.put("a", png(0))
    if is_stored:
        run("uri", uri)
    s3.spoil = lambda kind, path: fault
    with pytest.raises(ImageError, match=f"the bucket cannot be read: .*{fault[1]}"):
        run("uri", uri)


def test_a_server_that_refuses_connections(s3, run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        options = {"endpoint_url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        counts, reasons = run("uri", "s3://bucket/a", "photos/0.png", storage_options=options)
    assert counts == (1, 0, 0) and "Could not connect" in reasons["s3://bucket/a"]


def test_a_misspelled_bucket_fails_the_run(s3, run):
    with pytest.raises(ImageError, match=r"s3://misspelled: .*does not exist"):
        run("uri", "s3://misspelled/a.png")


def test_an_object_past_the_limit_is_refused(s3, run, monkeypatch):
    monkeypatch.setattr("proxhist_adapters.manifest.s3.MAX_BYTES", 1000)
    uri = s3.put("large", png(0))
    assert "larger than the limit" in run("uri", uri)[1][uri]
