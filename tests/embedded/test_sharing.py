"""Threads, other processes, fork and spawn."""

import multiprocessing
import os
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from embedded import toy
from proxhist_index.embedded import connections, place
from proxhist_plugin import CollectionError
from proxhist_plugin.filters import parse_filter

FORK = multiprocessing.get_context("fork")

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


def started(target, *args, context=FORK):
    process = context.Process(target=target, args=args, daemon=True)
    process.start()
    return process


def succeeds(process):
    process.join(300)
    return process.exitcode == 0


def churn(store, points):
    """Renew the last hundred rows again and again, which regrows and compacts the caches."""
    for _ in range(15):
        store.delete([str(n) for n in range(500, 600)])
        toy.put(store, points[500:], 500)
    toy.put(store, points[:1], 600)


@pytest.mark.parametrize("writer", ["thread", "process"])
def test_searches_run_while_a_writer_churns(folder, points, writer):
    store = toy.open_store(folder, read_only=writer == "process")

    def search_until_the_last_commit(n):
        searches = 0
        while store.count() <= 600 and worker.is_alive():
            found = toy.shortlist(store, points[n], 20, {"n": {"lt": 500}} if n % 2 else None)
            assert n in found
            assert np.array_equal(list(found.values()), points[[row % 600 for row in found]])
            assert sum(len(page.records["toy"]) for page in store.scan_records(["toy"])) >= 500
            searches += 1
        return searches

    if writer == "thread":
        worker = threading.Thread(target=churn, args=(store, points))
        worker.start()
    else:
        worker = started(lambda: churn(toy.open_store(folder), points))
    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(search_until_the_last_commit, [10, 11])) > 0
    worker.join()
    assert 600 in toy.shortlist(store, points[0], 5)


def test_writers_that_start_together_take_turns(tmp_path, points, small_thresholds):
    def write(start):
        with closing(toy.open_store(tmp_path / "db")) as store:
            for n in range(start, start + 200, 20):
                toy.put(store, points[n : n + 20], n)

    assert all(map(succeeds, [started(write, start) for start in (0, 200, 400)]))
    store = toy.open_store(tmp_path / "db")
    found = toy.shortlist(store, points[0], 600)
    assert np.array_equal([found[n] for n in range(600)], points)


def test_a_writer_that_has_waited_too_long_is_told_why(folder, monkeypatch):
    monkeypatch.setattr(connections, "WAIT_SECONDS", 0)
    with closing(sqlite3.connect(folder / place.DATABASE)) as other:
        other.execute("BEGIN IMMEDIATE")
        store = toy.open_store(folder)
        assert store.count() == 600
        with pytest.raises(CollectionError, match="another process is writing"):
            store.delete(["1"])
    assert store.delete(["1"]) == 1


def test_a_scan_and_its_notes_come_from_one_snapshot(tmp_path):
    writer = toy.open_store(tmp_path)
    toy.put(writer, toy.vectors(1500))
    reader = toy.open_store(tmp_path, read_only=True)
    scan = reader.scan()
    first = next(scan)
    writer.delete([str(n) for n in range(1000, 1500)])
    writer.write_notes({"gone": {}})
    assert reader.read_notes() == {}
    assert len(first) + sum(map(len, scan)) == 1500
    assert reader.read_notes() == {"gone": {}}


@pytest.mark.parametrize("while_scanning", [False, True])
def test_a_child_keeps_what_it_writes_after_its_parent_has_closed(folder, points, while_scanning):
    """With its parent's idea of the locks, it would write to a log that the parent deletes."""
    store, searched, closed = toy.open_store(folder), FORK.Event(), FORK.Event()
    toy.assert_answers(store, points)
    scan = store.scan()
    if while_scanning:
        next(scan)

    def child():
        toy.assert_answers(store, points)
        searched.set()
        closed.wait()
        toy.put(store, points[:1], 600)
        os._exit(0)

    process = started(child)
    assert searched.wait(300)
    scan.close()
    store.close()
    closed.set()
    assert succeeds(process)
    assert toy.open_store(folder).count() == 601


def test_a_fork_waits_for_a_thread_that_is_writing(folder, points):
    store = toy.open_store(folder)
    writer = threading.Thread(target=churn, args=(store, points))
    writer.start()
    children = [started(toy.put, store, points[:1], 1000 + n) for n in range(5)]
    writer.join()
    assert all(map(succeeds, children))
    assert store.count() == 606


def test_a_spawned_process_writes_and_its_parent_sees_it(folder):
    store = toy.open_store(folder, read_only=True)
    assert store.count() == 600
    assert succeeds(started(toy.add_one, folder, context=multiprocessing.get_context("spawn")))
    assert 600 in toy.shortlist(store, toy.vectors(1, seed=7)[0], 5)


def test_adding_the_same_pictures_again_hides_none_from_a_search_under_way(folder, points):
    store = toy.open_store(folder)
    found = store.shortlist("toy", points[0], 10)
    toy.put(store, points)
    assert None not in found.fetch(range(10))


def test_a_log_past_its_limit_is_emptied(folder, monkeypatch):
    monkeypatch.setattr(connections, "_LOG_LIMIT", 100_000)
    store, sizes = toy.open_store(folder), []
    for seed in range(10):
        toy.put(store, toy.vectors(100, seed), 600 + 100 * seed)
        sizes.append((folder / "collection.sqlite-wal").stat().st_size)
    assert max(sizes) <= 100_000 < (folder / "collection.sqlite").stat().st_size


def renamed(new, folder):
    folder.rename(folder.with_name("old"))
    new.rename(folder)


def deleted_and_copied(new, folder):
    shutil.rmtree(folder)
    shutil.copytree(new, folder)


def file_renamed(new, folder):
    (new / place.DATABASE).replace(folder / place.DATABASE)


def link_turned(new, folder):
    folder.with_name("link").unlink()
    folder.with_name("link").symlink_to(new)


@pytest.fixture
def replacement(tmp_path):
    with closing(toy.open_store(tmp_path / "new")) as store:
        toy.put(store, toy.vectors(50, seed=3))
    return tmp_path / "new"


@pytest.mark.parametrize("replace", [renamed, deleted_and_copied, file_renamed, link_turned])
def test_a_collection_that_has_been_replaced_is_not_used(folder, points, replacement, replace):
    folder.with_name("link").symlink_to(folder)
    store = toy.open_store(folder.with_name("link"))
    toy.assert_answers(store, points)
    replace(replacement, folder)
    for use in (store.count, lambda: store.get(["1"]), lambda: toy.put(store, points[:1], 600)):
        with pytest.raises(CollectionError, match="moved, deleted or replaced"):
            use()
    store.close()
    assert toy.open_store(folder.with_name("link")).count() == 50


@pytest.mark.parametrize("related", [False, True])
def test_a_reader_follows_a_database_that_is_copied_over(folder, points, replacement, related):
    """The related one has made as many commits since the two parted, but other ones."""
    if related:
        shutil.rmtree(replacement)
        shutil.copytree(folder, replacement)
        for path, kept in ((folder, 599), (replacement, 595)):
            with closing(toy.open_store(path)) as store:
                store.delete([str(n) for n in range(kept, 600)])
    reader, low = toy.open_store(folder, read_only=True), parse_filter({"n": {"gte": 10}})
    assert reader.count(low) == 590 - related
    time.sleep(0.02)  # a file's times move in steps of milliseconds
    shutil.copyfile(replacement / place.DATABASE, folder / place.DATABASE)
    assert reader.count(low) == (585 if related else 40)
    toy.assert_answers(reader, points[:595] if related else toy.vectors(50, seed=3))


def test_a_closed_store_says_so(folder):
    store = toy.open_store(folder)
    store.close()
    store.close()
    with pytest.raises(CollectionError, match="is closed"):
        store.count()
    assert sorted(path.name for path in folder.iterdir()) == ["cache", "collection.sqlite"]
