"""`correlogram` and `auto-correlogram` (Huang, Kumar, Mitra, Zhu and Zabih, 1997).

Entry (k, i, j) is the probability that a pixel at L∞ distance k from one of color i has color j.
The auto-correlogram keeps the entries with i = j.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.extractor import Extractor, Floats, Measurements, Records
from proxhist_plugin.loading import Picture
from proxhist_plugin.support.simd import absolute, convert, load, splat, store, total

_LANES = 32
_FULL = 255**2  # a probability p is stored as the byte 255 sqrt(p), which is finest near 0
_BINS = np.indices((3, 3, 3)).reshape(3, -1).T
_ADJACENT = np.flatnonzero(np.abs(_BINS[:, None] - _BINS).max(axis=2) <= 1)


@kernel
def count_within(picture: Picture, levels: int, reach: int) -> NDArray[np.int32]:
    """Entry (k, i, j): the pairs of visible pixels of colors i and j that lie at most k apart."""
    side, colors = len(picture), levels**3
    lanes = -(-colors // _LANES) * _LANES
    labels = np.empty((side, side), np.int64)
    # A summed-area table for each color. It may wrap around, since the sum of a box fits.
    table, line = np.zeros((side + 1, side + 1, lanes), np.uint16), np.zeros(lanes, np.uint16)
    for y in range(side):
        line[:] = 0
        for x in range(side):
            label = 0
            for channel in range(3):
                label = label * levels + (picture[y, x, channel] * levels >> 8)
            labels[y, x] = label
            line[label] += picture[y, x, 3] > 0
            for j in range(0, lanes, _LANES):
                above = load(table, (y * (side + 1) + x + 1) * lanes + j, _LANES)
                store(table[y + 1, x + 1], j, above + load(line, j, _LANES))
    pairs = np.zeros((reach + 1, colors, lanes), np.int32)
    for y in range(side):
        for k in range(reach + 1):
            top, bottom = max(y - k, 0) * (side + 1), min(y + k + 1, side) * (side + 1)
            for x in range(side):
                if picture[y, x, 3] > 0:
                    left, right = max(x - k, 0), min(x + k + 1, side)
                    for j in range(0, lanes, _LANES):
                        box = load(table, (bottom + right) * lanes + j, _LANES)
                        box -= load(table, (bottom + left) * lanes + j, _LANES)
                        box -= load(table, (top + right) * lanes + j, _LANES)
                        box += load(table, (top + left) * lanes + j, _LANES)
                        at = (k * colors + labels[y, x]) * lanes + j
                        store(pairs, at, load(pairs, at, _LANES) + convert(box, np.int32))
    return pairs[:, :, :colors]


def correlogram(picture: Picture, levels: int, reach: int) -> NDArray[np.float64]:
    """(reach, colors, colors) probabilities, for `levels` steps a channel and k from 1 to reach."""
    rings = np.diff(count_within(picture, levels, reach), axis=0)
    return rings / np.maximum(rings.sum(axis=2, keepdims=True), 1)


@kernel
def relative_l1(query: Records, records: Records) -> Floats:
    """Huang's d1: Σ |p − q| / (1 + p + q)."""
    distances, size = np.empty(len(records), np.float32), len(query)
    for n in range(len(records)):
        sums = splat(np.float32(0), 16)
        for start in range(0, size, 16):
            p = convert(load(query, start, 16), np.float32)
            q = convert(load(records, n * size + start, 16), np.float32)
            p, q = p * p, q * q
            sums += absolute(p - q) / (p + q + _FULL)
        distances[n] = total(sums)
    return distances


class _ProbabilityTable(Extractor):
    """Probabilities, a byte each, under Huang's distance scaled to at most 1."""

    @property
    def side(self) -> int:
        return 256  # they read fine texture, and rank a little worse at 128

    def _store(self, probabilities: NDArray[np.float64]) -> Measurements:
        return np.rint(np.sqrt(probabilities * _FULL)).astype(np.uint8).ravel().view(self.layout)

    def prepare(self, measurements: Measurements) -> Records:
        return np.pad(super().prepare(measurements), ((0, 0), (0, -self.layout.itemsize % 16)))

    def score(self, query: Records, records: Records) -> Floats:
        return relative_l1(query, records) * np.float32(2 / self.layout.itemsize)


class Correlogram(_ProbabilityTable):
    """As the 2009 paper runs it: RGB in 3 × 3 × 3 bins, and every distance up to d = 10."""

    name = "correlogram"
    summary_length = len(_ADJACENT) + 1
    shortlist_floor = 400

    @property
    def layout(self) -> np.dtype[np.void]:
        return np.dtype([("roots", "u1", (10, 27, 27))])

    def measure(self, picture: Picture) -> Measurements:
        return self._store(correlogram(picture, 3, 10))

    def summarize(self, records: Records) -> Floats:
        """The mean over k, for the pairs of adjacent bins, which hold most of the probability."""
        roots = records[:, : self.layout.itemsize].reshape(-1, 10, 27 * 27)
        return _onto_sphere(roots.mean(axis=1, dtype=np.float32)[:, _ADJACENT] / 255)


class AutoCorrelogram(_ProbabilityTable):
    """As its own paper runs it: RGB in 4 × 4 × 4 bins, and the distances 1, 3, 5 and 7."""

    name = "auto-correlogram"
    summary_length = 4 * 64 + 1
    shortlist_floor = 100

    @property
    def layout(self) -> np.dtype[np.void]:
        return np.dtype([("roots", "u1", (4, 64))])

    def measure(self, picture: Picture) -> Measurements:
        return self._store(correlogram(picture, 4, 7)[::2].diagonal(0, 1, 2))

    def summarize(self, records: Records) -> Floats:
        return _onto_sphere((records / np.float32(255)) ** 1.5)  # near the length that d1 gives


def _onto_sphere(points: NDArray[np.floating[Any]]) -> Floats:
    """Unit vectors. A large constant last coordinate keeps lengths from being normalized away."""
    lifted = np.column_stack([points, np.full(len(points), 4, np.float32)])
    return np.ascontiguousarray(lifted / np.linalg.norm(lifted, axis=1, keepdims=True))
