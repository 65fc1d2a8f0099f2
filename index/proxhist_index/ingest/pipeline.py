"""Source, describe, batch, write. A source is any iterable of `Job`s."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.workers import Workers

Progress = Callable[[int, int | None], None]  # rows done, and rows in all

_BATCH_SECONDS = 2.0  # about as much work as a kill loses


def ingest(
    run: Run,
    jobs: Iterable[Job],
    workers: Workers,
    write: Callable[[list[Job]], None],
    progress: Progress | None = None,
    total: int | None = None,
) -> None:
    """`write` gets the described jobs in order, one batch while the next is described.

    After an error or Ctrl-C, what has been described is still written.
    """
    batch: list[Job] = []
    writing: Future[None] | None = None
    size, started = run.store.batch_size, time.monotonic()
    with (
        closing(workers.complete(jobs)) as described,
        ThreadPoolExecutor(1, thread_name_prefix="proxhist-writer") as writer,
    ):
        try:
            for done, job in enumerate(described, 1):
                batch.append(job)
                if len(batch) == size or time.monotonic() - started > _BATCH_SECONDS:
                    if writing:
                        writing.result()
                    full, batch, started = batch, [], time.monotonic()
                    writing = writer.submit(write, full)
                if progress:
                    progress(done, total)
        finally:
            if writing:
                writing.result()
                writer.submit(write, batch).result()  # where Ctrl-C does not cut it short
            else:
                write(batch)  # starting a thread would take longer than a small write
    if not run.dry_run:
        run.store.settle()
