"""Indexing follows the folder."""

import os
import shutil

import pytest

from pictures import flat
from proxhist_index import Collection, index_paths
from proxhist_index.ingest import describing
from proxhist_plugin import ImageError, UsageError
from proxhist_plugin.store import Row


def test_a_second_run_opens_no_file(library):
    library.fill("a.jpg", "deep/er/b.PNG", "no extension")
    (library.root / "film.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(1000))
    (library.root / "empty.jpg").touch()
    assert library.index() == {"unchanged": 3, "skipped": 2}
    first = library.report.skipped
    assert library.index() == {"unchanged": 3, "skipped": 2}
    assert library.opened == []
    assert library.report.skipped == first
    assert [skipped.reason[:13] for skipped in first] == ["the file is e", "a video, not "]


def test_a_skipped_file_is_read_again_once_it_changes(library):
    whole = library.put("a.jpg", 1, "JPEG").read_bytes()
    (library.root / "a.jpg").write_bytes(whole[: len(whole) // 2])
    assert library.index() == {"skipped": 1}
    (library.root / "a.jpg").write_bytes(whole)
    assert library.index() == {"added": 1}


def test_a_file_that_the_disk_refused_is_tried_again(library, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    library.put("a", 1)
    with monkeypatch.context() as patch:
        patch.setattr(describing, "open_picture", refuse)
        library.index()
    assert library.report.skipped[0].reason == "permission denied"
    assert library.index() == {"added": 1}


def test_a_changed_file_keeps_its_metadata_even_with_its_old_size_and_time(library):
    library.fill("a", "b")
    before = (library.root / "a").stat()
    os.utime(library.put("a", 9), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert library.index() == {"updated": 1, "unchanged": 1}
    assert library.labels() == {"a": "a", "b": "b"}
    assert library.is_current()


def test_a_touched_file_is_not_decoded_and_then_not_read(library):
    library.fill("a")
    (library.root / "a").touch()
    assert (library.index(), library.decoded) == ({"unchanged": 1}, [])
    assert (library.index(), library.opened) == ({"unchanged": 1}, [])


def test_a_file_changed_while_it_is_read_is_caught_by_the_next_run(library, monkeypatch):
    library.put("a", 1)
    digest_of = describing.digest_of
    with monkeypatch.context() as patch:
        patch.setattr(describing, "digest_of", lambda file: library.put("a", 2) and digest_of(file))
        library.index()
    assert library.index() == {"updated": 1}
    assert library.is_current()


def test_a_file_turned_to_garbage_keeps_its_row(library):
    library.fill("a")
    (library.root / "a").write_bytes(b"garbage")
    assert library.index() == {"skipped": 1}
    assert library.labels() == {"a": "a"}


def test_a_moved_file_keeps_its_metadata_and_a_copy_gets_none(library):
    library.fill("x/a", "b")
    shutil.copy(library.root / "b", library.root / "copy of b")
    shutil.copy(library.root / "x/a", library.root / "0 copy of a")
    library.move("x", "y")
    assert library.index() == {"moved": 1, "added": 2, "unchanged": 1}
    assert library.labels() == {"y/a": "x/a", "b": "b", "copy of b": None, "0 copy of a": None}
    assert library.decoded == []


@pytest.mark.parametrize("batch", [1, 512])
def test_metadata_follows_swaps_and_renumbering(library, monkeypatch, batch):
    monkeypatch.setattr(type(library.collection.store), "batch_size", batch)
    library.fill("a", "b", "c", "d", "1", "2", "3")
    library.collection.update([library.root / "c", library.root / "1"], [{}, {}])
    for old, new in ("at", "ba", "tb", "ct", "dc", "td", "34", "23", "12"):
        library.move(old, new)
    library.index()
    expected = {"a": "b", "b": "a", "c": "d", "d": None, "2": None, "3": "2", "4": "3"}
    assert library.labels() == expected
    assert library.is_current()


def test_an_edit_that_leaves_a_backup_keeps_the_metadata_on_both(library):
    library.fill("a")
    library.move("a", "a_original")
    library.put("a", 9)
    library.index()
    assert library.labels() == {"a": "a", "a_original": "a"}


def test_an_edit_saved_aside_and_moved_over_keeps_the_metadata(library):
    library.fill("a")
    library.put("edited", 9)
    library.index()
    library.move("edited", "a")
    library.index()
    assert library.labels() == {"a": "a"}


def test_a_placeholder_picture_carries_no_metadata_to_other_products(library):
    library.fill("a", "b", "c")
    library.put("a", 9)
    (library.root / "b").unlink()
    library.index()
    library.put("new", 0)
    library.put("c", 1)
    library.index()
    assert library.labels() == {"a": "a", "c": "c", "new": None}


@pytest.mark.parametrize("old_place", ["gone", "empty", "still a way in"])
def test_a_moved_library_is_recognized(library, tmp_path, old_place):
    names = [f"{shop}/main/1" for shop in "abc"]
    for name in names:
        library.put(name, 0)
    library.index()
    library.collection.update([library.root / n for n in names], [{"is": n} for n in names])
    old, library.root = library.root, tmp_path / "elsewhere"
    if old_place == "still a way in":
        library.root.symlink_to(old)
    else:
        shutil.copytree(old, library.root, copy_function=shutil.copy)
        shutil.rmtree(old)
    if old_place == "empty":
        old.mkdir()
    assert (library.index(), library.decoded) == ({"moved": 3}, [])
    assert library.labels() == {name: name for name in names}
    assert (library.index(), library.opened) == ({"unchanged": 3}, [])


def test_a_disk_that_comes_back_beside_its_backup_gets_its_metadata_back(library, tmp_path):
    library.fill("a")
    shutil.copytree(library.root, tmp_path / "backup")
    library.root.rename(tmp_path / "unplugged")
    library.index(tmp_path / "backup")
    (tmp_path / "unplugged").rename(library.root)
    assert library.index() == {"added": 1}
    assert library.labels() == {"a": "a", f"{tmp_path}/backup/a": "a"}


@pytest.mark.parametrize("renames", [1, 12])
def test_a_disk_gets_its_metadata_back_whatever_became_of_its_backup(library, tmp_path, renames):
    library.fill("a", "b")
    backup = shutil.copytree(library.root, tmp_path / "backup")
    library.root.rename(tmp_path / "unplugged")
    library.index(backup)
    for number in range(renames):
        library.index(backup := backup.rename(tmp_path / f"backup {number}"))
    library.put(backup / "b", 9)
    library.index(backup)
    (tmp_path / "unplugged").rename(library.root)
    assert library.index() == {"added": 2}
    assert [library.labels()[name] for name in "ab"] == ["a", "b"]


@pytest.mark.parametrize("order", [("index", "manifest"), ("manifest", "index"), ("manifest",)])
def test_a_folder_and_a_manifest_of_the_same_files_agree(library, order):
    for seed, name in enumerate("abc"):
        library.put(name, seed)
    for way in order:
        library.index() if way == "index" else library.manifest("uri,is", "a,a", "b,b", "c,c")
    library.put("a", 9)
    (library.root / "b").unlink()
    assert library.index() == {"updated": 1, "removed": 1, "unchanged": 1}
    assert library.labels() == {"a": "a", "c": "c"}
    assert (library.manifest("uri,is", "a,a", "c,c"), library.opened) == ({"unchanged": 2}, [])


@pytest.mark.parametrize(("name", "seed"), [("a", 0), ("elsewhere/z", 0), ("a", 9)])
def test_a_removed_rows_metadata_returns_with_its_file(library, name, seed):
    library.fill("a", "b")
    (library.root / "a").unlink()
    assert library.index() == {"removed": 1, "unchanged": 1}
    library.put(name, seed)
    assert library.index() == {"added": 1, "unchanged": 1}
    assert library.labels() == {name: "a", "b": "b"}


def test_rows_added_from_python_stay(library):
    library.fill("a")
    by_path, by_id = library.put("by path", 1), library.put("by id", 2)
    library.collection.add([by_path], metadata=[{"is": "mine"}])
    library.collection.add([by_id, flat((1, 2, 3))], ids=[by_id, library.root / "no file"])
    assert library.index() == {"unchanged": 3}
    library.put("by path", 3)
    assert library.index() == {"unchanged": 2, "updated": 1}
    by_path.unlink()
    library.move("by id", "moved")
    assert library.index() == {"unchanged": 1, "added": 1}
    assert library.labels().keys() == {"a", "by path", "by id", "no file", "moved"}
    assert library.labels()["by path"] == "mine"


def test_rows_of_another_kind_of_sync_are_left_alone(library, fex):
    row = Row(
        str(library.put("a", 1)), fex.extract(flat((1, 2, 3))).to_bytes(), {"uri": "/b"}, "uri:1:x"
    )
    library.collection.put([row])
    before = library.collection.store.get([row.id])
    assert library.index() == {"unchanged": 1}
    assert library.collection.store.get([row.id]) == before


def test_a_dry_run_tells_what_the_real_one_does_and_stores_nothing(library):
    library.fill("same", "edited", "moved", "gone")
    library.put("edited", 8)
    library.put("new", 9)
    library.move("moved", "there")
    (library.root / "gone").unlink()
    (library.root / "junk").write_text("junk")
    store = library.collection.store
    before = list(store.scan()), store.read_notes()
    told = library.index(dry_run=True)
    assert (list(store.scan()), store.read_notes()) == before
    assert {(c.action, c.path.rpartition("/")[2]) for c in library.report.changes} == {
        ("updated", "edited"),
        ("added", "new"),
        ("moved", "there"),
        ("removed", "gone"),
    }
    assert library.index() == told


def test_sidecars_links_pipes_and_odd_names_do_no_harm(library):
    odd = os.fsdecode(b"caf\xe9\n.jpg")
    library.put(odd, 1)
    for name in ("._a.jpg", ".DS_Store", "Thumbs.db", "a.XMP", ".git/x", "@eaDir/x"):
        library.put(name, 2)
    os.mkfifo(library.root / "pipe.jpg")
    (library.root / "up").symlink_to(library.root.parent)
    (library.root / "self").symlink_to("self")
    (library.root / "link").symlink_to(odd)
    assert library.index() == {"added": 2, "skipped": 3}
    assert library.labels().keys() == {odd, "link"}
    assert library.index([library.root / "Thumbs.db", library.root / odd]) == {"unchanged": 1}


def test_the_collection_may_lie_in_the_folder(library):
    library.put("a", 1)
    with Collection.open(library.root / "photos.db") as inside:
        report = index_paths(inside, [library.root, library.root / "a", f"{library.root}/"])
    assert (report.added, report.skipped, report.kept) == (1, [], [])


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("*.GIF", {"raw/b", "x/raw/c"}),
        ("raw", {"a.gif"}),
        ("raw/", {"a.gif"}),
        ("**/raw/**", {"a.gif"}),
        ("x/raw", {"a.gif", "raw/b"}),
        ("./raw", {"a.gif", "x/raw/c"}),
        ("photos/raw/*", {"a.gif", "x/raw/c"}),
    ],
)
@pytest.mark.parametrize("named", [["."], ["a.gif", "raw/b", "x/raw/c"]])
def test_exclusions(library, monkeypatch, pattern, left, named):
    for seed, name in enumerate(["a.gif", "raw/b", "x/raw/c"]):
        library.put(name, seed)
    monkeypatch.chdir(library.root)
    library.index(named, exclude=[pattern])
    assert library.labels().keys() == left


def test_a_host_database_follows_the_folder_too(library, tmp_path):
    pytest.importorskip("lancedb", reason="needs the 'lancedb' extra")
    odd = os.fsdecode(b"caf\xe9")
    with Collection.open(f"lancedb://{tmp_path}/lance") as library.collection:
        library.fill("a", "b", odd)
        library.move("a", "moved")
        (library.root / "b").touch()
        library.move(odd, "../away")
        assert library.index() == {"moved": 1, "unchanged": 1, "removed": 1}
        library.move("../away", odd)
        assert library.index() == {"added": 1, "unchanged": 2}
        assert library.labels() == {"moved": "a", "b": "b", odd: odd}
        assert (library.index(), library.opened) == ({"unchanged": 3}, [])


def test_missing_paths(library):
    library.put("a", 1)
    with pytest.raises(ImageError, match="nowhere: no such file"):
        library.index(library.root / "nowhere")
    with pytest.raises(UsageError, match="not a path"):
        library.index([""])
    assert library.index([library.root / "nowhere", library.root]) == {"added": 1, "skipped": 1}
