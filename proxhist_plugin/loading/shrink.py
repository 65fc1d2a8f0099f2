"""The exact area average. Whole-number weights and one rounding make it symmetric."""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.simd import convert, load, muladd, splat, store


@kernel
def _overlaps(length: int, side: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """For each output pixel, the first input pixel of a window, and the window's weights.

    Input pixel i covers [i * side, (i + 1) * side) and output pixel j covers
    [j * length, (j + 1) * length), so overlaps are whole numbers that add up to `length`.
    """
    taps = 0
    for j in range(side):
        taps = max(taps, ((j + 1) * length - 1) // side - j * length // side + 1)
    first, weights = np.empty(side, np.int64), np.empty((side, taps))
    for j in range(side):
        first[j] = min(j * length // side, length - taps)
        for tap in range(taps):
            start = (first[j] + tap) * side
            weights[j, tap] = max(min(start + side, (j + 1) * length) - max(start, j * length), 0)
    return first, weights


@kernel
def _shrink_opaque(pixels: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    height, width, _ = pixels.shape
    tops, downs = _overlaps(height, side)
    lefts, acrosses = _overlaps(width, side)
    out, line = np.empty((side, side, 4), np.uint8), np.empty(4 * width, np.int32)
    rows, scale = pixels.reshape(height, 4 * width), 1 / (height * width)
    for y in range(side):
        line[:] = 0
        for tap in range(downs.shape[1]):
            row, weight = rows[tops[y] + tap], np.uint16(downs[y, tap])
            for i in range(4 * width):
                line[i] += np.int32(row[i]) * np.int32(weight)
        for x in range(side):
            sums = splat(height * width // 2 + 0.25, 4)  # the quarter outweighs the error of scale
            for tap in range(acrosses.shape[1]):
                pixel = convert(load(line, 4 * (lefts[x] + tap), 4), np.float64)
                sums = muladd(pixel, acrosses[x, tap], sums)
            store(out, 4 * (y * side + x), convert(sums * scale, np.uint8))
            out[y, x, 3] = 255
    return out


@kernel
def _shrink_transparent(pixels: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    height, width, _ = pixels.shape
    tops, downs = _overlaps(height, side)
    lefts, acrosses = _overlaps(width, side)
    sums, line = np.zeros((side, side, 4)), np.empty(4 * width)
    for y in range(side):
        line[:] = 0
        for tap in range(downs.shape[1]):
            row = pixels[tops[y] + tap]
            for x in range(width):
                weight = downs[y, tap] * row[x, 3]
                for channel in range(3):
                    line[4 * x + channel] += weight * row[x, channel]
                line[4 * x + 3] += weight
        for x in range(side):
            for tap in range(acrosses.shape[1]):
                for channel in range(4):
                    sums[y, x, channel] += acrosses[x, tap] * line[4 * (lefts[x] + tap) + channel]
    out, most = np.zeros((side, side, 4), np.uint8), sums[:, :, 3].max()
    for y in range(side):
        for x in range(side):
            if 2 * sums[y, x, 3] >= most > 0:
                for channel in range(3):
                    out[y, x, channel] = int(sums[y, x, channel] / sums[y, x, 3] + 0.5)
                out[y, x, 3] = 255
    return out


def shrink(pixels: NDArray[np.uint8], side: int, transparent: bool) -> NDArray[np.uint8]:
    """Squeeze or stretch C-contiguous (height, width, 4) pixels to a square `Picture`.

    If `transparent`, the fourth channel is alpha: it weighs each pixel, and an output pixel is
    visible if it is at least half as opaque as the most opaque one. Otherwise it is ignored.
    """
    frozen = pixels.view()
    frozen.flags.writeable = False  # or numba compiles once for each kind of array
    return _shrink_transparent(frozen, side) if transparent else _shrink_opaque(frozen, side)
