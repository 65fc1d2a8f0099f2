"""Wrong folders, read-only places, network file systems and full disks."""

import errno
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest

from embedded import toy
from embedded.places import read_only_copy
from proxhist_index import Collection
from proxhist_index.embedded import place, slot_files
from proxhist_index.embedded.connections import ConnectionPool
from proxhist_plugin import CollectionError, UsageError


def test_a_file_is_no_collection(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"x")
    with pytest.raises(CollectionError, match="is a file, and a collection is a folder"):
        Collection.open(tmp_path / "a.jpg")
    with pytest.raises(CollectionError, match="Not a directory"):
        Collection.open(tmp_path / "a.jpg" / "db")
    with pytest.raises(UsageError):
        Collection.open("")


def test_a_folder_of_other_things_is_left_alone(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"x")
    with pytest.raises(CollectionError, match=r"holds other things \('a.jpg'\)"):
        Collection.open(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]


def test_looking_for_a_collection_leaves_no_trace(tmp_path):
    with pytest.raises(CollectionError, match="no collection"):
        Collection.open(tmp_path / "db", create=False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a b?c#d%20e", "写真", "caf\udce9"])
def test_any_name_will_do_for_the_folder(tmp_path, points, small_thresholds, name):
    toy.put(toy.open_store(tmp_path / name), points)
    toy.assert_answers(toy.open_store(tmp_path / name), points)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 3", "newer format 3"), ("PRAGMA application_id = 5", "another prog")],
)
def test_a_database_of_another_kind_is_refused(folder, statement, message):
    with closing(sqlite3.connect(folder / place.DATABASE)) as db:
        db.execute(statement)
    with pytest.raises(CollectionError, match=message):
        toy.open_store(folder)


def test_what_is_no_database_is_called_damaged(folder):
    (folder / place.DATABASE).write_bytes(b"not a database" * 100)
    with pytest.raises(CollectionError, match=r"collection\.sqlite is damaged"):
        toy.open_store(folder)


@pytest.mark.parametrize("with_caches", [True, False])
def test_an_emptied_database_is_not_taken_for_a_new_one(folder, with_caches):
    if not with_caches:
        shutil.rmtree(folder / "cache")
    (folder / place.DATABASE).write_bytes(b"")
    (folder / "collection.sqlite-wal").write_bytes(b"the last rows")
    with pytest.raises(CollectionError, match=r"collection\.sqlite is empty"):
        Collection.open(folder)
    assert (folder / "collection.sqlite-wal").read_bytes() == b"the last rows"


@pytest.mark.parametrize("step", ["_wait_for", "writing"])
def test_a_creation_that_was_cut_short_is_finished(tmp_path, points, monkeypatch, step):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ConnectionPool, step, interrupt)
        toy.open_store(tmp_path)
    assert ((tmp_path / place.DATABASE).stat().st_size == 0) == (step == "_wait_for")
    with closing(toy.open_store(tmp_path)) as store:
        toy.put(store, points[:5])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "collection.sqlite"]


@pytest.mark.parametrize("with_caches", [True, False])
def test_a_copy_opens_from_a_read_only_place(folder, points, with_caches):
    with closing(toy.open_store(folder)) as store:
        toy.assert_answers(store, points)  # compiles while it still may
    if not with_caches:
        shutil.rmtree(folder / "cache")
    with read_only_copy(folder) as copy, closing(toy.open_store(copy)) as store:
        toy.assert_answers(store, points)
        with pytest.raises(CollectionError, match="the place is read-only"):
            store.delete(["1"])


def test_a_reader_without_locks_notices_a_writer(folder, monkeypatch):
    reader = toy.open_store(folder, read_only=True)
    reader.pool.close_idle()
    monkeypatch.setattr(reader.pool, "why_unwritable", lambda: "the place is read-only")
    assert reader.count() == 600
    scan = reader.scan()
    next(scan)
    with closing(toy.open_store(folder)) as writer:
        writer.delete(["1"])
    with pytest.raises(CollectionError, match="written to while being read"):
        next(scan)
    assert reader.count() == 599
    with closing(toy.open_store(folder)) as writer:
        writer.delete(["2"])
        assert reader.count() == 598


def test_a_network_file_system_is_read_but_never_written(folder, points, monkeypatch):
    share = folder.with_name("my share")
    shutil.copytree(folder, share / "db")
    mounts = folder.with_name("mounts")
    point = str(share).replace(" ", r"\040")
    mounts.write_text(f"/dev/a / ext4 rw 0 0\nnas:/x {point} nfs4 rw 0 0\n")
    monkeypatch.setattr(place, "_MOUNTS", mounts)
    assert ConnectionPool(folder).why_unwritable() is None
    store = toy.open_store(share / "db")
    toy.assert_answers(store, points)
    for write in (lambda: store.delete(["1"]), lambda: toy.open_store(share / "new")):
        with pytest.raises(CollectionError, match=r"network file system \(nfs4\)"):
            write()
    (share / "db" / "collection.sqlite-wal").write_bytes(b"x")
    with pytest.raises(CollectionError, match="only a closed collection can be read"):
        store.count()


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("limit", [50_000, 150_000, 400_000])
def test_a_full_disk_leaves_the_collection_whole(folder, points, limit):
    store, more, stored = toy.open_store(folder), toy.vectors(5000, seed=1), 0
    toy.assert_answers(store, points)
    with files_limited_to(limit), pytest.raises(CollectionError, match="the disk is full"):
        while True:
            toy.put(store, more[stored : stored + 50], 600 + stored)
            stored += 50
    assert toy.open_store(folder).count() == 600 + stored
    toy.put(store, more[stored : stored + 50], 600 + stored)
    toy.assert_answers(store, np.vstack([points, more[: stored + 50]]))


def test_rows_can_be_deleted_when_there_is_no_room_to_compact(folder, points, monkeypatch):
    def no_room(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    store = toy.open_store(folder)
    monkeypatch.setattr(slot_files.SlotFile, "write", no_room)
    assert store.delete([str(n) for n in range(300, 600)]) == 300
    toy.assert_answers(store, points[:300])
    assert len(list(folder.glob("cache/toy*"))) == 3
