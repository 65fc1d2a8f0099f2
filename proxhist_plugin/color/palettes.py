"""Palettes: the few colors that a person would name, of one picture or of many."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proxhist_plugin.color.names import nearest_names
from proxhist_plugin.color.oklab import ORIGIN, Floats, hex_of, levels, points
from proxhist_plugin.color.records import areas, fields
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.descriptor import Descriptor
from proxhist_plugin.errors import UsageError
from proxhist_plugin.extractor import Extractor, HasColors, Records
from proxhist_plugin.loading import ChannelOrder, Source
from proxhist_plugin.registry import get_extractor

Doubles = NDArray[np.float64]

_SAME = 12.0  # colors nearer than this are shades of one
_SHADE = 0.7  # what a gap in lightness counts between vivid colors, where it is light and shadow
_NOTICED = 0.04  # the share from which a dull color counts in full
_VIVID = 15.0  # a chroma that doubles the attention that a color gets
_BLEND = 12.0  # levels of sRGB from the line between two colors
_CELL = 20  # in bytes of a point: many pictures' colors are pooled in cells of this size
_CELLS = 256 // _CELL + 2


@dataclass(frozen=True, slots=True)
class Swatch:
    """One color of a palette, with its share and its nearest name."""

    hex: str
    weight: float
    name: str


def swatches(rgb: ArrayLike, weights: ArrayLike) -> list[Swatch]:
    """Name (n, 3) colors."""
    colors = levels(rgb).reshape(-1, 3)
    shares = np.asarray(weights, float).tolist()
    return list(map(Swatch, map(hex_of, colors), shares, nearest_names(colors)))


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
    counted = subject if ignore_background and subject.any() else weight
    # What is left of the backdrop's color, unless it is much, is the rim of the subject.
    rim = ignore_background & (one.backdrop[0] > 0.9) & (counted < 0.1 * counted.sum())
    counted[rim & (counted < counted.max())] = 0
    solid = one.proximity[0, 0].diagonal()
    _dissolve_blends(frozen(one.rgb[0]), frozen(one.weight[0]), frozen(solid), counted)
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


def _merged(colors: NDArray[Any], weights: Doubles, max_colors: int) -> list[Swatch]:
    rgb, weight = colors[weights > 0], weights[weights > 0] / weights.sum()
    both = np.ascontiguousarray(np.hstack([points(rgb), rgb]), np.float64)
    _merge(both, weight, min(int(max_colors), len(weight)))
    kept = np.argsort(-weight, stable=True)[: np.count_nonzero(weight)]
    return swatches(both[kept, 3:], weight[kept])


@kernel
def _dissolve_blends(rgb: Floats, weight: Floats, solid: Floats, counted: Doubles) -> None:
    """A color that is only the blurred edge between two far heavier ones is counted as those.

    `solid` is the share of each color's neighbors that are of its own color.
    """
    for c in range(len(weight) - 1, -1, -1):
        first, second, share, least = -1, -1, 0.0, _BLEND**2
        for a in range(c if solid[c] < 0.5 else 0):
            for b in range(a if weight[a] > 3 * weight[c] else 0):
                along = length = reach = 0.0
                for channel in range(3):
                    span, step = (
                        rgb[b, channel] - rgb[a, channel],
                        rgb[c, channel] - rgb[a, channel],
                    )
                    along, length, reach = along + span * step, length + span**2, reach + step**2
                part = min(max(along / (length + 1e-9), 0.0), 1.0)
                miss = reach - part * (2 * along - part * length)
                if miss < least and counted[a] + counted[b] > 0:
                    first, second, share, least = a, b, part, miss
        if first >= 0:
            counted[first] += counted[c] * (1 - share) * (counted[first] > 0)
            counted[second] += counted[c] * share * (counted[second] > 0)
            counted[c] = 0


@kernel
def _merge(colors: Doubles, weight: Doubles, most: int) -> None:
    """Join the two colors least worth telling apart, until the rest are distinct and few.

    A row of `colors` is a point and then its sRGB. A color that has gone has weight 0.
    """
    n = len(weight)
    worth = np.empty((n, n))
    for c in range(n):
        _set_worth(worth, c, colors, weight)
    for left in range(n, 1, -1):
        a, b, least = 0, 0, np.inf
        for i in range(n):
            for j in range(i if weight[i] else 0):
                if worth[i, j] < least:
                    a, b, least = j, i, worth[i, j]
        if least >= _SAME and left <= most:
            break
        # Shades are averaged. A speck of another color should not tint the one that takes it in.
        odds = weight[a] / weight[b]
        odds *= 1.0 if _gap(colors, a, b, 1.0) < _SAME else odds
        for axis in range(6):
            colors[a, axis] += (colors[b, axis] - colors[a, axis]) / (1 + odds)
        weight[a], weight[b] = weight[a] + weight[b], 0
        _set_worth(worth, a, colors, weight)
        _set_worth(worth, b, colors, weight)


@kernel
def _gap(colors: Doubles, a: int, b: int, lightness: float) -> float:
    return np.sqrt(
        (lightness * (colors[a, 0] - colors[b, 0])) ** 2
        + (colors[a, 1] - colors[b, 1]) ** 2
        + (colors[a, 2] - colors[b, 2]) ** 2
    )


@kernel
def _set_worth(worth: Doubles, c: int, colors: Doubles, weight: Doubles) -> None:
    """Each color's gap from color c, shrunk if either is too small and dull to be noticed."""
    ours = (colors[c, 1] ** 2 + colors[c, 2] ** 2) / _VIVID**2
    for other in range(len(weight)):
        theirs = (colors[other, 1] ** 2 + colors[other, 2] ** 2) / _VIVID**2
        noticed = min(weight[c] * (1 + ours), weight[other] * (1 + theirs), _NOTICED) / _NOTICED
        gap = _gap(colors, c, other, 1 - (1 - _SHADE) * np.sqrt(min(ours, theirs, 1.0)))
        worth[c, other] = worth[other, c] = gap * np.sqrt(noticed) if noticed else np.inf
