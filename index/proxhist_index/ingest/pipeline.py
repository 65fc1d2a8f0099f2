"""Source, describe, batch, write. A source is any iterable of `Job`s."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain

from proxhist_index.ingest.describing import Job, describe
from proxhist_index.ingest.run import Run
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.support.threads import in_batches, map_in_order

Progress = Callable[[int, int | None], None]  # rows done, and rows in all

_BATCH_SECONDS = 2.0  # about as much work as a kill loses


def ingest(
    run: Run,
    jobs: Iterable[Job],
    write: Callable[[list[Job]], None],
    workers: int | None = None,
    progress: Progress | None = None,
    total: int | None = None,
    channel_order: ChannelOrder = "rgb",
) -> None:
    """`write` gets the described jobs in order, one batch while the next is described.

    After an error or Ctrl-C, what has been described is still written.
    """
    describer, size = run.collection.describer(), run.store.batch_size
    work = partial(describe, describer, channel_order)
    groups = map_in_order(work, in_batches(jobs, describer.batch_size), workers)
    batch: list[Job] = []
    writing: Future[None] | None = None
    started = time.monotonic()
    with ThreadPoolExecutor(1, thread_name_prefix="proxhist-writer") as writer:
        try:
            for done, job in enumerate(chain.from_iterable(groups), 1):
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
            writer.submit(write, batch).result()
    if not run.dry_run:
        run.store.settle()
