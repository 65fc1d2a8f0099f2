"""From pictures to stored rows, in batches. One batch is written while the next is described."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Any

from proxhist_index.inputs import (
    as_descriptor,
    clean_id,
    clean_metadata,
    cleaned,
    is_descriptor,
    same_lengths,
    several_pictures,
)
from proxhist_plugin import ImageError, UsageError
from proxhist_plugin.describing import Describer, Description
from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.store import Row, Schema, Store
from proxhist_plugin.support.threads import map_in_order, worker_count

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


def entries(images: Any, ids: Any, metadata: Any) -> Iterator[Entry]:
    """Pair the columns. What has a length is checked at once, and the rest as it is read."""
    paired = ids is not None or metadata is not None
    columns = {"images": several_pictures(images, "images", ordered=paired)}
    if ids is not None:
        columns["ids"] = cleaned(ids, "ids", clean_id)
    if metadata is not None:
        columns["metadata"] = cleaned(metadata, "metadata", clean_metadata)
    same_lengths(columns)
    return _paired(columns)


def _paired(columns: Mapping[str, Iterable[Any]]) -> Iterator[Entry]:
    for number, values in enumerate(zip_longest(*columns.values(), fillvalue=_ENDED)):
        row = dict(zip(columns, values, strict=True))
        for name, value in row.items():
            if value is _ENDED:
                raise UsageError(f"the lists differ in length: {name} ended after {number}")
        image, metadata = row["images"], row.get("metadata", {})
        if "ids" in row:
            yield Entry(image, row["ids"], metadata, None)
        elif isinstance(image, str | os.PathLike):
            yield Entry(image, clean_id(os.path.abspath(image)), metadata, BY_PATH)  # noqa: PTH100
        else:
            raise UsageError(f"only a path is its own id; for a {type(image).__name__}, pass ids=")


def add_entries(
    store: Store,
    schema: Schema,
    describer: Describer,
    given: Iterable[Entry],
    workers: int | None,
    channel_order: ChannelOrder,
) -> AddReport:
    def describe(entry: Entry) -> tuple[str, Row | ImageError]:
        if stored := as_descriptor(entry.image):
            describer.fex.unpack([stored])
        (found,) = [Description(stored)] if stored else describer([entry.image], channel_order)
        if isinstance(found, ImageError):
            return entry.id, found
        data = found.descriptor.to_bytes()
        return entry.id, Row(
            entry.id, data, entry.metadata, entry.file, found.facts, found.embedding
        )

    report = AddReport([], {})
    rest, count = iter(given), worker_count(workers)
    head = list(islice(rest, 2))
    # Threads only slow down one picture, and descriptors, which need no more than copying.
    alone = len(head) < 2 or all(is_descriptor(entry.image) for entry in head)
    described = map_in_order(describe, chain(head, rest), 1 if alone else count)
    size = getattr(store, "batch_size", _BATCH)  # some hosts make a file for every write
    with ThreadPoolExecutor(1, thread_name_prefix="proxhist-writer") as writer:
        writing: Future[None] | None = None
        while batch := list(islice(described, size)):
            good = {}
            for id_, result in batch:
                if isinstance(result, ImageError):
                    report.failed[id_] = result
                else:
                    report.added.append(id_)
                    good[id_] = result
            if good:
                derived = schema.derive(list(good.values()))
                if writing:
                    writing.result()
                writing = writer.submit(store.upsert, derived)
        if writing:
            writing.result()
    if hasattr(store, "settle"):  # some hosts index a load far quicker after it than during it
        store.settle()
    return report
