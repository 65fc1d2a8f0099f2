"""The form in which pictures are compared: small planes of luma, chroma and alpha."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import HIDDEN_LUMA
from proxhist_plugin.extractor import Floats
from proxhist_plugin.support.simd import convert, load, muladd, splat, store

Pixels = NDArray[np.uint8]  # (height, width, 4) sRGB and alpha
# (height, width, 4) levels of luma, blue chroma, red chroma (both 0 for gray) and alpha. What is
# transparent counts as gray of `HIDDEN_LUMA`, whatever color the file keeps under it.
Planes = Floats

LUMA, BLUE, RED, ALPHA = range(4)
CHROMA = slice(BLUE, RED + 1)
ORIENTATIONS = range(8)  # bit 0 mirrors, bit 1 flips top and bottom, and then bit 2 transposes

_F = np.float32
# Rows are red, green, blue and alpha; JPEG's YCbCr.
FROM_RGBA = np.array(
    [
        [0.299, -0.168736, 0.5, 0],
        [0.587, -0.331264, -0.418688, 0],
        [0.114, 0.5, -0.081312, 0],
        [-HIDDEN_LUMA / 255, 0, 0, 1],
    ],
    np.float32,
)
_COLOR_LANES, _ALPHA_LANE = np.array([[1, 1, 1, 0], [0, 0, 0, 255]], np.float32)
_GRAY = np.array([HIDDEN_LUMA, 0, 0, 0], np.float32)


def planes_of(pixels: Pixels, height: int, width: int, orientation: int = 0) -> Planes:
    """The area averages of the pixels in that orientation, `height` by `width` of them."""
    shape = (width, height) if orientation & 4 else (height, width)
    return np.ascontiguousarray(oriented(_area_means(frozen(pixels), *shape), orientation))


def oriented(image: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view of an image in one of `ORIENTATIONS`."""
    view = image[:: -1 if orientation & 2 else 1, :: -1 if orientation & 1 else 1]
    return view.swapaxes(0, 1) if orientation & 4 else view


def orientation_names(orientation: int) -> list[str]:
    if orientation in (1, 2):
        return ["mirrored"]
    return (
        [] if not orientation else ["mirrored", "turned"] if orientation in (4, 7) else ["turned"]
    )


@kernel
def overlaps(length: int, count: int) -> tuple[NDArray[np.int64], Floats]:
    """Cut `length` pixels into `count` cells: each cell's first pixel, and its pixels' weights."""
    step = length / count
    taps = min(int(np.ceil(step)) + (length % count > 0), length)
    first, weights = np.empty(count, np.int64), np.empty((count, taps), np.float32)
    for cell in range(count):
        low, high = cell * step, (cell + 1) * step
        first[cell] = min(int(low), length - taps)
        for tap in range(taps):
            at = first[cell] + tap
            weights[cell, tap] = max(min(at + 1, high) - max(at, low), 0) / step
    return first, weights


@kernel
def _area_means(pixels: Pixels, height: int, width: int) -> Planes:
    tops, downs = overlaps(pixels.shape[0], height)
    lefts, acrosses = overlaps(pixels.shape[1], width)
    out, line = np.empty((height, width, 4), _F), np.empty((pixels.shape[1], 4), _F)
    color, opaque, rgba = load(_COLOR_LANES, 0, 4), load(_ALPHA_LANE, 0, 4), np.empty(4, _F)
    for y in range(height):
        line[:] = 0
        for tap in range(downs.shape[1]):
            row, weight = pixels[tops[y] + tap], downs[y, tap] / _F(255)
            for x in range(len(row)):
                pixel = muladd(convert(load(row, 4 * x, 4), np.float32), color, opaque)
                store(line, 4 * x, muladd(pixel, weight * _F(row[x, 3]), load(line, 4 * x, 4)))
        for x in range(width):
            mean = splat(_F(0), 4)
            for tap in range(acrosses.shape[1]):
                mean = muladd(load(line, 4 * (lefts[x] + tap), 4), acrosses[x, tap], mean)
            store(rgba, 0, mean)
            mixed = load(_GRAY, 0, 4)
            for channel in range(4):
                mixed = muladd(load(FROM_RGBA, 4 * channel, 4), rgba[channel], mixed)
            store(out, 4 * (y * width + x), mixed)
    return out
