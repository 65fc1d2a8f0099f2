"""Facts, and the rows that `index` reads again though their files have not changed."""

import hashlib
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from pictures import photo
from proxhist_index import Collection, export_collection, index_paths, remove_paths
from proxhist_index.ingest import stamps
from proxhist_index.ingest.local_files import local_file
from proxhist_index.ingest.sources.folders import writer
from proxhist_plugin import DescriptorError
from proxhist_plugin.store import Row

FORMAT_1 = (Path(__file__).parents[1] / "formats/version_1/proxhist.descriptor").read_bytes()


def released_row(path, dialect):
    """`photo(0)` under this path, as the first release stored it."""
    Image.fromarray(photo(0)).save(path, "PNG")
    s, digest = path.stat(), hashlib.sha256(path.read_bytes()).hexdigest()[:32]
    folder = f"1:{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}:{digest}:"
    file = {"folder": folder, "add": "path", "manifest": "uri:1:" + "0" * 24}[dialect]
    return Row(str(path), FORMAT_1, {"uri": str(path), "is": "kept"}, file)


def test_every_way_in_stores_facts(library):
    path = library.put("x/a", 1)
    library.index()
    library.manifest("id,uri", "listed,x/a")
    given = [
        path,
        path.read_bytes(),
        {"bytes": path.read_bytes(), "path": "a"},
        {"path": str(path)},
    ]
    library.collection.add(given, ["path", "bytes", "dataset", "dataset's file"])
    facts = {name: item.picture for name, item in library.items().items()}
    assert facts["x/a"].pop("folder") == str(path.parent)
    assert len(facts) == 6 and all(each == facts["x/a"] for each in facts.values())
    assert {"width": 16, "format": "BMP", "bytes": 822}.items() <= facts["x/a"].items()


def test_facts_follow_moves_copies_and_edits(library):
    library.fill("x/a", "x/b")
    library.move("x/a", "y/a")
    library.put("z/copy", 0)
    library.put("x/b", 1, "PNG")
    library.index()
    found = {
        name: (Path(item.picture["folder"]).name, item.picture["format"])
        for name, item in library.items().items()
    }
    assert found == {"y/a": ("y", "BMP"), "z/copy": ("z", "BMP"), "x/b": ("x", "PNG")}


@pytest.mark.parametrize("dialect", ["folder", "add", "manifest"])
@pytest.mark.parametrize("way", ["index", "manifest"])
def test_a_released_row_is_read_once_and_keeps_what_was_the_users(library, fex, dialect, way):
    row = released_row(library.root / "a", dialect)
    library.collection.put([row])
    library.collection.update([row.id], embeddings=[[1, 2]])
    assert local_file(row, fex) == row.id
    for expected, opened in ({"updated": 1}, [row.id]), ({"unchanged": 1}, []):
        counts = library.index() if way == "index" else library.manifest("uri", "a")
        assert (counts, library.opened) == (expected, opened)
    item = library.items()["a"]
    assert (item.metadata, item.embedding.tolist()) == (row.metadata, [1, 2])
    assert (item.picture["width"], item.descriptor.version) == (128, fex.format_version)


def test_a_released_row_moves_or_goes_unless_python_added_it(library):
    names = ("folder", "manifest", "add")
    library.collection.put([released_row(library.root / name, name) for name in names])
    library.move("folder", "moved")
    for name in names[1:]:
        (library.root / name).unlink()
    assert library.index() == {"moved": 1, "removed": 1}
    assert library.labels() == {"moved": "kept", "add": "kept"}
    assert library.items()["moved"].picture["width"] == 128


def test_a_newer_loader_reads_everything_again_and_an_extra_what_was_skipped(library, monkeypatch):
    library.fill("a")
    (library.root / "junk").write_text("junk")
    library.index()
    monkeypatch.setattr(writer, "LOADER_VERSION", writer.LOADER_VERSION + "+more")
    library.index()
    assert library.opened == [str(library.root / "junk")]
    monkeypatch.setattr(stamps, "_LOADER", "99")
    for decoded in ([1], []):
        assert (library.index(), library.decoded) == ({"unchanged": 1, "skipped": 1}, decoded)
    assert library.labels() == {"a": "a"}


@pytest.fixture
def flipped(library, tmp_path):
    """A library in which one bit of the descriptor of `a` has flipped on the disk."""
    library.fill("a", "b")
    export_collection(library.collection, tmp_path / "backup")
    good = library.items()["a"].descriptor.to_bytes()
    library.collection.close()
    db = sqlite3.connect(tmp_path / "db/collection.sqlite", isolation_level=None)
    bad = good[:99] + bytes([good[99] ^ 1]) + good[100:]
    assert db.execute("UPDATE descriptors SET data = ? WHERE data = ?", (bad, good)).rowcount == 1
    db.close()
    with Collection.open(tmp_path / "db") as library.collection:
        yield library


@pytest.mark.parametrize("way", ["index", "manifest", "moved", "removed"])
def test_a_flipped_bit_is_mended_and_costs_no_metadata(flipped, way):
    if way == "moved":
        flipped.move("a", "c")
    elif way == "removed":
        assert len(remove_paths(flipped.collection, flipped.root / "a").removed) == 1
    counts = flipped.manifest("uri", "a") if way == "manifest" else flipped.index()
    assert counts[{"moved": "moved", "removed": "added"}.get(way, "updated")] == 1
    assert sorted(flipped.labels().values()) == ["a", "b"]
    assert flipped.is_current() and flipped.collection.store.damaged() == []


def test_a_flipped_bit_fails_an_export_and_leaves_the_earlier_one(flipped, tmp_path):
    before = (tmp_path / "backup").read_bytes()
    with pytest.raises(DescriptorError, match="photos/a'"):
        export_collection(flipped.collection, tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes() == before


def test_what_is_forgotten_is_in_no_file(library, tmp_path):
    library.fill("a", "b", "c")
    library.collection.update([library.root / n for n in "ab"], [{"who": "Secret Name"}] * 2)
    remove_paths(library.collection, library.root / "a")
    remove_paths(library.collection, where={"who": "Secret Name"}, forget=True)
    files = [file for file in (tmp_path / "db").rglob("*") if file.is_file()]
    assert files and not any(b"Secret Name" in file.read_bytes() for file in files)
    assert library.labels() == {"c": "c"}


def test_a_row_has_a_local_file_while_that_is_its_picture(library, fex):
    path = library.put("a é:%", 1)
    library.index()
    library.manifest("id,uri", f"listed,{path.name}")
    library.collection.add([path, photo(1)], ["added", "array"])
    rows = library.collection.store.get([str(path), "listed", "added", "array"])
    rows.append(replace(rows[0], file=None))
    path.touch()
    assert [local_file(row, fex) for row in rows] == [*[str(path)] * 3, None, str(path)]
    library.put(path.name, 2)
    assert {local_file(row, fex) for row in rows} == {None}


def test_processes_store_what_threads_do(library, tmp_path, monkeypatch):
    monkeypatch.setattr("proxhist_index.ingest.sources.folders.indexing._LEAST_PROCESSES", 2)
    monkeypatch.setattr("proxhist_index.ingest.sources.folders.indexing._FILES_A_PROCESS", 1)
    for seed in range(20):
        library.put(str(seed), seed)
    (library.root / "junk").write_text("junk")
    assert library.index(workers=2, processes=True) == {"added": 20, "skipped": 1}
    assert library.decoded == []  # none in this process
    with Collection.open(tmp_path / "by threads") as other:
        assert index_paths(other, library.root).skipped == library.report.skipped
        assert list(other.store.scan()) == list(library.collection.store.scan())
        assert other.search(photo(3)) == library.collection.search(photo(3))
