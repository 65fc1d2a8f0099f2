"""Pairs of rows that could be versions: those near by summary, and those near by brightness key."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from proxhist_index.copies.candidates import GridPage, enlarged
from proxhist_index.copies.request import CopyRequest
from proxhist_index.copies.versions.keys import (
    KEY,
    MIRRORED,
    WHOLE,
    brightness_keys,
    content_frames,
)
from proxhist_plugin.composition import BRIGHTNESS_GRID, HIDDEN_LUMA
from proxhist_plugin.extractor import Floats

Numbers = NDArray[np.int64]

_BY_SUMMARY, _BY_KEY, _BY_MIRRORED_KEY = 20, 6, 2  # neighbors of each row in a whole collection
_OF_ONE_PICTURE = 200  # by each of the two
_BATCH = 1024
_BACKDROPS = (0, 255)


@dataclass(frozen=True)
class Views:
    """The brightness grids of rows. A transparent row also has a view on black and one on white."""

    ids: list[str]
    summaries: Floats  # one for each row, as are the first views
    owners: Numbers  # for each view, its row
    grids: NDArray[np.uint8]
    aspects: Floats
    frames: Floats  # of what lies within a plain border

    @classmethod
    def joined(cls, parts: Iterable["Views"]) -> Self:
        every = [part for part in parts if part.ids]
        if not every:
            grids, none = np.zeros((0, BRIGHTNESS_GRID, BRIGHTNESS_GRID), np.uint8), WHOLE[:0]
            return cls([], none, np.zeros(0, np.int64), grids, none[:, 0], none)
        starts = np.cumsum([0, *(len(part.ids) for part in every)])
        owners = [part.owners + start for part, start in zip(every, starts, strict=False)]

        def own_first(arrays: list[NDArray[Any]]) -> NDArray[Any]:
            halves = [np.split(a, [len(part.ids)]) for a, part in zip(arrays, every, strict=True)]
            return np.concatenate([half[n] for n in range(2) for half in halves])

        return cls(
            [id_ for part in every for id_ in part.ids],
            np.concatenate([part.summaries for part in every]),
            own_first(owners),
            own_first([part.grids for part in every]),
            own_first([part.aspects for part in every]),
            own_first([part.frames for part in every]),
        )

    def only(self, rows: Numbers) -> "Views":
        """Of these rows, whose numbers ascend."""
        kept = np.isin(self.owners, rows)
        ids, owners = [self.ids[row] for row in rows], np.searchsorted(rows, self.owners[kept])
        each = self.grids[kept], self.aspects[kept], self.frames[kept]
        return Views(ids, self.summaries[rows], owners, *each)

    def keys(self) -> tuple[Numbers, Floats]:
        """Brightness keys, and the view that each belongs to. One with a border has two."""
        views, keys = [np.zeros(0, np.int64)], [np.zeros((0, KEY), np.float32)]
        for start in range(0, len(self.grids), _BATCH):
            grids, frames = self.grids[start : start + _BATCH], self.frames[start : start + _BATCH]
            (bordered,) = np.nonzero((frames != WHOLE).any(axis=1))
            views += [start + np.arange(len(grids)), start + bordered]
            keys += [brightness_keys(grids), brightness_keys(grids[bordered], frames[bordered])]
        return np.concatenate(views), np.concatenate(keys)

    def neighbors(self, request: CopyRequest) -> Numbers:
        """(n, 2) pairs of views of different rows, each pair once."""
        if len(self.ids) < 2:
            return np.zeros((0, 2), np.int64)
        views, keys = self.keys()
        by_summary = _nearest(request, self.summaries, [(1, _BY_SUMMARY)])
        by_key = views[_nearest(request, keys, [(1, _BY_KEY), (MIRRORED, _BY_MIRRORED_KEY)])]
        pairs = np.sort(np.vstack([by_summary, by_key]), axis=1)
        pairs = pairs[self.owners[pairs[:, 0]] != self.owners[pairs[:, 1]]]
        codes = np.unique(pairs[:, 0] * len(self.owners) + pairs[:, 1])
        return np.column_stack(np.divmod(codes, len(self.owners)))

    def pairs_with_first(self) -> Numbers:
        """Each view of the first row with each view of the others."""
        ours, theirs = np.flatnonzero(self.owners == 0), np.flatnonzero(self.owners)
        return np.column_stack([ours.repeat(len(theirs)), np.tile(theirs, len(ours))])


def views_of(page: GridPage, left_out: Container[str] = ()) -> Views:
    grids, rows = page.grids, np.arange(len(page.rows))
    (clear,) = np.nonzero((grids.packed_alpha < 255).any(axis=(1, 2)))
    hidden = 1 - enlarged(grids.alpha()[clear])
    laid = [grids.brightness[clear] + hidden * (level - HIDDEN_LUMA) for level in _BACKDROPS]
    brightness = np.vstack([grids.brightness, *(np.clip(g, 0, 255).astype("u1") for g in laid)])
    owners = np.concatenate([rows, clear, clear])
    ids = [row.id for row in page.rows]
    frames = content_frames(brightness)
    views = Views(ids, page.summaries(), owners, brightness, grids.aspect[owners], frames)
    return views.only(rows[[id_ not in left_out for id_ in ids]]) if ids else views


@dataclass
class Nearest:
    """Of all the rows that it is offered, those that are nearest to one picture."""

    views: Views = field(default_factory=lambda: Views.joined([]))

    def offer(self, views: Views, picture: Views) -> None:
        both = Views.joined([self.views, views])
        if len(both.ids) > 2 * _OF_ONE_PICTURE:
            numbers, keys = both.keys()
            own, by_key = picture.keys()[1], np.full(len(both.ids), -1.0)
            products = (keys @ np.vstack([own, own * MIRRORED]).T).max(axis=1)
            np.maximum.at(by_key, both.owners[numbers], products)
            orders = (np.argsort(-near) for near in (by_key, both.summaries @ picture.summaries[0]))
            both = both.only(np.union1d(*(order[:_OF_ONE_PICTURE] for order in orders)))
        self.views = both


def _nearest(request: CopyRequest, vectors: Floats, searches: list[tuple[Any, int]]) -> Numbers:
    """Pairs of a vector and one of the `count` nearest to it times `signs`, for each search.

    A graph index keeps the time near n log n.
    """
    import faiss

    from proxhist_index.embedded.ivf import one_thread

    index = faiss.IndexHNSWFlat(vectors.shape[1], 16, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efSearch = 48
    batches = [range(len(vectors))[n : n + _BATCH] for n in range(0, len(vectors), _BATCH)]
    for batch in batches:
        request.tell("sorting", batch.start, len(vectors))
        with one_thread():
            index.add(vectors[batch.start : batch.stop])

    def search(signs: Any, count: int, batch: range) -> Numbers:
        with one_thread():
            found = index.search(vectors[batch.start : batch.stop] * signs, count + 1)[1]
        pairs = np.column_stack([np.repeat(batch, count + 1), found.ravel()])
        return np.asarray(pairs[pairs[:, 1] >= 0])

    jobs = (partial(search, signs, count) for signs, count in searches)
    found = (request.run("finding neighbors", job, batches, len(vectors)) for job in jobs)
    return np.vstack([pairs for batch in found for pairs in batch])
