"""Run a function over a stream on several threads, in order and with bounded memory."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from proxhist_plugin.errors import UsageError

T = TypeVar("T")
R = TypeVar("R")

_CHUNK_SECONDS = 0.02
_LARGEST_CHUNK = 16


def worker_count(workers: int | None) -> int:
    """`workers`, or the number of cores that this process may use."""
    if workers is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if workers < 1:
        raise UsageError(f"workers must be at least 1, not {workers}")
    return workers


def in_batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of `size` items, and a last one of the rest."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def map_in_order(
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None
) -> Iterator[R]:
    """Like `map`, on `workers` threads. It reads only a little ahead of what has been taken."""
    count = worker_count(workers)
    return map(function, items) if count == 1 else _pooled(function, iter(items), count)


def _pooled(function: Callable[[T], R], items: Iterator[T], workers: int) -> Iterator[R]:
    # Each hand-over wakes the consumer, who then competes for the GIL. So quick items travel in
    # chunks, and slow ones, which are also the large ones, travel alone.
    def run(chunk: list[T]) -> tuple[list[R], Exception | None, float]:
        start, results = time.perf_counter(), []
        try:
            for item in chunk:
                results.append(function(item))
        except Exception as error:
            return results, error, 0.0
        return results, None, (time.perf_counter() - start) / len(chunk)

    pool = ThreadPoolExecutor(workers, thread_name_prefix="proxhist")
    pending: deque[Future[tuple[list[R], Exception | None, float]]] = deque()
    size = 1
    try:
        while True:
            while len(pending) < 2 * workers and (chunk := list(islice(items, size))):
                pending.append(pool.submit(run, chunk))
            if not pending:
                return
            results, error, seconds = pending.popleft().result()
            yield from results
            if error:
                raise error
            size = min(1 + int(_CHUNK_SECONDS / max(seconds, 1e-9)), _LARGEST_CHUNK)
    finally:
        pool.shutdown(cancel_futures=True)
