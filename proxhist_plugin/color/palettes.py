"""Palettes: the few colors that a person would name, of one picture or of many."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proxhist_plugin.color.names import nearest_name
from proxhist_plugin.color.records import areas, fields
from proxhist_plugin.color.space import ORIGIN, Floats, gaps, hex_of, points
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.descriptor import Descriptor
from proxhist_plugin.errors import UsageError
from proxhist_plugin.extractor import Extractor, HasColors, Records
from proxhist_plugin.loading import ChannelOrder, Source
from proxhist_plugin.registry import get_extractor

Doubles = NDArray[np.float64]

_SAME = 15.0  # colors nearer than this are shades of one
_SHADE = 0.6  # what a gap in lightness counts between vivid colors, where it is light and shadow
_NOTICED = 0.04  # the share from which a dull color counts in full
_VIVID = 15.0  # a chroma that doubles the attention that a color gets
_CELL = 20  # in bytes of a point: many pictures' colors are pooled in cells of this size
_CELLS = 256 // _CELL + 2


@dataclass(frozen=True, slots=True)
class Swatch:
    """One color of a palette, with its share and its nearest name."""

    hex: str
    weight: float
    name: str

    @classmethod
    def of(cls, rgb: ArrayLike, weight: float) -> "Swatch":
        return cls(hex_of(rgb), float(weight), nearest_name(rgb))


def palette(
    image: Source | Descriptor,
    extractor: Extractor | None = None,
    *,
    ignore_background: bool = False,
    max_colors: int = 8,
    channel_order: ChannelOrder = "rgb",
) -> list[Swatch]:
    """A picture's colors, heaviest first. Close shades are merged, and a vivid accent is kept."""
    _check(max_colors)
    fex = extractor or get_extractor()
    colors: HasColors = fex.require("colors")
    if not isinstance(image, Descriptor):
        image = fex.extract(image, channel_order=channel_order)
    one = colors.compositions(fex.unpack([image]))
    weight = one.weight[0].astype(np.float64)
    subject = weight * (1 - one.backdrop[0])
    counted = subject if ignore_background and subject.any() else weight.copy()
    # What is left of the backdrop's color, unless it is much, is the rim of the subject.
    rim = ignore_background & (one.backdrop[0] > 0.9) & (counted < 0.1 * counted.sum())
    counted[rim & (counted < counted.max())] = 0
    for blend, a, b, part in _blends(one.rgb[0], weight, one.proximity[0, 0].diagonal()):
        counted[[a, b]] += counted[blend] * np.array([1 - part, part]) * (counted[[a, b]] > 0)
        counted[blend] *= not counted[[a, b]].any()
    return _merged(one.rgb[0], counted, max_colors)


def pooled_palette(
    pages: Iterable[Records], ignore_background: bool, max_colors: int
) -> list[Swatch]:
    """The palette of many color records, in which every picture weighs the same."""
    _check(max_colors)
    sums = np.zeros((_CELLS, _CELLS, _CELLS, 4))
    for records in pages:
        rows = fields(records)
        _pool(rows, areas(rows, ignore_background), sums)
    cells = sums[sums[..., 3] > 0]
    return _merged(cells[:, :3] / cells[:, 3:], cells[:, 3], max_colors) if len(cells) else []


def _check(max_colors: int) -> None:
    if not isinstance(max_colors, Integral) or max_colors < 1:
        raise UsageError(f"max_colors must be a whole number of at least 1, not {max_colors!r}")


@kernel
def _pool(rows: Any, area: Floats, sums: Doubles) -> None:
    shift = _CELL + _CELL // 2 - int(ORIGIN[1]) % _CELL  # grays lie in the middle of their cells
    for row in range(len(rows)):
        point, rgb = rows[row].point, rows[row].rgb
        for c in range(MAX_COLORS):
            a, b = (point[1, c] + shift) // _CELL, (point[2, c] + shift) // _CELL
            for channel in range(3):
                sums[point[0, c] // _CELL, a, b, channel] += area[row, c] * rgb[c, channel]
            sums[point[0, c] // _CELL, a, b, 3] += area[row, c]


def _blends(rgb: Floats, weight: Doubles, solid: Floats) -> Iterable[tuple[int, int, int, float]]:
    """The colors that are only the blurred edge between two far heavier ones, lightest first.

    Gives the color, the two, and how much of the second it holds. `solid` is the share of each
    color's neighbors that are of its own color.
    """
    for c in np.flatnonzero((weight > 0) & (solid < 0.5))[::-1]:
        heavy = np.flatnonzero(weight > 3 * weight[c])
        if len(heavy) < 2:
            continue
        span, offset = rgb[heavy] - rgb[heavy, None], rgb[c] - rgb[heavy, None]
        part = np.clip(np.vecdot(offset, span) / (np.vecdot(span, span) + 1e-9), 0, 1)
        miss = np.linalg.norm(offset - part[..., None] * span, axis=2)
        a, b = np.unravel_index(miss.argmin(), miss.shape)
        if miss[a, b] < 12 and a != b:
            yield c, heavy[a], heavy[b], part[a, b]


def _merged(colors: NDArray[Any], weights: Doubles, max_colors: int) -> list[Swatch]:
    """Join the two colors least worth telling apart, until the rest are distinct and few."""
    rgb, weight = colors[weights > 0].astype(np.float64), weights[weights > 0] / weights.sum()
    place = points(rgb)
    worth = np.array([_worth_apart(c, place, weight) for c in range(len(rgb))])
    for left in range(len(rgb), 1, -1):
        a, b = np.unravel_index(worth.argmin(), worth.shape)
        if worth[a, b] >= _SAME and left <= max_colors:
            break
        # Shades are averaged. A speck of another color should not tint the one that takes it in.
        pull = weight[[a, b]] ** (1 if gaps(place[[a]], place[[b]]).item() < _SAME else 2)
        rgb[a], weight[a], weight[b] = pull @ rgb[[a, b]] / pull.sum(), weight[a] + weight[b], 0
        place[a] = points(rgb[a])
        worth[a] = worth[:, a] = _worth_apart(int(a), place, weight)
        worth[b] = worth[:, b] = np.inf
    return [Swatch.of(rgb[c], weight[c]) for c in np.argsort(-weight, stable=True) if weight[c]]


def _worth_apart(c: int, place: Floats, weight: Doubles) -> Doubles:
    """Each color's gap from color c, shrunk if either is too small and dull to be noticed."""
    chroma = np.hypot(place[:, 1], place[:, 2])
    step = place - place[c]
    step[:, 0] *= 1 - (1 - _SHADE) * np.minimum(np.minimum(chroma, chroma[c]) / _VIVID, 1)
    noticed = np.minimum(weight * (1 + (chroma / _VIVID) ** 2) / _NOTICED, 1)
    worth = np.linalg.norm(step, axis=1) * np.sqrt(np.minimum(noticed, noticed[c]))
    worth[c] = np.inf
    return np.where(weight > 0, worth, np.inf)
