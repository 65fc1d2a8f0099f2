"""Count the blurred edge between two colors as those two.

A picture is measured on a coarse grid, where the cells along a red shape on white are pink. They
become a dominant color of their own, which nobody who looks at the picture would see.
"""

import numpy as np

from proxhist_plugin.color.oklab import Floats
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import Compositions

_F = np.float32
_OFF_LINE = 12.0  # levels of sRGB that a blend may lie from the line between its two colors
_SOLID = 0.5  # a color is a patch, not an edge, if this share of its neighbors is its own
_BESIDE = 0.05  # the share of an edge's neighbors that each of its two colors must have
_HEAVIER = 3.0  # how many times an edge's area each of its colors has, unless that is a patch


def true_areas(compositions: Compositions) -> tuple[Floats, Floats]:
    """(n, colors) each color's share of the picture, and the part of that which is not backdrop."""
    whole = np.array(compositions.weight, np.float32, order="C")
    subject = whole * (1 - compositions.backdrop)
    _dissolve_all(frozen(compositions.rgb), frozen(compositions.proximity), whole, subject)
    return whole, subject


@kernel
def _dissolve_all(rgb: Floats, proximity: Floats, whole: Floats, subject: Floats) -> None:
    for row in range(len(rgb)):
        _dissolve(rgb[row], proximity[row, 0], whole[row], subject[row])


@kernel
def _dissolve(rgb: Floats, near: Floats, whole: Floats, subject: Floats) -> None:
    """Move each blend's area to its two colors, in place, for one picture.

    `near[i, j]` is the share of color j among the neighbors of color i. `whole` is each color's
    area, and `subject` the part of that which is not backdrop.
    """
    for c in range(len(whole) - 1, -1, -1):
        if near[c, c] >= _SOLID or whole[c] == 0:
            continue
        first, second, share, least = -1, -1, _F(0), _F(_OFF_LINE**2)
        for a in range(len(whole)):
            for b in range(a if _borders_on(near, whole, c, a) else 0):
                if _borders_on(near, whole, c, b):
                    part, miss = _place_on_line(rgb, c, a, b)
                    if miss < least:
                        first, second, share, least = a, b, part, miss
        if first >= 0:
            for heir, part in ((first, _F(1) - share), (second, share)):
                if 2 * subject[heir] > whole[heir]:  # else that side of the edge is backdrop
                    subject[heir] += part * subject[c]
                whole[heir] += part * whole[c]
            whole[c] = subject[c] = 0


@kernel
def _borders_on(near: Floats, whole: Floats, edge: int, side: int) -> bool:
    if side == edge or near[edge, side] < _BESIDE or whole[side] == 0:
        return False
    return near[side, side] >= _SOLID or whole[side] > _HEAVIER * whole[edge]


@kernel
def _place_on_line(rgb: Floats, c: int, a: int, b: int) -> tuple[np.float32, np.float32]:
    """How far along the line from color a to b color c lies, and its squared distance from it."""
    along = length = reach = _F(0)
    for channel in range(3):
        span, step = rgb[b, channel] - rgb[a, channel], rgb[c, channel] - rgb[a, channel]
        along, length, reach = along + span * step, length + span * span, reach + step * step
    part = min(max(along / (length + _F(1e-9)), _F(0)), _F(1))
    return part, reach - part * (along + along - part * length)
