"""The quad-tree, which removes spatial outliers: the whole is seen before its parts."""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.dominant_colors import HIDDEN, ColorNumbers


@kernel
def quad_tree(labels: ColorNumbers, depth: int, t_w: float) -> ColorNumbers:
    """The grid of 2^depth blocks a side, from square labels whose side is a multiple of that.

    A block takes the color of its largest ancestor whose visible pixels one color fills past
    `t_w`, or else its own major color. It is `HIDDEN` if none of its pixels is visible.
    """
    side, counts = 1 << depth, np.empty(MAX_COLORS + 1, np.int32)
    leaf = len(labels) // side
    grid = np.empty((side, side), np.uint8)
    for y in range(side):
        for x in range(side):
            grid[y, x] = labels[y, x] if leaf == 1 else _major(labels, y, x, leaf, 0.0, counts)
    for level in range(depth - 1, -1, -1):
        span = side >> level
        if (span * leaf) ** 2 * (1 - t_w) < 1:
            continue  # too few pixels to pass T_W with even one outlier among them
        for y in range(1 << level):
            for x in range(1 << level):
                color = _major(labels, y, x, span * leaf, t_w, counts)
                if color != HIDDEN:
                    _paint(grid, y * span, x * span, span, color)
    return grid


@kernel
def _major(
    labels: ColorNumbers, y: int, x: int, size: int, t_w: float, counts: NDArray[np.int32]
) -> int:
    """The color that fills block (y, x) of that size past `t_w`, or `HIDDEN`."""
    for c in range(len(counts)):
        counts[c] = 0
    for row in range(np.uintp(y * size), np.uintp((y + 1) * size)):
        for column in range(np.uintp(x * size), np.uintp((x + 1) * size)):
            counts[min(labels[row, column], np.uint8(MAX_COLORS))] += 1
    best = 0
    for c in range(MAX_COLORS):
        best = c if counts[c] > counts[best] else best
    return best if counts[best] > t_w * (size * size - counts[MAX_COLORS]) else HIDDEN


@kernel
def _paint(grid: ColorNumbers, top: int, left: int, span: int, color: int) -> None:
    for y in range(top, top + span):
        for x in range(left, left + span):
            if grid[y, x] != HIDDEN:
                grid[y, x] = color
