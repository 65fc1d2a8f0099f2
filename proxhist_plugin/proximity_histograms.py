"""Proximity histograms: equation (1), with each ring of blocks widened to a band.

Band b holds the blocks at an L∞ distance above `edges[b]` and up to `edges[b + 1]`, and `edges[0]`
is 0. Edges 0, 1, ..., N − 1 give the paper's rings. Summed-area tables make every band cost the
same. `HIDDEN` blocks count as blocks outside the picture do. A grid has at most 128 blocks a side.
"""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.dominant_colors import HIDDEN, ColorNumbers, Floats
from proxhist_plugin.support.simd import convert, load, muladd, splat, store

Edges = NDArray[np.int64]

_ONE_HOT = np.eye(MAX_COLORS + 1, MAX_COLORS, dtype=np.uint16)
_BANKS = 4  # neighbors add to separate sums, so that none waits for the one before it


@kernel
def proximity_histograms(grid: ColorNumbers, edges: Edges) -> Floats:
    """Φ[band, i, j] for `MAX_COLORS` colors: over the blocks of i, the summed share of j."""
    side, bands = len(grid), len(edges) - 1
    table, sizes = _color_table(grid), band_sizes(grid, edges)
    sums = np.zeros((bands, _BANKS, MAX_COLORS + 1, MAX_COLORS), np.float32)
    inner, shares = np.empty((side, MAX_COLORS), np.uint16), np.empty(side, np.float32)
    slots = np.empty(side, np.intp)
    for y in range(side):
        for x in range(side):
            color = min(grid[y, x], MAX_COLORS)
            slots[x] = (x % _BANKS * (MAX_COLORS + 1) + color) * MAX_COLORS
            store(inner, x * MAX_COLORS, load(_ONE_HOT, color * MAX_COLORS, MAX_COLORS))
        for band in range(bands):
            k, into, size = edges[band + 1], sums[band], sizes[band, y]
            above, below = table[max(y - k, 0)], table[min(y + k + 1, side)]
            for x in range(side):
                shares[x] = np.float32(1) / max(np.float32(size[x]), np.float32(1))
            for x in range(side):
                left, right = max(x - k, 0) * MAX_COLORS, min(x + k + 1, side) * MAX_COLORS
                box = load(below, right, MAX_COLORS) - load(above, right, MAX_COLORS)
                box -= load(below, left, MAX_COLORS) - load(above, left, MAX_COLORS)
                ring = convert(box - load(inner, x * MAX_COLORS, MAX_COLORS), np.float32)
                store(inner, x * MAX_COLORS, box)
                store(into, slots[x], muladd(ring, shares[x], load(into, slots[x], MAX_COLORS)))
    phi = np.zeros((bands, MAX_COLORS, MAX_COLORS), np.float32)
    for band in range(bands):
        for bank in range(_BANKS):
            for at in range(0, MAX_COLORS * MAX_COLORS, MAX_COLORS):
                part = load(sums[band, bank], at, MAX_COLORS)
                store(phi[band], at, load(phi[band], at, MAX_COLORS) + part)
    return phi


@kernel
def band_sizes(grid: ColorNumbers, edges: Edges) -> NDArray[np.int16]:
    """N(b, k) of Figure 2, as [band, y, x]: how many visible blocks lie in each block's band."""
    side = len(grid)
    seen = np.zeros((side + 1, 3 * side + 1), np.int16)  # a grid's width of margin on either side
    for y in range(side):
        running, before, row = 0, seen[y, side + 1 :], seen[y + 1, side + 1 :]
        for x in range(side):
            running += grid[y, x] != HIDDEN
            row[x] = before[x] + running
        row[side:] = row[side - 1]
    sizes = np.empty((len(edges), side, side), np.int16)
    for band in range(len(edges)):
        k = min(edges[band], side - 1)
        for y in range(side):
            above, below, box = seen[max(y - k, 0)], seen[min(y + k + 1, side)], sizes[band, y]
            a, b = above[side - k :], above[side + k + 1 :]
            c, d = below[side - k :], below[side + k + 1 :]
            for x in range(side):
                box[x] = a[x] - b[x] - c[x] + d[x]
    for band in range(len(edges) - 1, 0, -1):
        outer, inner = sizes[band].reshape(-1), sizes[band - 1].reshape(-1)
        for i in range(side * side):
            outer[i] -= inner[i]
    return sizes[1:]


@kernel
def _color_table(grid: ColorNumbers) -> NDArray[np.uint16]:
    """[y, x, j]: how many blocks of color j lie above y and left of x."""
    side = len(grid)
    table = np.empty((side + 1, side + 1, MAX_COLORS), np.uint16)
    table[0] = 0
    for y in range(side):
        running, before, row = splat(np.uint16(0), MAX_COLORS), table[y], table[y + 1]
        store(row, 0, running)
        for x in range(side):
            running += load(_ONE_HOT, min(grid[y, x], MAX_COLORS) * MAX_COLORS, MAX_COLORS)
            at = (x + 1) * MAX_COLORS
            store(row, at, load(before, at, MAX_COLORS) + running)
    return table
