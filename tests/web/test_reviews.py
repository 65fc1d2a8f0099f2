"""Reviews of duplicates run between requests. These tests play the search's part themselves."""

import threading
import time

import pytest

from proxhist_adapters.web import reviews
from proxhist_plugin import UsageError


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_review_runs_once_however_often_it_is_asked_for():
    kept, runs, may_end = reviews.Reviews(None), [], threading.Event()

    def find(progress):
        runs.append(progress("comparing", 1, 2))
        may_end.wait(30)
        return []

    halfway = {"progress": {"stage": "comparing", "done": 1, "total": 2}, "groups": None}
    until(lambda: kept.status("a", find) == halfway)
    may_end.set()
    until(lambda: kept.status("a", find) == {"progress": None, "groups": []})
    assert len(runs) == 1


def test_a_review_that_nobody_watches_gives_way(monkeypatch):
    monkeypatch.setattr(reviews, "_UNWATCHED", 0.2)
    kept, began = reviews.Reviews(None), threading.Event()

    def endless(progress):
        began.set()
        while True:
            progress("comparing", 0, None)
            time.sleep(0.005)

    kept.status("old", endless)
    assert began.wait(30)
    until(lambda: kept.status("new", lambda _: [])["groups"] == [])


def test_a_failure_is_told_once_and_then_tried_again():
    kept = reviews.Reviews(None)

    def fail(_):
        raise UsageError("too loose")

    with pytest.raises(UsageError, match="too loose"):
        until(lambda: kept.status("a", fail)["groups"])
    until(lambda: kept.status("a", lambda _: [])["groups"] == [])
