"""A row goes only if a successful listing shows its file gone."""

import dataclasses
import os
import shutil

import pytest

from proxhist_index import remove_paths
from proxhist_index.ingest.sources.folders import indexing, listing
from proxhist_plugin import UsageError


def kept(library):
    return {each.path.rpartition("/")[2]: each.reason for each in library.report.kept}


@pytest.fixture
def mount(library, monkeypatch):
    """Makes the listing show the folder `disk` as the top of another file system, or not."""
    mounted, list_paths = [], indexing.list_paths

    def listed(*arguments):
        seen, top = list_paths(*arguments), str(library.root / "disk")
        if mounted[-1]:
            folder = seen.folders[top]
            seen.folders[top] = dataclasses.replace(folder, disk=mounted[-1], is_mount=True)
        return seen

    monkeypatch.setattr(indexing, "list_paths", listed)
    return mounted.append


def test_deleted_files_and_folders_lose_their_rows(library):
    library.fill("a", "b", "emptied/c", "emptied/sub/d", "deleted/sub/e")
    for name in ("a", "emptied/c"):
        (library.root / name).unlink()
    for name in ("emptied/sub", "deleted"):
        shutil.rmtree(library.root / name)
    assert library.index() == {"removed": 4, "unchanged": 1}
    assert kept(library) == {}


def test_only_the_named_folders_lose_rows(library):
    library.fill("x/a", "x/b", "x2/a", "x2/b")
    for name in ("x/a", "x2/a"):
        (library.root / name).unlink()
    assert library.index(library.root / "x") == {"removed": 1, "unchanged": 1}
    assert library.index([library.root / "x2/a", library.root / "x2/b"]).get("removed") is None
    assert library.labels().keys() == {"x/b", "x2/a", "x2/b"}


def test_a_named_folder_that_is_empty_removes_nothing(library):
    library.fill("a", "sub/b")
    (library.root / "a").unlink()
    shutil.rmtree(library.root / "sub")
    (library.root / ".DS_Store").touch()
    assert library.index() == {}
    assert kept(library) == {"photos": "empty, perhaps not mounted; 2 rows stay"}


def test_an_empty_folder_in_place_of_another_removes_nothing(library, tmp_path):
    library.fill("a", "disk/sub/b")
    (library.root / "disk").rename(tmp_path / "unplugged")
    (library.root / "disk").mkdir()
    for seed in (8, 9):
        library.put("a", seed)
        assert library.index() == {"updated": 1}
        assert "not mounted; 1 row stays" in kept(library)["disk"]


@pytest.mark.parametrize("now", ["no mount point", "a stray file", "another disk"])
def test_an_unmounted_disk_removes_nothing(library, mount, now):
    mount(7)
    library.fill("a", "disk/b", "disk/sub/c")
    shutil.rmtree(library.root / "disk")
    if now != "no mount point":
        library.put("disk/other", 9)
    mount(8 if now == "another disk" else None)
    for _ in range(2):
        assert "removed" not in library.index()
        assert kept(library)["disk"].endswith("2 rows stay")


@pytest.mark.parametrize("named", ["disk/photos", "disk/photos/a"])
@pytest.mark.parametrize("now", ["a bare mount point", "a stray file", "no mount point"])
def test_a_disk_of_which_only_a_part_was_indexed_keeps_its_rows(library, monkeypatch, named, now):
    library.put("disk/photos/a", 1)
    library.put("b", 2)
    with monkeypatch.context() as patch:
        patch.setattr(listing._Walker, "_disk", lambda *_: 7)
        library.index(library.root / named)
    shutil.rmtree(library.root / "disk")
    if now == "a bare mount point":
        (library.root / "disk").mkdir()
    elif now == "a stray file":
        library.put("disk/stray", 3)
    for _ in range(2):
        assert "removed" not in library.index()
        assert library.report.kept[0].reason.endswith("not mounted; 1 row stays")


def test_a_deleted_folder_that_was_indexed_by_itself_loses_its_rows(library):
    library.index(library.put("x/y/a", 1).parent)
    library.put("b", 2)
    shutil.rmtree(library.root / "x")
    assert library.index() == {"added": 1, "removed": 1}


def test_a_disk_that_was_copied_to_another_is_followed(library, mount):
    mount(7)
    library.fill("disk/a", "disk/b", "disk/c")
    (library.root / "disk/a").unlink()
    mount(8)
    assert library.index() == {"removed": 1, "unchanged": 2}


def test_unreadable_excluded_and_hidden_parts_remove_nothing(library, monkeypatch):
    library.fill("a", "locked/sub/b", "raw/c", "d.gif")
    library.index(library.put(".hidden/e", 9).parent)
    (library.root / "raw/c").unlink()
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert library.index(exclude=["raw", "*.gif"]) == {"unchanged": 1, "skipped": 1}
    assert kept(library) == {
        ".hidden": "hidden; 1 row stays",
        "d.gif": "excluded; 1 row stays",
        "locked": "permission denied; 1 row stays",
        "raw": "excluded; 1 row stays",
    }


def test_a_link_whose_target_is_away_keeps_its_row(library, tmp_path):
    target = library.put("../target", 1)
    (library.root / "link").symlink_to(target)
    library.index()
    target.unlink()
    assert library.index() == {"skipped": 1}
    assert library.labels().keys() == {"link"}


def test_remove_by_id_path_folder_and_filter(library, monkeypatch):
    library.fill("a", "b", "x/c", "x/sub/d", "x2/e")
    library.collection.add([library.root / "a"], ids=["sku-1"])
    monkeypatch.chdir(library.root)
    assert len(remove_paths(library.collection, ".", dry_run=True).removed) == 5
    report = remove_paths(library.collection, ["sku-1", "a", "x/", "nothing"])
    assert (len(report.removed), report.unmatched) == (4, ["nothing"])
    assert remove_paths(library.collection, "x2", where={"is": "b"}).removed == []
    remove_paths(library.collection, where={"is": "b"})
    assert library.labels().keys() == {"x2/e"}
    for nothing in (None, [""]):
        with pytest.raises(UsageError):
            remove_paths(library.collection, nothing)


def test_removed_metadata_returns_unless_it_is_forgotten(library):
    library.fill("a", "b", "c")
    remove_paths(library.collection, [library.root / "a", library.root / "b"])
    remove_paths(library.collection, [library.root / "b", library.root / "c"], forget=True)
    assert library.index() == {"added": 3}
    assert library.labels() == {"a": "a", "b": None, "c": None}
