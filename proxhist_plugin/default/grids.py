"""The upright grids of brightness, color and alpha.

They are summed in whole numbers, so a mirrored or turned picture gives exactly the mirrored or
turned grids.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import (
    ALPHA_GRID,
    BRIGHTNESS_GRID,
    COLOR_GRID,
    HIDDEN_LUMA,
    OPAQUE,
)
from proxhist_plugin.support.simd import convert, load, store

Sums = NDArray[np.int32]  # (side, side, 4): of red, green, blue and the mask, over each cell

_ROW = 16 * BRIGHTNESS_GRID  # bytes: a cell of the brightness grid is four pixels wide
_ALPHA_CELL = (4 * BRIGHTNESS_GRID // ALPHA_GRID) ** 2  # pixels


@kernel
def fill_grids(picture: NDArray[np.uint8], own: Any) -> None:
    """Fill the grids of a zeroed element of `LAYOUT`. Transparent pixels must be all zero."""
    sums = _cell_sums(picture)
    for y in range(BRIGHTNESS_GRID):
        for x in range(BRIGHTNESS_GRID):
            hidden = 16 - sums[y, x, 3] // 255
            luma = 299 * sums[y, x, 0] + 587 * sums[y, x, 1] + 114 * sums[y, x, 2]
            own.brightness[y, x] = np.uint32(luma + 1000 * HIDDEN_LUMA * hidden + 8000) // 16000
    sums = _halved(sums)
    for y in range(ALPHA_GRID):
        for x in range(ALPHA_GRID):
            level = (sums[y, x, 3] // 255 * OPAQUE + _ALPHA_CELL // 2) // _ALPHA_CELL
            own.alpha[y, x >> 1] |= level << 4 * (x & 1)
    sums = _halved(sums)
    for y in range(COLOR_GRID):
        for x in range(COLOR_GRID):
            visible = max(sums[y, x, 3] // 255, 1)
            for channel in range(3):
                own.color_grid[y, x, channel] = (sums[y, x, channel] + visible // 2) // visible
    own.has_grids = 1


@kernel
def _cell_sums(picture: NDArray[np.uint8]) -> Sums:
    sums, line = np.empty((BRIGHTNESS_GRID, BRIGHTNESS_GRID, 4), np.int32), np.empty(_ROW, np.int32)
    for y in range(BRIGHTNESS_GRID):
        for i in range(0, _ROW, 16):
            down = convert(load(picture, 4 * y * _ROW + i, 16), np.int32)
            for row in range(1, 4):
                down += convert(load(picture, (4 * y + row) * _ROW + i, 16), np.int32)
            store(line, i, down)
        for x in range(BRIGHTNESS_GRID):
            left = load(line, 16 * x, 4) + load(line, 16 * x + 4, 4)
            right = load(line, 16 * x + 8, 4) + load(line, 16 * x + 12, 4)
            store(sums, 4 * (y * BRIGHTNESS_GRID + x), left + right)
    return sums


@kernel
def _halved(sums: Sums) -> Sums:
    side = len(sums) // 2
    out = np.empty((side, side, 4), np.int32)
    for y in range(side):
        for x in range(side):
            upper, lower = 8 * (2 * y * side + x), 8 * ((2 * y + 1) * side + x)
            left = load(sums, upper, 4) + load(sums, lower, 4)
            right = load(sums, upper + 4, 4) + load(sums, lower + 4, 4)
            store(out, 4 * (y * side + x), left + right)
    return out
