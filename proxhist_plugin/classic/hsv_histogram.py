"""`hsv-histogram`: 16 × 4 × 4 bins of hue, saturation and value, by Hellinger distance."""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.extractor import Extractor, Floats, Measurements, Records
from proxhist_plugin.loading import Picture
from proxhist_plugin.support.simd import load, splat, total

HUES, SATURATIONS, VALUES = 16, 4, 4
BINS = HUES * SATURATIONS * VALUES
_LAYOUT = np.dtype([("counts", "<u2", BINS)])


@kernel
def count_bins(pixels: Picture) -> NDArray[np.uint16]:
    """The histogram of (n, 4) pixels. A gray has hue 0."""
    bins = np.empty(len(pixels), np.uint8)
    flat = pixels.reshape(-1)
    for p in range(len(pixels)):  # no branch and no scatter, so that it vectorizes
        r, g, b = np.float32(flat[4 * p]), np.float32(flat[4 * p + 1]), np.float32(flat[4 * p + 2])
        top = max(r, g, b)
        chroma = top - min(r, g, b)
        turn = np.float32(6) * chroma
        angle = r - g + np.float32(4) * chroma
        angle = b - r + np.float32(2) * chroma if top == g else angle
        angle = g - b if top == r else angle
        angle = angle + turn if angle < 0 else angle
        hue = np.int32(np.float32(HUES) * angle / max(turn, np.float32(1)))
        saturation = np.int32(np.float32(SATURATIONS) * chroma / max(top, np.float32(1)))
        value = np.int32(top) * VALUES >> 8
        bins[p] = (hue * SATURATIONS + min(saturation, np.int32(SATURATIONS - 1))) * VALUES + value
    counts = np.zeros(BINS, np.uint16)
    for p in range(len(pixels)):
        counts[bins[p]] += pixels[p, 3] > 0
    return counts


@kernel
def hellinger(query: Floats, roots: Floats) -> Floats:
    """sqrt(1 − Σ sqrt(p q)), from differences so that equal histograms give exactly 0."""
    distances = np.empty(len(roots), np.float32)
    for n in range(len(roots)):
        squares = splat(np.float32(0), 32)
        for start in range(0, BINS, 32):
            gap = load(query, start, 32) - load(roots, n * BINS + start, 32)
            squares += gap * gap
        distances[n] = min(np.sqrt(total(squares) / 2), 1)
    return distances


class HsvHistogram(Extractor):
    """The record and the summary are both the roots of the shares, so the shortlist is exact."""

    name = "hsv-histogram"
    summary_length = BINS
    shortlist_floor = 50

    @property
    def layout(self) -> np.dtype[np.void]:
        return _LAYOUT

    def measure(self, picture: Picture) -> Measurements:
        return count_bins(picture.reshape(-1, 4)).view(_LAYOUT)

    def is_sound(self, measurements: Measurements) -> bool:
        return bool(measurements["counts"].any(axis=1).all())

    def prepare(self, measurements: Measurements) -> Records:
        counts = measurements["counts"].astype(np.float32)
        return np.sqrt(counts / counts.sum(axis=1, keepdims=True)).view(np.uint8)

    def summarize(self, records: Records) -> Floats:
        return records.view(np.float32).copy()

    def score(self, query: Records, records: Records) -> Floats:
        return hellinger(query.view(np.float32), records.view(np.float32))
