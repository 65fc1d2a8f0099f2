"""The colors that a picture's own pixels have.

An extractor averages a picture down to a small grid, on which fine red and white stripes are pink.
For a palette, single pixels are sampled instead, and none is averaged with its neighbors.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.oklab import Floats
from proxhist_plugin.color_spaces import damped_lab
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import GRID, MAX_COLORS
from proxhist_plugin.default.backdrop import backdrop
from proxhist_plugin.dominant_colors import class_means, color_cells, dominant_colors
from proxhist_plugin.loading import ChannelOrder, Source, decode

Pixels = NDArray[np.uint8]

_SAMPLES, _SMALL = 6000, 128 * 128  # of a picture with up to `_SMALL` pixels, all are read
_LEAST_SIDE = 1024  # a JPEG is decoded at a half, a quarter or an eighth while this much remains
_LONGEST_SIDE = 4096
_PLASTIC = 1.324717957244746  # its inverse powers spread points evenly, in step with no pattern
_SAME, _SPECK = 4.0, 0.002  # T_S and T_A of the dominant colors

# In levels of sRGB.
_EDGE = 48  # the least distance between the colors on the two sides of an edge
_SLOPE = 2  # the least step from one pixel of an edge to the next
_BACKDROP = 24  # how far a pixel beside the backdrop may be from its color, and belong to it
_OFF_LINE = 0.3  # of that distance: how far a blend may lie from the line between the two colors
_WIDEST = 12  # pixels from the middle of a blurred edge to its end


def inks(
    source: Source, ignore_background: bool, channel_order: ChannelOrder
) -> tuple[Floats, Floats]:
    """The dominant colors of a sample of the pixels: (n, 3) sRGB, and their shares."""
    decoded = decode(source, _LEAST_SIDE, channel_order=channel_order)
    pixels = decoded.pixels(_LONGEST_SIDE)
    y, x = _places(*pixels.shape[:2])
    samples = _sample(frozen(pixels), y, x)
    if not samples[:, 3].any():  # a few fine lines on transparency; if there are none, this raises
        samples = decoded.picture(2 * GRID).reshape(-1, 4)
    elif ignore_background:
        rows, columns = y * GRID // pixels.shape[0], x * GRID // pixels.shape[1]
        _hide_backdrop(samples, decoded.picture(GRID), rows, columns)
    _, rgb, counts = color_cells(samples[None])
    _, weights, owner = dominant_colors(damped_lab(rgb), counts, MAX_COLORS, _SAME, _SPECK, 0.0)
    means, weights = class_means(rgb, counts, owner, len(weights))
    return means.T, weights


def _places(height: int, width: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns to sample."""
    if height * width <= _SMALL:
        return np.divmod(np.arange(height * width), width)
    down, across = _spread()
    return (down * height).astype(np.intp), (across * width).astype(np.intp)


@cache
def _spread() -> NDArray[np.floating]:
    """(2, _SAMPLES) points in the unit square, from top to bottom, which is how memory runs."""
    points = (0.5 + np.outer([1 / _PLASTIC, 1 / _PLASTIC**2], np.arange(_SAMPLES))) % 1
    return points[:, np.argsort(points[0])]


def _hide_backdrop(
    samples: Pixels, blocks: Pixels, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> None:
    """Make the samples of a plain backdrop transparent, given the block that each lies in."""
    behind = backdrop(blocks)
    if not behind.any():
        return
    wide = np.pad(behind, 2)
    beside = np.any([wide[y : y + GRID, x : x + GRID] for y, x in np.ndindex(5, 5)], axis=0)
    gap = np.abs(samples[:, :3] - np.median(blocks[behind][:, :3], axis=0)).max(axis=1)
    hidden = behind[rows, columns] | (beside[rows, columns] & (gap <= _BACKDROP))
    if samples[~hidden, 3].any():
        samples[hidden] = 0


@kernel
def _sample(pixels: Pixels, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Pixels:
    """(n, 4) the pixels at these places. One on a blurred edge gives way to the nearer side."""
    out = np.zeros((len(rows), 4), np.uint8)
    for n in range(len(rows)):
        y, x = rows[n], columns[n]
        if pixels[y, x, 3] < 128:
            continue
        if 0 < y < pixels.shape[0] - 1 and 0 < x < pixels.shape[1] - 1:
            y, x = _off_the_edge(pixels, y, x)
        out[n, 0], out[n, 1], out[n, 2] = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
        out[n, 3] = 255
    return out


Step = tuple[int, int, int]  # from one color to another


@kernel
def _off_the_edge(pixels: Pixels, y: int, x: int) -> tuple[int, int]:
    """The nearer end of the ramp of color that a pixel lies on, or else the pixel itself."""
    down, across = _step(pixels, y - 1, x, y + 1, x), _step(pixels, y, x - 1, y, x + 1)
    dy, dx, slope = (1, 0, down) if _dot(down, down) > _dot(across, across) else (0, 1, across)
    if _dot(slope, slope) < (_EDGE // 4) ** 2:
        return y, x
    ahead, behind = _ramp(pixels, y, x, dy, dx, slope, 1), _ramp(pixels, y, x, dy, dx, slope, -1)
    y0, x0, y1, x1 = y + behind * dy, x + behind * dx, y + ahead * dy, x + ahead * dx
    span, own = _step(pixels, y0, x0, y1, x1), _step(pixels, y0, x0, y, x)
    length, along = _dot(span, span), _dot(span, own)
    if length < _EDGE**2 or _dot(own, own) - along * along / length > _OFF_LINE**2 * length:
        return y, x
    return (y0, x0) if 2 * along < length else (y1, x1)


@kernel
def _ramp(pixels: Pixels, y: int, x: int, dy: int, dx: int, slope: Step, sign: int) -> int:
    """For how many pixels, forward or (negative) backward, the color goes on changing that way."""
    least, reach = _SLOPE**2 * _dot(slope, slope), 0
    while abs(reach) < _WIDEST:
        v, u = y + sign * dy, x + sign * dx
        if not (0 <= v < pixels.shape[0] and 0 <= u < pixels.shape[1]) or pixels[v, u, 3] < 128:
            break
        gain = sign * _dot(_step(pixels, y, x, v, u), slope)
        if gain <= 0 or gain * gain < least:
            break
        y, x, reach = v, u, reach + sign
    return reach


@kernel
def _step(pixels: Pixels, y0: int, x0: int, y1: int, x1: int) -> Step:
    return (
        int(np.int64(pixels[y1, x1, 0]) - np.int64(pixels[y0, x0, 0])),
        int(np.int64(pixels[y1, x1, 1]) - np.int64(pixels[y0, x0, 1])),
        int(np.int64(pixels[y1, x1, 2]) - np.int64(pixels[y0, x0, 2])),
    )


@kernel
def _dot(a: Step, b: Step) -> int:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
