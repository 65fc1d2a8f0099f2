"""Source, describe, batch, write. A source is any iterable of `Job`s."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain

from proxhist_index.ingest.describing import Job, describe
from proxhist_index.ingest.run import Run
from proxhist_plugin.describing import Describer
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.support.threads import map_in_order

Progress = Callable[[int, int | None], None]  # rows done, and rows in all

_LARGEST_GROUP = 64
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
    size, get_describer = run.store.batch_size, cache(run.collection.describer)

    def work(group: list[Job]) -> list[Job]:
        has_pictures = any(job.picture is not None for job in group)
        return describe(get_describer(), channel_order, group) if has_pictures else group

    groups = map_in_order(work, _groups(jobs, get_describer), workers)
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


def _groups(jobs: Iterable[Job], get_describer: Callable[[], Describer]) -> Iterator[list[Job]]:
    """Jobs with as many pictures as the models like at once. No model is loaded without one."""
    group: list[Job] = []
    pictures = size = 0
    for job in jobs:
        group.append(job)
        if job.picture is not None:
            pictures, size = pictures + 1, get_describer().batch_size
        if 0 < size == pictures or len(group) >= max(size, _LARGEST_GROUP):
            yield group
            group, pictures = [], 0
    yield group
