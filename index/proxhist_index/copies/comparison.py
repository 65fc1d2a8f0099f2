"""Whether two aligned pictures differ by no more than resizing and compression explain.

Both leave small errors everywhere, and larger ones beside edges. A real change is either too large
for that, or it stands out from a picture that is far more alike everywhere else.
"""

from dataclasses import dataclass

import numpy as np

from proxhist_index.copies.planes import BLUE, LUMA, RED, Planes
from proxhist_plugin.compiled import kernel
from proxhist_plugin.extractor import Floats
from proxhist_plugin.support.simd import absolute, load, maximum, minimum, muladd, splat, store

_F = np.float32
_WINDOW = 7  # tiles, of the structural similarity
_MOST_DISSIMILAR = 0.1
_PLAIN = 8  # levels of contrast
_LEAST_RANGE = 16  # levels: in a flatter picture, structure is mostly rounding
_GRAY, _COLORED = 0.1, 0.4  # mean chroma, in levels


@dataclass(frozen=True)
class Tolerance:
    """How far a square tile of cells may differ: so many levels, plus a share of its contrast."""

    tile: int  # cells a side
    # Rows: levels and share for the tile's worst cell, then for its mean. Columns: the planes.
    limits: Floats
    # The worst tile may use `least` of the limits, and `spread` times what the usual tile uses.
    least: float
    spread: float
    blur: float  # how much of a difference in sharpness is evened out first; see `even_sharpness`
    # If set, a thing on a plain backdrop has this `least`, and usual is the lower quartile.
    least_if_plain: float | None = None
    most: float = 1.0  # of the limits, where over half of all tiles use much of them


def difference(a: Planes, b: Planes, tolerance: Tolerance, shift: float) -> float:
    """The largest of the local and overall differences, as a share of what a copy may have.

    `shift` is how many levels the pictures' mean colors may lie apart.
    """
    local, means = _compare_locally(a, b, tolerance)
    return max(local, _color_difference(means, shift), _structure_difference(means[..., LUMA]))


def local_difference(a: Planes, b: Planes, tolerance: Tolerance) -> float:
    """The quicker part of `difference`."""
    return _compare_locally(a, b, tolerance)[0]


def _compare_locally(a: Planes, b: Planes, tolerance: Tolerance) -> tuple[float, Floats]:
    tile = max(min(tolerance.tile, min(a.shape[:2]) // _WINDOW), 1)
    evened = even_sharpness(a, b, tolerance.blur)
    means, contrast, used = _compare_tiles(evened, b, tile, tolerance.limits)
    worst, usual = float(used.max()), float(np.vdot(used, contrast) / (contrast.sum() + 1e-6))
    least = tolerance.least
    if tolerance.least_if_plain and np.count_nonzero(contrast < _PLAIN) > 0.4 * contrast.size:
        detailed = np.sort(used[contrast >= np.vdot(contrast, contrast) / (2 * contrast.sum() + 1)])
        least, usual = tolerance.least_if_plain, float(detailed[len(detailed) // 4])
    allowed = min(least + tolerance.spread * usual, 1)
    if worst > allowed and tolerance.most > 1:  # as after resizing without a filter
        allowed = max(allowed, min(tolerance.spread * float(np.median(used)), tolerance.most))
    return worst / allowed, means


def _color_difference(means: Floats, shift: float) -> float:
    tiles = means.reshape(2, -1, 4)
    apart = np.abs(np.ones(tiles.shape[1], _F) @ (tiles[0] - tiles[1])).max() / tiles.shape[1]
    paler, richer = sorted(chroma(tiles).tolist())
    if is_gray_beside(paler, richer):
        return np.inf
    return max(float(apart) / shift, (richer - paler) / (0.12 * richer + shift / 2))


def chroma(cells: Floats) -> Floats:
    """The mean distance from gray of (..., n, 4) cells."""
    return np.sqrt(np.square(cells[..., BLUE]) + np.square(cells[..., RED])).mean(axis=-1)


def is_gray_beside(own_chroma: float, other_chroma: float) -> bool:
    """Also where the other picture is so dark that its colors are a level or two from gray."""
    return own_chroma < _GRAY and other_chroma > _COLORED


def _structure_difference(luma: Floats) -> float:
    """Measured against the pictures' own range, so that two very dark ones are told apart."""
    span, gaps = max(float(np.ptp(luma)), _LEAST_RANGE), luma[0] - luma[1]
    # By its formula, the similarity falls short of 1 by no more than this.
    most = float(np.vdot(gaps, gaps)) / gaps.size / (0.03 * span) ** 2
    if most < _MOST_DISSIMILAR / 4 or min(gaps.shape) < _WINDOW:
        return 0.0
    from skimage.metrics import structural_similarity

    a, b = luma - luma.min() + span  # near black, a level more would count as twice as bright
    similarity = structural_similarity(a, b, win_size=_WINDOW, data_range=span)
    return (1 - float(similarity)) / _MOST_DISSIMILAR


@kernel
def even_sharpness(a: Planes, b: Planes, most: float) -> Planes:
    """`a`, blurred or sharpened toward `b`.

    Resampling filters differ mainly in sharpness, as does chroma that was stored at half size. To
    first order a blur adds a multiple of the Laplacian, which is fitted for each plane.
    """
    (height, width, _), evened = a.shape, np.empty(a.shape, _F)
    products, squares = splat(_F(0), 4), splat(_F(a.size / 16), 4)
    for y in range(height):
        up, down = -4 * width * (y > 0), 4 * width * (y < height - 1)
        for x in range(width):
            at = 4 * (y * width + x)
            left, right = at - 4 * (x > 0), at + 4 * (x < width - 1)
            p, q = load(a, at, 4), load(b, at, 4)
            around = load(a, left, 4) + load(a, right, 4) + load(a, at + up, 4)
            around += load(b, left, 4) + load(b, right, 4) + load(b, at + up, 4)
            bend = (around + load(a, at + down, 4) + load(b, at + down, 4)) * _F(0.5)
            bend -= (p + q) * _F(2)
            store(evened, at, bend)
            products, squares = muladd(q - p, bend, products), muladd(bend, bend, squares)
    amounts = maximum(minimum(products / squares, _F(most)), _F(-most))
    for at in range(0, a.size, 4):
        store(evened, at, muladd(load(evened, at, 4), amounts, load(a, at, 4)))
    return evened


@kernel
def _compare_tiles(
    a: Planes, b: Planes, tile: int, limits: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each tile's mean in both pictures, its contrast, and the share of the limits that it uses."""
    height, width, _ = a.shape
    rows, columns = -(-height // tile), -(-width // tile)
    means, lanes = np.empty((2, rows, columns, 4), _F), np.empty((2, 4), _F)
    contrast, used = np.empty((rows, columns), _F), np.empty((rows, columns), _F)
    for row in range(rows):
        top = max(min(row * tile, height - tile), 0)
        for column in range(columns):
            left = max(min(column * tile, width - tile), 0)
            ours = theirs = worst = splat(_F(0), 4)
            for y in range(top, top + tile):
                for at in range(4 * (y * width + left), 4 * (y * width + left + tile), 4):
                    p, q = load(a, at, 4), load(b, at, 4)
                    ours, theirs, worst = ours + p, theirs + q, maximum(worst, absolute(p - q))
            ours, theirs = ours / _F(tile * tile), theirs / _F(tile * tile)
            span = _span(a, b, top, left, tile)
            peak = worst / (load(limits, 0, 4) + load(limits, 4, 4) * span)
            mean = absolute(ours - theirs) / (load(limits, 8, 4) + load(limits, 12, 4) * span)
            store(means[0], 4 * (row * columns + column), ours)
            store(means[1], 4 * (row * columns + column), theirs)
            store(lanes, 0, span)
            store(lanes, 4, maximum(peak, mean))
            contrast[row, column] = lanes[0, 0] + lanes[0, 1] + lanes[0, 2] + lanes[0, 3]
            used[row, column] = max(lanes[1, 0], lanes[1, 1], lanes[1, 2], lanes[1, 3])
    return means, contrast, used


@kernel
def _span(a: Planes, b: Planes, top: int, left: int, tile: int) -> Floats:
    """The range of each plane in a tile and the cells around it, in the picture where it is less.

    So a mark that one picture has and the other lacks does not excuse itself.
    """
    height, width, _ = a.shape
    our_low = their_low = splat(_F(np.inf), 4)
    our_high = their_high = splat(_F(-np.inf), 4)
    for y in range(max(top - 1, 0), min(top + tile + 1, height)):
        for x in range(max(left - 1, 0), min(left + tile + 1, width)):
            p, q = load(a, 4 * (y * width + x), 4), load(b, 4 * (y * width + x), 4)
            our_low, our_high = minimum(our_low, p), maximum(our_high, p)
            their_low, their_high = minimum(their_low, q), maximum(their_high, q)
    return minimum(our_high - our_low, their_high - their_low)
