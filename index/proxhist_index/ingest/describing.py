"""The pipeline's second stage. A file is read once, for both its digest and its description."""

import io
import os
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from proxhist_index.ingest.stamps import Stamp, digest_of, state_of
from proxhist_plugin import ImageError
from proxhist_plugin.describing import Describer
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.loading.formats import Refusal
from proxhist_plugin.loading.sources import image_error, open_picture
from proxhist_plugin.store import Row, SpaceData

_FINE_TICK, _COARSE_TICK = 0.02, 2.0  # seconds of a file system's clock; FAT has the coarse one


@dataclass(slots=True)
class Job:
    """A row on its way in."""

    row: Row  # its descriptor is empty until its picture is described
    picture: Any = None  # what is still to be described
    stamp: Stamp | None = None  # if so, the picture is a file's path or an object's bytes
    old: Row | None = None  # the stored row that it replaces
    error: ImageError | None = None
    is_refused: bool = False  # the content is at fault, so trying again would not help
    spaces: Mapping[str, SpaceData] | None = None  # derived for its group of jobs, if they are
    position: int = 0  # among those

    def __reduce__(self) -> tuple[Any, ...]:
        """Plain tuples pickle several times as fast, and the main process handles every job."""
        stamp = self.stamp and tuple(self.stamp)
        return _unpickled, (_row_parts(self.row), self.picture, stamp, *_other_parts(self))

    @property
    def name(self) -> str:
        """Where its picture is, for reports."""
        return (self.stamp and self.stamp.uri) or self.row.id

    @property
    def has_new_picture(self) -> bool:
        """Whether the whole row is to be written, and not only its metadata or its stamp."""
        row, old = self.row, self.old
        if self.error or not old:
            return not self.error
        # The fact "folder" follows from the stamp, so a row with another one is derived again.
        return not ((row.facts is old.facts or row.file == old.file) and same_picture(row, old))

    def fail(self, error: ImageError) -> None:
        """The error is made anew, since its traceback and its cause would keep the pixels."""
        self.error = ImageError(self.name if self.stamp else error.source, error.reason)
        self.picture, self.is_refused = None, isinstance(error.__cause__, Refusal)


_row_parts = attrgetter(*(field.name for field in fields(Row)))
_other_parts = attrgetter(*(field.name for field in fields(Job)[3:]))


def _unpickled(row: Any, picture: Any, stamp: Any, *others: Any) -> Job:
    return Job(Row(*row), picture, stamp and Stamp._make(stamp), *others)


def same_picture(row: Row, old: Row) -> bool:
    """`row` may not have its derived facts yet, so `old` may have more."""
    is_same = (row.descriptor, row.embedding) == (old.descriptor, old.embedding)
    return is_same and row.facts.items() <= old.facts.items()


def describe(
    describer: Describer, jobs: list[Job], order: ChannelOrder = "rgb", known: Container[str] = ()
) -> None:
    """Each job gets its description or its error, unless its file's digest is `known`."""
    for job in jobs:
        if job.stamp and job.picture is not None:
            _read(job, job.stamp, describer.fex.format_version, known)
    waiting = [job for job in jobs if job.picture is not None]
    results = describer([job.picture for job in waiting], order)
    for job, found in zip(waiting, results, strict=True):
        if isinstance(found, ImageError):
            job.fail(found)
            continue
        row, file, job.picture = job.row, job.stamp and str(job.stamp), None
        embedding = row.embedding or found.embedding
        job.row = Row(
            row.id, found.descriptor.to_bytes(), row.metadata, file, found.facts, embedding
        )


def _read(job: Job, stamp: Stamp, format_version: int, known: Container[str]) -> None:
    """The state is from before the reading, so that a change meanwhile shows in the next run."""
    source, state = job.picture, stamp.state
    is_path = isinstance(source, str)
    try:
        if not state:  # a caller waits, so a file that has only just changed gets no state
            state = state_of(os.stat(source))  # noqa: PTH116
            state = "" if _rest_of_tick(state) else state
        elif is_path and (rest := _rest_of_tick(state)):
            time.sleep(rest)
        with open_picture(source) if is_path else io.BytesIO(source) as file:
            content = file.getvalue() if isinstance(file, io.BytesIO) else source
            digest = digest_of(file)
    except (OSError, ValueError, MemoryError, Refusal) as error:
        failure = image_error(source, error)
        failure.__cause__ = error
        job.fail(failure)
    else:
        job.stamp = stamp.renewed(format_version, state, digest)
        job.picture = None if digest in known else content


def _rest_of_tick(state: str) -> float:
    """A second write within one tick of the file system's clock leaves the state as it was."""
    changed = int(state.rpartition(",")[2])
    tick = _FINE_TICK if changed % 10**9 else _COARSE_TICK
    age = time.time() - changed / 1e9
    return tick - age if 0 <= age < tick else 0
