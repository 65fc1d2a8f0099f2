"""From a picture to the default extractor's measurements, in one compiled call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color_spaces import Colors, damped_lab
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import BAND_EDGES, GRID, MAX_COLORS
from proxhist_plugin.default.backdrop import backdrop
from proxhist_plugin.default.grain import GRAIN_VALUES, grain
from proxhist_plugin.default.grids import fill_grids
from proxhist_plugin.default.layout import BANDS, LOWEST, RGB_SCALE, STEP, WEIGHT_SCALE
from proxhist_plugin.default.orientation import least_orientation, walk
from proxhist_plugin.dominant_colors import (
    Cells,
    ColorNumbers,
    Floats,
    back_project,
    class_means,
    color_cells,
    dominant_colors,
)
from proxhist_plugin.proximity_histograms import proximity_histograms
from proxhist_plugin.quad_tree import quad_tree
from proxhist_plugin.support.simd import (
    convert,
    if_less,
    load,
    maximum,
    minimum,
    muladd,
    splat,
    sqrt,
    store,
    total,
)

SIDE = 2 * GRID

Words = NDArray[np.uint32]  # pixels as little-endian RGBA words

_F = np.float32
_DEPTH = GRID.bit_length() - 1
_EDGES = np.array(BAND_EDGES)
_Y, _X = (np.indices((GRID, GRID)) + 0.5) / GRID - 0.5
_PLACES = np.array([np.hypot(_X, _Y), _X, _Y, _X * _X, _Y * _Y, _X * _Y], np.float32)
_TOGETHER = 6  # planes averaged in one pass: 12 of AVX2's 16 registers
_LANE_NUMBERS = np.arange(MAX_COLORS, dtype=np.float32)


@kernel
def measure(
    picture: NDArray[np.uint8],
    aspect: float,
    t_s: float,
    t_a: float,
    t_w: float,
    ignore_background: bool,
    out: Any,
) -> None:
    """Fill `out[0]`, a zeroed element of `LAYOUT`, from a picture of `SIDE` pixels a side."""
    words, own = picture.reshape(-1).view(np.uint32), out[0]
    orientation = least_orientation(words, SIDE)
    corners, blocks = _blocks(words, orientation)
    own.aspect, own.orientation = aspect, orientation
    fill_grids(picture, own)
    pixels = blocks.reshape(-1).view(np.uint8).reshape(GRID, GRID, 4)
    behind = backdrop(pixels)
    if ignore_background:
        _hide(behind, corners, blocks)

    cells, rgb, counts = color_cells(pixels)
    points = damped_lab(rgb)
    centers, weights, owner = dominant_colors(points, counts, MAX_COLORS, t_s, t_a, 0.0)
    labels = back_project(cells, owner)
    means, _ = class_means(rgb, counts, owner, len(weights))
    for c in range(len(weights)):
        own.weight[c] = max(int(weights[c] * WEIGHT_SCALE + 0.5), 1)
        for channel in range(3):
            own.rgb[channel, c] = int(means[channel, c] * RGB_SCALE + 0.5)
    _backdrop_shares(labels, behind, own.backdrop)

    planes = np.zeros((GRAIN_VALUES, GRID, GRID), np.float32)
    grain(corners, blocks, planes)
    members, properties = _membership(points, counts, centers), np.empty(own.properties.shape, _F)
    _soft_means(planes, cells, members, properties)
    _soft_means(_PLACES, cells, members, properties[GRAIN_VALUES:])
    _spreads(points, counts, centers, members, properties[-2:])
    for row in range(len(properties)):
        steps = (load(properties[row], 0, MAX_COLORS) - LOWEST[row]) / STEP[row] + _F(0.5)
        store(own.properties[row], 0, convert(minimum(maximum(steps, _F(0)), _F(255)), np.uint8))

    phi = proximity_histograms(quad_tree(labels, _DEPTH, t_w), _EDGES)
    _store_shares(phi, weights, own.proximity)


@kernel
def _blocks(words: Words, orientation: int) -> tuple[Words, Words]:
    """In that orientation, each block's four pixels, and the mean of those that are visible."""
    corners, blocks = np.empty((4, GRID, GRID), np.uint32), np.empty((GRID, GRID), np.uint32)
    start, down, across = walk(orientation, SIDE)
    for y in range(GRID):
        for corner in range(4):
            first = start + (2 * y + (corner >> 1)) * down + (corner & 1) * across
            for x in range(GRID):
                corners[corner, y, x] = words[np.uintp(first + 2 * x * across)]
        for x in range(GRID):
            a, b, c, d = corners[0, y, x], corners[1, y, x], corners[2, y, x], corners[3, y, x]
            seen, mean = np.int32((a >> 31) + (b >> 31) + (c >> 31) + (d >> 31)), np.uint32(0)
            share = _F(1) / max(_F(seen), _F(1))
            for shift in (0, 8, 16):
                pooled = (a >> shift & 255) + (b >> shift & 255) + (c >> shift & 255)
                level = np.int32(_F(np.int32(pooled + (d >> shift & 255))) * share + _F(0.5))
                mean |= np.uint32(level << shift)
            blocks[y, x] = mean | (0xFF000000 if seen else 0)
    return corners, blocks


@kernel
def _hide(behind: NDArray[np.bool_], corners: Words, blocks: Words) -> None:
    for y in range(GRID):
        for x in range(GRID):
            if behind[y, x]:
                blocks[y, x] = 0
                for corner in range(4):
                    corners[corner, y, x] = 0


@kernel
def _backdrop_shares(
    labels: ColorNumbers, behind: NDArray[np.bool_], out: NDArray[np.uint8]
) -> None:
    counts = np.zeros((256, 2), np.int32)
    for y in range(GRID):
        for x in range(GRID):
            counts[labels[y, x], np.uint8(behind[y, x])] += 1
    for c in range(MAX_COLORS):
        out[c] = int(255 * counts[c, 1] / max(counts[c, 0] + counts[c, 1], 1) + 0.5)


@kernel
def _padded(centers: Colors) -> Colors:
    lanes = np.zeros((3, MAX_COLORS), np.float32)
    for axis in range(3):
        for c in range(centers.shape[1]):
            lanes[axis, c] = centers[axis, c]
    return lanes


@kernel
def _offsets(lanes: Colors, points: Colors, cell: int) -> tuple[Floats, Floats]:
    """The squared differences in lightness and in chroma from a cell to every color."""
    light = load(lanes, 0, MAX_COLORS) - points[0, cell]
    a = load(lanes, MAX_COLORS, MAX_COLORS) - points[1, cell]
    b = load(lanes, 2 * MAX_COLORS, MAX_COLORS) - points[2, cell]
    return light * light, muladd(a, a, b * b)


@kernel
def _membership(points: Colors, counts: Floats, centers: Colors) -> Floats:
    """[cell, color]: what one pixel of the cell weighs in the color's means.

    A cell belongs to nearby colors by degree, so that the means move little when a small change
    in the picture moves the borders between colors.
    """
    lanes, members = _padded(centers), np.empty((len(counts), MAX_COLORS), np.float32)
    used = if_less(load(_LANE_NUMBERS, 0, MAX_COLORS), _F(centers.shape[1]), _F(30), _F(0))
    mass = splat(_F(1e-20), MAX_COLORS)
    for cell in range(len(counts)):
        light, chroma = _offsets(lanes, points, cell)
        near = used / (light + chroma + _F(8))
        near = near * near * near
        near *= min(counts[cell], _F(1)) / total(near)
        store(members, cell * MAX_COLORS, near)
        mass = muladd(near, counts[cell], mass)
    for at in range(0, members.size, MAX_COLORS):
        store(members, at, load(members, at, MAX_COLORS) * (_F(1) / mass))
    return members


@kernel
def _soft_means(planes: Floats, cells: Cells, members: Floats, out: Floats) -> None:
    """out[plane, color]; the number of planes is a multiple of `_TOGETHER`."""
    flat, cell_of = planes.reshape(len(planes), -1), cells.reshape(-1)
    for first in range(0, len(planes), _TOGETHER):
        group = flat[first:]
        a = b = c = d = e = f = splat(_F(0), MAX_COLORS)
        for p in range(GRID * GRID):
            m = load(members, np.intp(cell_of[p]) * MAX_COLORS, MAX_COLORS)
            a, b = muladd(m, group[0, p], a), muladd(m, group[1, p], b)
            c, d = muladd(m, group[2, p], c), muladd(m, group[3, p], d)
            e, f = muladd(m, group[4, p], e), muladd(m, group[5, p], f)
        for row, means in enumerate((a, b, c, d, e, f)):
            store(out, (first + row) * MAX_COLORS, means)


@kernel
def _spreads(points: Colors, counts: Floats, centers: Colors, members: Floats, out: Floats) -> None:
    lanes = _padded(centers)
    lights = chromas = splat(_F(0), MAX_COLORS)
    for cell in range(len(counts)):
        light, chroma = _offsets(lanes, points, cell)
        share = load(members, cell * MAX_COLORS, MAX_COLORS) * counts[cell]
        lights, chromas = muladd(share, light, lights), muladd(share, chroma, chromas)
    store(out, 0, sqrt(lights))
    store(out, MAX_COLORS, sqrt(chromas))


@kernel
def _store_shares(phi: Floats, weights: Floats, out: NDArray[np.uint8]) -> None:
    """Where a band holds nothing around a color, the picture's own shares stand in."""
    for band in range(BANDS):
        for i in range(len(weights)):
            around = total(load(phi[band, i], 0, MAX_COLORS))
            for j in range(len(weights)):
                share = phi[band, i, j] / around if around > 0 else weights[j]
                out[band, j, i] = np.int32(_F(255) * np.sqrt(share) + _F(0.5))
