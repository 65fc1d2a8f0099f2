"""From whatever a host or a pipeline hands over to descriptors and summaries."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from proxhist_plugin import CollectionError, Descriptor, Extractor
from proxhist_plugin.descriptor import as_descriptor
from proxhist_plugin.extractor import Floats, Records
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.support.threads import map_in_order

_BATCH = 1024


def require_summary_version(fex: Extractor, stored: str | None, remedy: str) -> None:
    """Vectors of two versions have one length, and nothing else in common."""
    if stored != fex.summary_version:
        raise CollectionError(
            f"these vectors have the summary version {stored!r}, and this {fex.name} makes "
            f"{fex.summary_version!r}: {remedy}"
        )


def describe(
    fex: Extractor,
    pictures: Iterable[Any],
    workers: int | None = None,
    channel_order: ChannelOrder = "rgb",
) -> Iterator[Descriptor]:
    """One descriptor for each picture, descriptor, or descriptor's bytes."""

    def one(picture: Any) -> Descriptor:
        return as_descriptor(picture) or fex.extract(picture, channel_order=channel_order)

    # Threads only slow down a query's one picture, and descriptors.
    pictures = list(pictures) if isinstance(pictures, np.ndarray) else pictures
    few = isinstance(pictures, list) and (len(pictures) < 2 or as_descriptor(pictures[0]))
    return map_in_order(one, pictures, 1 if few else workers)


def records_of(fex: Extractor, descriptors: Iterator[Descriptor]) -> Iterator[Records]:
    while batch := list(islice(descriptors, _BATCH)):
        yield fex.records(batch)


def summarize(fex: Extractor, descriptors: Iterator[Descriptor]) -> Floats:
    none = np.empty((0, fex.summary_length), np.float32)
    return np.concatenate([none, *map(fex.summarize, records_of(fex, descriptors))])
