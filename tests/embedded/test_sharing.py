"""Threads, other processes, fork and spawn."""

import multiprocessing
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from embedded import toy
from proxhist_index.embedded import connections, place
from proxhist_plugin import CollectionError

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
            assert np.array_equal(list(found.values()), points[list(found)])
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


def test_nothing_is_written_to_a_collection_that_has_been_replaced(folder, points):
    store = toy.open_store(folder)
    folder.rename(folder.with_name("old"))
    toy.open_store(folder).close()
    with pytest.raises(CollectionError, match="moved, deleted or replaced"):
        toy.put(store, points[:1], 600)


def test_a_closed_store_says_so(folder):
    store = toy.open_store(folder)
    store.close()
    store.close()
    with pytest.raises(CollectionError, match="is closed"):
        store.count()
    assert sorted(path.name for path in folder.iterdir()) == ["cache", "collection.sqlite"]
