"""Reviews of duplicates: each runs on between requests, and is kept for the next one to ask."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from proxhist_index import Collection
from proxhist_index.copies import Member, Progress
from proxhist_index.ingest.local_files import local_path
from proxhist_plugin import CollectionError, ProxhistError

_KEPT = 4  # reviews
_UNWATCHED = 10.0  # seconds without a request, after which a review gives way to a newer one

Finder = Callable[[Progress], list[list[Member]]]
_FileState = tuple[int, int, int] | None


class _Abandoned(Exception):
    """Stops a review that nobody waits for."""


@dataclass
class _Review:
    asked_at: float = 0.0
    progress: dict[str, Any] | None = None
    error: ProxhistError | None = None
    groups: list[list[dict[str, Any]]] | None = None
    states: dict[str | None, _FileState] = field(default_factory=dict)  # by path, when it ended


class Reviews:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._reviews: dict[str, _Review] = {}  # the one that was asked for last comes last
        self._lock = threading.Lock()
        self._running = threading.Lock()  # one review takes every core

    def status(self, key: str, find: Finder) -> dict[str, Any]:
        """The progress or the groups of the review with this key. `find` starts it if it is new."""
        with self._lock:
            known = self._reviews.pop(key, None)
            if known and known.error:
                raise known.error  # and the next request tries again
            review = self._reviews[key] = known or _Review()
            review.asked_at = time.monotonic()
            if len(self._reviews) > _KEPT:
                del self._reviews[next(iter(self._reviews))]
        if not known:
            threading.Thread(target=self._run, args=(key, review, find), daemon=True).start()
        if review.groups is None:
            return {"progress": review.progress, "groups": None}
        return {"progress": None, "groups": _still_true(review.groups, review.states)}

    def _run(self, key: str, review: _Review, find: Finder) -> None:
        def report(stage: str, done: int, total: int | None) -> None:
            review.progress = {"stage": stage, "done": done, "total": total}
            with self._lock:
                if self._reviews.get(key) is not review:
                    raise _Abandoned
                awaited = sum(r.groups is None and not r.error for r in self._reviews.values())
                if awaited > 1 and time.monotonic() - review.asked_at > _UNWATCHED:
                    del self._reviews[key]
                    raise _Abandoned

        try:
            report("waiting for another review", 0, None)
            with self._running:
                report("starting", 0, None)
                groups = [self._with_paths(members) for members in find(report)]
            review.states = {m["path"]: _state(m["path"]) for group in groups for m in group}
            review.groups = groups
        except _Abandoned:
            pass
        except ProxhistError as error:
            review.error = error
        except Exception:  # or the page would wait for ever
            logging.getLogger(__name__).exception("a review of duplicates failed")
            review.error = CollectionError("the review failed: the server's log has the cause")

    def _with_paths(self, members: list[Member]) -> list[dict[str, Any]]:
        rows = self._collection.store.get([str(member.id) for member in members])
        pairs = zip(members, rows, strict=True)
        return [asdict(member) | {"path": row and local_path(row)} for member, row in pairs]


def _still_true(
    groups: list[list[dict[str, Any]]], states: dict[str | None, _FileState]
) -> list[list[dict[str, Any]]]:
    """Leave out each file that has gone or changed since, and its whole group if it was the first.

    People delete what a review lists. Without the first, a copy may be the last one there is.
    """
    kept = ([m for m in group if _state(m["path"]) == states[m["path"]]] for group in groups)
    return [group for group in kept if len(group) > 1 and group[0]["kind"] == "keep"]


def _state(path: str | None) -> _FileState:
    try:
        status = Path(path).stat() if path else None
    except OSError:
        return None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)
