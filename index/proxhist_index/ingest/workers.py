"""Describe jobs, and derive their vectors and records, on all cores and in order."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any

from proxhist_index.ingest.describing import Job, describe
from proxhist_index.ingest.run import Run, derive
from proxhist_index.schema import schema_of
from proxhist_plugin import Extractor, ProxhistError
from proxhist_plugin.describing import Describer
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.store import Schema
from proxhist_plugin.support.threads import in_batches, worker_count

# Deriving costs less for many rows at once, so quick pictures travel in groups. Slow ones, which
# are also the large ones, travel alone.
_GROUP_SECONDS = 0.05
_MOST_FILES, _MOST_IN_MEMORY, _MOST_ROWS = 64, 16, 256  # in a group

Done = tuple[list[Job], float]  # with the seconds that a picture took


@dataclass(frozen=True)
class _Task:
    """What a worker does with a group. No model is loaded until there is a picture."""

    describer: Callable[[], Describer]
    schema: Callable[[], Schema | None]  # None in a dry run
    channel_order: ChannelOrder
    known: Container[str]

    def __call__(self, jobs: list[Job]) -> Done:
        start, pictures = time.perf_counter(), [job for job in jobs if job.picture is not None]
        for batch in in_batches(pictures, self.describer().batch_size) if pictures else ():
            describe(self.describer(), batch, self.channel_order, self.known)
        seconds = (time.perf_counter() - start) / len(pictures) if pictures else 0
        if schema := self.schema():
            derive(schema, [job for job in jobs if job.row.descriptor and job.has_new_picture])
        return jobs, seconds


class Workers:
    """Threads or, for many small files, processes: these share no interpreter lock.

    `known` has the digests of content that needs no describing.
    """

    def __init__(
        self,
        run: Run,
        count: int | None,
        channel_order: ChannelOrder = "rgb",
        known: Container[str] = (),
        as_processes: bool = False,
    ) -> None:
        self._run, self._count, self._as_processes = run, worker_count(count), as_processes
        self._task = _Task(
            cache(run.collection.describer),
            lambda: None if run.dry_run else run.collection.schema,
            channel_order,
            known,
        )
        self._affordable = 1  # pictures in `_GROUP_SECONDS`

    def complete(self, jobs: Iterable[Job]) -> Generator[Job, None, None]:
        """It reads only a little ahead of what has been taken."""
        rest = self._groups(jobs)
        head = list(islice(rest, 2))
        is_alone = self._count == 1 or len(head) < 2  # a pool would only slow one group down
        groups = chain(head, rest)
        for group, seconds in map(self._task, groups) if is_alone else self._pooled(groups):
            if seconds:
                self._affordable = int(_GROUP_SECONDS / seconds)
            yield from group

    def _groups(self, jobs: Iterable[Job]) -> Iterator[list[Job]]:
        """A group's pictures make whole batches for the models."""
        group: list[Job] = []
        pictures = 0
        for job in jobs:
            group.append(job)
            is_full = len(group) >= _MOST_ROWS
            if job.picture is not None:
                pictures += 1
                most = _MOST_FILES if isinstance(job.picture, str) else _MOST_IN_MEMORY
                is_whole = pictures % self._task.describer().batch_size == 0
                is_full |= is_whole and pictures >= min(self._affordable, most)
            if is_full:
                yield group
                group, pictures = [], 0
        if group:
            yield group

    def _pooled(self, groups: Iterable[list[Job]]) -> Iterator[Done]:
        pool, task = self._pool()
        pending: deque[Future[Done]] = deque()
        try:
            for group in groups:
                pending.append(pool.submit(task, group))
                while pending and (pending[0].done() or len(pending) >= 2 * self._count):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor as error:
            raise ProxhistError(
                "a worker process died, perhaps for want of memory; what was read is stored: "
                "run the command again with fewer --workers"
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)

    def _pool(self) -> tuple[Executor, Callable[[list[Job]], Done]]:
        if not self._as_processes:
            return ThreadPoolExecutor(self._count, thread_name_prefix="proxhist"), self._task
        from concurrent.futures import ProcessPoolExecutor

        collection = self._run.collection
        settings = collection.extractor, collection.embedding, self._task.known
        context = multiprocessing.get_context("spawn")  # FAISS and numba do not survive a fork
        return ProcessPoolExecutor(self._count, context, _start_process, settings), _in_process


_process_task: _Task  # exists only in a worker process


def _start_process(fex: Extractor, embedding: dict[str, Any] | None, known: Container[str]) -> None:
    global _process_task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    describer, schema = Describer(fex), schema_of(fex, embedding)
    _process_task = _Task(lambda: describer, lambda: schema, "rgb", known)


def _in_process(jobs: list[Job]) -> Done:
    return _process_task(jobs)


def _end_with_parent() -> None:
    """After `kill -9`, a worker would wait for its next group for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
