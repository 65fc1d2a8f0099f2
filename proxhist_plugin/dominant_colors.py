"""Dominant colors, found top-down, and their back-projection onto the picture.

Pixels are first pooled into cells of the RGB cube, each standing at its own pixels' true mean, so
that clustering handles hundreds of weighted points and not thousands of pixels.
"""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color_spaces import Colors
from proxhist_plugin.compiled import kernel
from proxhist_plugin.support.simd import (
    convert,
    if_less,
    load,
    minimum,
    muladd,
    splat,
    store,
    total,
)

HIDDEN = 255  # the label of a transparent pixel

Floats = NDArray[np.float32]
ColorNumbers = NDArray[np.uint8]
Cells = NDArray[np.uint16]

_F = np.float32
_LANES = 8
_SHIFT = 3  # a cell is 8 levels wide
_LLOYD_ROUNDS = 2


@kernel
def color_cells(picture: NDArray[np.uint8]) -> tuple[Cells, Colors, Floats]:
    """Each pixel's cell, and each cell's mean sRGB and number of pixels.

    Cell 0 holds the transparent pixels and counts none. More empty cells pad the arrays to whole
    vectors.
    """
    height, width, _ = picture.shape
    pixels, cells = picture.reshape(-1, 4), np.empty(height * width, np.uint16)
    number, used = np.zeros(1 + (1 << 3 * (8 - _SHIFT)), np.uint16), 1
    for p in range(len(pixels)):
        r, g, b = pixels[p, 0] >> _SHIFT, pixels[p, 1] >> _SHIFT, pixels[p, 2] >> _SHIFT
        key = np.uint16(r << 2 * (8 - _SHIFT) | g << (8 - _SHIFT) | b)
        known = number[key]
        is_new = (known == 0) & (pixels[p, 3] != 0)
        number[key] = known + is_new * used
        cells[p] = (known + is_new * used) * (pixels[p, 3] != 0)
        used += is_new
    sums = np.zeros((-(-used // _LANES) * _LANES, 4), np.int32)
    for p in range(len(pixels)):
        at = 4 * np.intp(cells[p])
        store(sums, at, load(sums, at, 4) + convert(load(pixels, 4 * p, 4), np.int32))
    rgb, counts = np.zeros((3, len(sums)), np.float32), np.zeros(len(sums), np.float32)
    for cell in range(1, used):
        counts[cell] = sums[cell, 3] // 255
        for channel in range(3):
            rgb[channel, cell] = _F(sums[cell, channel]) / counts[cell]
    return cells.reshape(height, width), rgb, counts


@kernel
def dominant_colors(
    points: Colors, counts: Floats, n_max: int, t_s: float, t_a: float, epsilon_d: float
) -> tuple[Colors, Floats, ColorNumbers]:
    """Centroids (3, n) and weights, heaviest first, and the color that each cell belongs to.

    `points` are the cells in any color space. The class of largest distortion is split until
    there are `n_max`, or a split lowers the whole distortion by less than the share `epsilon_d`.
    Then centroids within `t_s` are merged and classes that weigh at most `t_a` are given up.
    """
    centers = _split(points, counts, n_max, epsilon_d)
    n, rounds = centers.shape[1], 0
    while True:
        owner = nearest(points, centers, n)
        centers, weights = class_means(points, counts, owner, n)
        rounds += 1
        remaining = _prune(centers, weights, t_s, t_a if rounds >= _LLOYD_ROUNDS else 0.0)
        if remaining == n and rounds >= _LLOYD_ROUNDS:
            break
        n = remaining
    rank = np.zeros(n, np.uint8)
    for i in range(n):
        for j in range(n):
            rank[i] += weights[j] > weights[i] or (weights[j] == weights[i] and j < i)
    for cell in range(len(owner)):
        owner[cell] = rank[owner[cell]]
    centers, weights = class_means(points, counts, owner, n)
    return centers, weights, owner


@kernel
def back_project(cells: Cells, owner: ColorNumbers) -> ColorNumbers:
    """Each pixel's dominant color, or `HIDDEN`."""
    labels = np.empty(cells.shape, np.uint8)
    for y in range(cells.shape[0]):
        for x in range(cells.shape[1]):
            labels[y, x] = owner[cells[y, x]] if cells[y, x] else HIDDEN
    return labels


@kernel
def nearest(points: Colors, centers: Colors, n: int) -> ColorNumbers:
    """For each point, the nearest of the first n centers."""
    size = points.shape[1]
    owner = np.empty(size, np.uint8)
    for at in range(0, size, _LANES):
        x, y, z = _point(points, at)
        least, best = splat(_F(np.inf), _LANES), splat(_F(0), _LANES)
        for c in range(n):
            dx, dy, dz = x - centers[0, c], y - centers[1, c], z - centers[2, c]
            gap = muladd(dx, dx, muladd(dy, dy, dz * dz))
            best, least = if_less(gap, least, _F(c), best), minimum(gap, least)
        store(owner, at, convert(best, np.uint8))
    return owner


@kernel
def class_means(
    values: Colors, counts: Floats, owner: ColorNumbers, n: int
) -> tuple[Colors, Floats]:
    """Each class's mean of three values a cell, and its share of the pixels."""
    sums, pixels = np.zeros((n, 4)), 0.0
    for cell in range(len(owner)):
        c, count = owner[cell], np.float64(counts[cell])
        for axis in range(3):
            sums[c, axis] += count * values[axis, cell]
        sums[c, 3] += count
        pixels += count
    means, weights = np.empty((3, n), np.float32), np.empty(n, np.float32)
    for c in range(n):
        weights[c] = sums[c, 3] / pixels
        for axis in range(3):
            means[axis, c] = sums[c, axis] / max(sums[c, 3], 1.0)
    return means, weights


@kernel
def _point(points: Colors, at: int) -> tuple[Floats, Floats, Floats]:
    size = points.shape[1]
    x, y = load(points, at, _LANES), load(points, size + at, _LANES)
    return x, y, load(points, 2 * size + at, _LANES)


@kernel
def _split(points: Colors, counts: Floats, n_max: int, epsilon_d: float) -> Colors:
    """Cut the widest class through its mean, across its principal axis, again and again."""
    owner = np.zeros(len(counts), np.float32)
    means, scatters = np.zeros((n_max, 3), np.float32), np.zeros((n_max, 3, 3), np.float32)
    _measure_class(points, counts, owner, 0, means[0], scatters[0])
    n, before = 1, np.inf
    while n < n_max:
        widest, most, distortion = 0, 0.0, 0.0
        for c in range(n):
            scatter = scatters[c, 0, 0] + scatters[c, 1, 1] + scatters[c, 2, 2]
            distortion += scatter
            if scatter > most:
                widest, most = c, scatter
        if most < 1 or distortion > before * (1 - epsilon_d):
            break
        u, v, w = _principal_axis(scatters[widest])
        mean = means[widest]
        for at in range(0, len(owner), _LANES):
            x, y, z = _point(points, at)
            side, old = (
                (x - mean[0]) * u + (y - mean[1]) * v + (z - mean[2]) * w,
                load(owner, at, 8),
            )
            moved = if_less(_F(0), side, _F(n), old)
            store(owner, at, if_less((old - _F(widest)) * (old - _F(widest)), _F(1), moved, old))
        for axis in range(3):
            means[n, axis] = mean[axis]
        for c in (widest, n):
            _measure_class(points, counts, owner, c, means[c], scatters[c])
        n, before = n + 1, distortion
    centers = np.empty((3, n), np.float32)
    for c in range(n):
        for axis in range(3):
            centers[axis, c] = means[c, axis]
    return centers


@kernel
def _measure_class(
    points: Colors, counts: Floats, owner: Floats, c: int, mean: Floats, scatter: Floats
) -> None:
    """Set class c's `mean` and `scatter` matrix. Sums are taken about the `mean` passed in."""
    m = sx = sy = sz = xx = xy = xz = yy = yz = zz = splat(_F(0), _LANES)
    for at in range(0, len(owner), _LANES):
        apart = load(owner, at, _LANES) - _F(c)
        count = if_less(apart * apart, _F(1), load(counts, at, _LANES), _F(0))
        x, y, z = _point(points, at)
        x, y, z = x - mean[0], y - mean[1], z - mean[2]
        cx, cy, cz = count * x, count * y, count * z
        m, sx, sy, sz = m + count, sx + cx, sy + cy, sz + cz
        xx, xy, xz = muladd(cx, x, xx), muladd(cx, y, xy), muladd(cx, z, xz)
        yy, yz, zz = muladd(cy, y, yy), muladd(cy, z, yz), muladd(cz, z, zz)
    mass, first = max(total(m), _F(1)), (total(sx), total(sy), total(sz))
    second = (total(xx), total(xy), total(xz), total(yy), total(yz), total(zz))
    for i in range(3):
        mean[i] += first[i] / mass
        for j in range(i, 3):
            scatter[i, j] = scatter[j, i] = second[i + j + (i > 0)] - first[i] * first[j] / mass


@kernel
def _principal_axis(s: Floats) -> tuple[np.float32, np.float32, np.float32]:
    """By power iteration, from the widest coordinate axis."""
    start = 0
    for axis in (1, 2):
        start = axis if s[axis, axis] > s[start, start] else start
    u, v, w, scale = _F(start == 0), _F(start == 1), _F(start == 2), _F(1) / s[start, start]
    for _ in range(6):
        u, v, w = (
            (s[0, 0] * u + s[0, 1] * v + s[0, 2] * w) * scale,
            (s[1, 0] * u + s[1, 1] * v + s[1, 2] * w) * scale,
            (s[2, 0] * u + s[2, 1] * v + s[2, 2] * w) * scale,
        )
    return u, v, w


@kernel
def _prune(centers: Colors, weights: Floats, t_s: float, t_a: float) -> int:
    """Merge centers within T_S, nearest first, or else drop the lightest class if it is under T_A.

    Works in place, and returns how many centers remain at the front.
    """
    n = len(weights)
    while n > 1:
        least, keep, gone, lightest = np.inf, 0, 0, 0
        for i in range(n):
            lightest = i if weights[i] < weights[lightest] else lightest
            for j in range(i):
                gap = 0.0
                for axis in range(3):
                    gap += (centers[axis, i] - centers[axis, j]) ** 2
                if gap < least:
                    least, keep, gone = gap, j, i
        if weights[lightest] > 0 and least <= t_s * t_s:
            weights[keep] += weights[gone]
            pull = weights[gone] / weights[keep]
            for axis in range(3):
                centers[axis, keep] += pull * (centers[axis, gone] - centers[axis, keep])
        elif weights[lightest] == 0 or (weights[lightest] <= t_a and n == len(weights)):
            gone = lightest
        else:
            break
        n -= 1
        weights[gone] = weights[n]
        for axis in range(3):
            centers[axis, gone] = centers[axis, n]
    return n
