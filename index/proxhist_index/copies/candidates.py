"""Rows that may be copies or versions: what is stored of each, and its file."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_index.copies.planes import ALPHA, CHROMA, FROM_RGBA, LUMA, Planes
from proxhist_index.copies.request import CopyRequest
from proxhist_index.copies.signatures import signatures
from proxhist_index.ingest.local_files import local_file, local_path
from proxhist_index.schema import sound_measurements
from proxhist_plugin import Extractor
from proxhist_plugin.composition import (
    ALPHA_GRID,
    BRIGHTNESS_GRID,
    COLOR_GRID,
    THUMBNAIL,
    Compositions,
    Grids,
)
from proxhist_plugin.extractor import Floats, Measurements
from proxhist_plugin.loading import Source
from proxhist_plugin.store import Row
from proxhist_plugin.support.threads import in_batches

_CLUSTERS_AT_ONCE, _ROWS_AT_ONCE = 128, 1024


class GridPage:
    """Rows read together, without those whose descriptors are damaged."""

    def __init__(self, fex: Extractor, rows: Sequence[Row]) -> None:
        self.fex = fex
        self._measurements: Measurements
        self._measurements, sound = sound_measurements(fex, rows)
        self.rows = [rows[n] for n in sound]
        self._compositions: Compositions = fex.require("colors").compositions(self._measurements)

    @cached_property
    def signatures(self) -> tuple[Floats, Any]:
        subject_alone = getattr(self.fex.settings, "ignore_background", False)
        return signatures(self._compositions, subject_alone)

    @cached_property
    def grids(self) -> Grids:
        return self._compositions.grids or _stand_in_grids(self._compositions.thumbnail)

    def summaries(self) -> Floats:
        return self.fex.summarize(self.fex.prepare(self._measurements))

    def candidate(self, n: int, source: Source | None = None) -> "Candidate":
        """Row n. It holds copies, so that it does not keep the page in memory."""
        keys, own = self.signatures
        grids = Grids(*(getattr(self.grids, f.name)[n : n + 1].copy() for f in fields(Grids)))
        return Candidate(self.rows[n], keys[n].copy(), own[n : n + 1].copy(), grids, source)


@dataclass(eq=False)
class Candidate:
    row: Row
    key: Floats
    signature: Any  # one element of `SIGNATURE`
    grids: Grids  # of this row alone
    source: Source | None  # where to read its pixels, if anywhere
    status: os.stat_result | None = None  # of its file

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def has_grids(self) -> bool:
        return bool(self.grids.present[0])

    @cached_property
    def identity(self) -> object:
        """The same for two names of one file. Ask once `with_files` has looked for it."""
        if self.status is None:
            return self
        return self.status.st_dev, self.status.st_ino or os.path.realpath(str(self.source))

    @cached_property
    def planes(self) -> Planes:
        """The stored grids, all at the size of the finest."""
        grids, planes = self.grids, np.empty((BRIGHTNESS_GRID, BRIGHTNESS_GRID, 4), np.float32)
        chroma = grids.rgb @ FROM_RGBA[:3, CHROMA] * grids.alpha(COLOR_GRID)[..., None]
        planes[..., LUMA], planes[..., CHROMA] = grids.brightness[0], enlarged(chroma)[0]
        planes[..., ALPHA] = enlarged(255 * grids.alpha())[0]
        return planes


def enlarged(grids: NDArray[Any]) -> NDArray[Any]:
    """n square grids, with each cell repeated up to the size of the brightness grid."""
    times = BRIGHTNESS_GRID // grids.shape[1]
    return grids.repeat(times, axis=1).repeat(times, axis=2)


def _stand_in_grids(thumbnails: NDArray[np.uint8]) -> Grids:
    """For an extractor that measures no grids: gray and opaque."""
    n, step = len(thumbnails), THUMBNAIL // COLOR_GRID
    return Grids(
        present=np.zeros(n, np.bool_),
        aspect=np.zeros(n, np.float32),
        brightness=enlarged(thumbnails),
        rgb=thumbnails[:, ::step, ::step, None].repeat(3, axis=3),
        packed_alpha=np.full((n, ALPHA_GRID, ALPHA_GRID // 2), 255, np.uint8),
    )


def fetched(request: CopyRequest, clusters: Iterable[Sequence[str]]) -> Iterator[list[Candidate]]:
    """For each list of ids, the rows that are still there."""
    for batch in in_batches(clusters, _CLUSTERS_AT_ONCE):
        found: dict[str, Candidate] = {}
        for ids in in_batches((id_ for cluster in batch for id_ in cluster), _ROWS_AT_ONCE):
            page = GridPage(request.fex, [row for row in request.store.get(ids) if row])
            found |= {row.id: page.candidate(n) for n, row in enumerate(page.rows)}
        yield from ([found[id_] for id_ in cluster if id_ in found] for cluster in batch)


def with_files(candidates: Iterable[Candidate], fex: Extractor) -> list[Candidate]:
    """Find each row's file. Left out are files that are gone or changed, and second names of one.

    Someone who deletes all but one of a group must be left with the picture.
    """
    names: dict[object, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        if candidate.source is None and (path := local_path(candidate.row)):
            candidate.source = local_file(candidate.row, fex)
            # Without a stamp, an id such as /products/1.jpg may never have been a file.
            if candidate.source is None and (candidate.row.file or os.path.lexists(path)):
                continue
        if isinstance(candidate.source, str):
            try:
                candidate.status = os.stat(candidate.source)  # noqa: PTH116
            except OSError:
                continue
        names[candidate.identity].append(candidate)
    return [min(same, key=_real_name_first) if same[1:] else same[0] for same in names.values()]


def _real_name_first(candidate: Candidate) -> tuple[bool, bool, str]:
    is_link = os.path.realpath(str(candidate.source)) != candidate.source
    return is_link, not candidate.row.file, candidate.id
