"""The exact area average. Whole-number weights and one rounding make it symmetric."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.support.simd import convert, load, muladd, splat, store

Pixels = NDArray[np.uint8]  # (height, width, channels), C-contiguous
Box = tuple[int, int, int, int]  # left, top, right, bottom
Windows = tuple[NDArray[np.int64], NDArray[np.float64]]  # see `_windows`

_LANES = 64  # one cache line of a row


@lru_cache(maxsize=256)
@kernel
def _windows(start: int, stop: int, scale: int, side: int) -> Windows:
    """For each output pixel along one axis, the first input pixel of a window, and its weights.

    With n = stop - start, output pixel j covers [start * side + j * n, ... + n), and input pixel
    i covers [i * step, (i + 1) * step) with step = scale * side. So overlaps are whole numbers
    that add up to n.
    """
    length, step, origin = stop - start, scale * side, start * side
    taps = 0
    for j in range(side):
        low = origin + j * length
        taps = max(taps, (low + length - 1) // step - low // step + 1)
    first, weights = np.empty(side, np.int64), np.empty((side, taps))
    for j in range(side):
        low = origin + j * length
        first[j] = min(low // step, (stop - 1) // scale + 1 - taps)
        for tap in range(taps):
            edge = (first[j] + tap) * step
            weights[j, tap] = max(min(edge + step, low + length) - max(edge, low), 0)
    return first, weights


@kernel
def _add_rows(
    pixels: Pixels, top: int, weights: NDArray[np.float64], line: NDArray[np.int32]
) -> None:
    """The weighted sum of the rows from `top` down."""
    stride = pixels.shape[1] * pixels.shape[2]
    for i in range(0, stride - _LANES + 1, _LANES):
        sums = splat(np.int32(0), _LANES)
        for tap in range(len(weights)):
            row = convert(load(pixels, (top + tap) * stride + i, _LANES), np.int32)
            sums += row * np.int32(weights[tap])
        store(line, i, sums)
    for i in range(stride - stride % _LANES, stride):
        rest = splat(np.int32(0), 1)
        for tap in range(len(weights)):
            value = convert(load(pixels, (top + tap) * stride + i, 1), np.int32)
            rest += value * np.int32(weights[tap])
        store(line, i, rest)


@kernel
def _shrink_opaque(
    pixels: Pixels, down: Windows, across: Windows, area: int, inked: bool
) -> Pixels:
    """Four output rows go together, so that they share the cost of the short loop over taps."""
    (tops, downs), (lefts, acrosses) = down, across
    height, width, channels = len(tops), len(lefts), pixels.shape[2]
    pitch = pixels.shape[1] * channels + 3  # every pixel is read as four lanes
    lines, out = np.zeros((4, pitch), np.int32), np.empty((height + 3, width, 4), np.uint8)
    half, scale = splat(area // 2 + 0.25, 4), 1 / area  # the quarter outweighs the error of scale
    # Unless the fourth lane is ink, its sum is dropped and it becomes 255.
    factors = load(np.array([scale, scale, scale, scale if inked else 0.0]), 0, 4)
    fill = load(np.array([0.0, 0, 0, 0 if inked else 255]), 0, 4)
    for y in range(0, height, 4):
        for k in range(min(4, height - y)):
            _add_rows(pixels, tops[y + k], downs[y + k], lines[k])
        for x in range(width):
            a = b = c = d = half
            for tap in range(acrosses.shape[1]):
                at, weight = (lefts[x] + tap) * channels, acrosses[x, tap]
                a = muladd(convert(load(lines, at, 4), np.float64), weight, a)
                b = muladd(convert(load(lines, at + pitch, 4), np.float64), weight, b)
                c = muladd(convert(load(lines, at + 2 * pitch, 4), np.float64), weight, c)
                d = muladd(convert(load(lines, at + 3 * pitch, 4), np.float64), weight, d)
            store(out, 4 * (y * width + x), convert(muladd(a, factors, fill), np.uint8))
            store(out, 4 * ((y + 1) * width + x), convert(muladd(b, factors, fill), np.uint8))
            store(out, 4 * ((y + 2) * width + x), convert(muladd(c, factors, fill), np.uint8))
            store(out, 4 * ((y + 3) * width + x), convert(muladd(d, factors, fill), np.uint8))
    return out[:height]


@kernel
def _sum_by_alpha(pixels: Pixels, down: Windows, across: Windows) -> NDArray[np.float64]:
    """For each output pixel, the weighted sums of red, green and blue times alpha, and of alpha."""
    (tops, downs), (lefts, acrosses) = down, across
    side, width = len(tops), pixels.shape[1]
    sums, line = np.empty((side, side, 4)), np.empty(4 * width)
    keep, one = load(np.array([1.0, 1, 1, 0]), 0, 4), load(np.array([0.0, 0, 0, 1]), 0, 4)
    for y in range(side):
        line[:] = 0
        for tap in range(downs.shape[1]):
            row = pixels[tops[y] + tap]
            for x in range(width):
                color = muladd(convert(load(row, 4 * x, 4), np.float64), keep, one)
                store(line, 4 * x, muladd(color, downs[y, tap] * row[x, 3], load(line, 4 * x, 4)))
        for x in range(side):
            total = splat(0.0, 4)
            for tap in range(acrosses.shape[1]):
                total = muladd(load(line, 4 * (lefts[x] + tap), 4), acrosses[x, tap], total)
            store(sums, 4 * (y * side + x), total)
    return sums


@kernel
def _shrink_transparent(pixels: Pixels, down: Windows, across: Windows) -> Pixels:
    sums = _sum_by_alpha(pixels, down, across)
    side, most = len(sums), 0.0
    for y in range(side):
        for x in range(side):
            most = max(most, sums[y, x, 3])
    out = np.zeros((side, side, 4), np.uint8)
    for y in range(side):
        for x in range(side):
            if 2 * sums[y, x, 3] >= most > 0:
                at = 4 * (y * side + x)
                store(out, at, convert(load(sums, at, 4) / sums[y, x, 3] + 0.5, np.uint8))
                out[y, x, 3] = 255
    return out


def shrink(
    pixels: Pixels, size: tuple[int, int], box: Box, scale: int = 1, *, inked: bool = False
) -> Pixels:
    """Squeeze or stretch the part in `box` to a width and height, with four channels.

    Each of `pixels` stands for `scale` × `scale` of the pixels that `box` counts in. The fourth
    channel is 255, unless it is black ink. Of gray pixels, the second and third hold noise.
    """
    left, top, right, bottom = box
    down, across = _windows(top, bottom, scale, size[1]), _windows(left, right, scale, size[0])
    return _shrink_opaque(frozen(pixels), down, across, (right - left) * (bottom - top), inked)


def shrink_by_alpha(pixels: Pixels, side: int, box: Box, scale: int = 1) -> Pixels:
    """The same to a square, for pixels whose fourth channel is alpha, which weighs each one.

    An output pixel is visible (255) if it is at least half as opaque as the most opaque one, and
    else all zero.
    """
    left, top, right, bottom = box
    down, across = _windows(top, bottom, scale, side), _windows(left, right, scale, side)
    return _shrink_transparent(frozen(pixels), down, across)
