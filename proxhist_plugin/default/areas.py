"""How much of a picture each color really covers, and how far two pictures differ in that.

A *profile* holds the quantiles of a picture's colors along a few directions of CIELAB. The mean
difference of two profiles, their *gap*, is a sliced earth mover's distance: how far the average
pixel of one picture must move in color for it to have the other's colors in the other's shares.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color_spaces import lab
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.default.features import put, row, shares_and_colors
from proxhist_plugin.support.simd import absolute, convert, maximum, minimum, muladd, splat, total

_F = np.float32
_AXES = np.eye(3)
_DIAGONALS = np.r_[_AXES + _AXES[[1, 2, 0]], _AXES - _AXES[[1, 2, 0]]] / np.sqrt(2)
# Lightness counts half, because light and shade change it more than they change what a thing is.
DIRECTIONS = (np.r_[_AXES, _DIAGONALS] * (0.5, 1, 1)).astype(np.float32)
QUANTILES = MAX_COLORS  # as many as fill one vector
PROFILE = (len(DIRECTIONS), QUANTILES)
MID_GRAY = 128  # the byte that stands for L* = 50, a* = b* = 0; a step is one unit of CIELAB
TOLERANCE = 4.0  # about the gap between two photos of one thing

_STARTS = np.arange(QUANTILES, dtype=np.float32) / QUANTILES

Profile = NDArray[np.uint8]


@kernel
def fill_profile(measured: Any, out: Profile) -> None:
    """Line the colors up along each direction, and take the mean of each sixteenth of the area."""
    shares, along = np.empty(MAX_COLORS, np.float32), np.empty(MAX_COLORS, np.float32)
    colors = lab(shares_and_colors(measured, shares))
    starts = row(_STARTS, 0)
    for n in range(len(DIRECTIONS)):
        light, a, b = DIRECTIONS[n, 0], DIRECTIONS[n, 1], DIRECTIONS[n, 2]
        put(along, 0, (row(colors, 0) - _F(50)) * light + row(colors, 1) * a + row(colors, 2) * b)
        means = splat(_F(MID_GRAY + 0.5), QUANTILES)  # the half rounds to the nearest byte
        for i in range(MAX_COLORS):
            before = _F(0)
            for j in range(MAX_COLORS):
                before += shares[j] * ((along[j] < along[i]) | ((along[j] == along[i]) & (j < i)))
            end = minimum(starts + _F(1 / QUANTILES), before + shares[i])
            overlap = maximum(end - maximum(starts, before), _F(0))
            means = muladd(overlap, along[i] * _F(QUANTILES), means)
        put(out, n, convert(minimum(maximum(means, _F(0)), _F(255)), np.uint8))


@kernel
def gap(ours: Profile, theirs: Profile) -> np.float32:
    """The mean absolute difference of two profiles."""
    sums = splat(_F(0), QUANTILES)
    for n in range(len(DIRECTIONS)):
        sums += absolute(convert(row(theirs, n), np.float32) - convert(row(ours, n), np.float32))
    return total(sums) * _F(1 / (len(DIRECTIONS) * QUANTILES))


@kernel
def agreement(gap: np.float32, slope: np.float32) -> np.float32:
    """Nearly 1 for a gap within `TOLERANCE`; beyond it, its logarithm falls by `slope` a unit."""
    square = gap * gap
    return np.exp(slope * (_F(TOLERANCE) - np.sqrt(np.sqrt(square * square + _F(TOLERANCE**4)))))
