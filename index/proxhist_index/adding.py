"""From pictures to stored rows, in batches. One batch is written while the next is described."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from proxhist_index.inputs import as_descriptor, clean_id, clean_metadata, several, several_pictures
from proxhist_index.spaces import project
from proxhist_plugin import Descriptor, Extractor, ImageError, UsageError
from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.store import Row, Store
from proxhist_plugin.threads import map_in_order, worker_count

BY_PATH = "path"  # `Row.file` of a row that took its file's path as its id

_BATCH = 1024
_ENDED = object()


@dataclass(frozen=True)
class AddReport:
    """The ids that `add` stored, and why it could not store the others."""

    added: list[str]
    failed: dict[str, ImageError]


@dataclass(frozen=True, slots=True)
class Entry:
    """A picture or descriptor, with its checked id and metadata."""

    image: Any
    id: str
    metadata: Metadata
    file: str | None


def entries(images: Any, ids: Any, metadata: Any) -> Iterable[Entry]:
    """Pair the columns. If all have a length, all is checked at once; else as it is read."""
    given = {"ids": ids, "metadata": metadata}
    columns = {name: several(c, name, ordered=True) for name, c in given.items() if c is not None}
    columns = {"images": several_pictures(images, "images", ordered=bool(columns)), **columns}
    same_lengths(columns)
    paired = _paired(columns)
    # A lazy sequence may make each picture as it is asked for it, so only lists are read ahead.
    known = isinstance(images, list | tuple) and all(isinstance(c, Sized) for c in columns.values())
    return list(paired) if known else paired


def same_lengths(columns: Mapping[str, Any]) -> None:
    lengths = {name: len(column) for name, column in columns.items() if isinstance(column, Sized)}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{length} {name}" for name, length in lengths.items())
        raise UsageError(f"the lists differ in length: {counts}")


def _paired(columns: Mapping[str, Iterable[Any]]) -> Iterator[Entry]:
    for number, values in enumerate(zip_longest(*columns.values(), fillvalue=_ENDED)):
        row = dict(zip(columns, values, strict=True))
        for name, value in row.items():
            if value is _ENDED:
                raise UsageError(f"the lists differ in length: {name} ended after {number}")
        try:
            yield _entry(row)
        except UsageError as error:
            raise UsageError(f"input {number}: {error}") from None


def _entry(row: Mapping[str, Any]) -> Entry:
    image, metadata = row["images"], clean_metadata(row.get("metadata"))
    if "ids" in row:
        return Entry(image, clean_id(row["ids"]), metadata, None)
    if not isinstance(image, str | os.PathLike):
        raise UsageError(f"only a path is its own id; for a {type(image).__name__}, pass ids=")
    return Entry(image, clean_id(os.path.abspath(image)), metadata, BY_PATH)  # noqa: PTH100


def add_entries(
    store: Store,
    fex: Extractor,
    given: Iterable[Entry],
    workers: int | None,
    channel_order: ChannelOrder,
) -> AddReport:
    def describe(entry: Entry) -> tuple[str, tuple[Row, Descriptor] | ImageError]:
        stored = as_descriptor(entry.image)
        try:
            descriptor = stored or fex.extract(entry.image, channel_order=channel_order)
        except ImageError as error:
            return entry.id, error.with_traceback(None)  # or the report would keep the picture
        data = entry.image if stored and isinstance(entry.image, bytes) else descriptor.to_bytes()
        return entry.id, (Row(entry.id, data, entry.metadata, entry.file), descriptor)

    report = AddReport([], {})
    described = map_in_order(describe, given, _useful_workers(given, workers))
    with ThreadPoolExecutor(1, thread_name_prefix="proxhist-writer") as writer:
        writing: Future[None] | None = None
        while batch := list(islice(described, _BATCH)):
            good = {}
            for id_, result in batch:
                if isinstance(result, ImageError):
                    report.failed[id_] = result
                else:
                    report.added.append(id_)
                    good[id_] = result
            if good:
                rows, descriptors = zip(*good.values(), strict=True)
                projections = project(fex, descriptors)
                if writing:
                    writing.result()
                writing = writer.submit(store.upsert, rows, projections)
        if writing:
            writing.result()
    return report


def _useful_workers(given: Iterable[Entry], workers: int | None) -> int:
    """Threads only slow down one picture, or descriptors that need no more than copying."""
    count = worker_count(workers)
    if isinstance(given, list):
        return max(1, min(count, sum(not isinstance(e.image, Descriptor) for e in given)))
    return count
