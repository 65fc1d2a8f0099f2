"""Palettes: the few colors that a person would name, of one picture or of many."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proxhist_plugin.color.blends import true_areas
from proxhist_plugin.color.inks import inks
from proxhist_plugin.color.names import nearest_names
from proxhist_plugin.color.oklab import ORIGIN, Floats, hex_of, levels, points
from proxhist_plugin.color.records import areas, fields
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.descriptor import Descriptor, as_descriptor
from proxhist_plugin.errors import UsageError
from proxhist_plugin.extractor import Extractor, HasColors, Records
from proxhist_plugin.loading import ChannelOrder, Source
from proxhist_plugin.registry import get_extractor
from proxhist_plugin.support.notebook import Drawn

Doubles = NDArray[np.float64]

_SAME = 12.0  # colors nearer than this are shades of one
_SHADE = 0.7  # what a gap in lightness counts between vivid colors, where it is light and shadow
_NOTICED = 0.04  # the share from which a dull color counts in full
_VIVID = 15.0  # a chroma that doubles the attention that a color gets
_RIM = 0.1
_CELL = 20  # in bytes of a point: many pictures' colors are pooled in cells of this size
_CELLS = 256 // _CELL + 2


@dataclass(frozen=True, slots=True)
class Swatch:
    """One color of a palette, with its share and its nearest name."""

    hex: str
    weight: float
    name: str


class Palette(list[Swatch], Drawn):
    """A list that a notebook shows as swatches."""


def swatches(rgb: ArrayLike, weights: ArrayLike) -> list[Swatch]:
    """Name (n, 3) colors."""
    colors = levels(rgb).reshape(-1, 3)
    shares = np.asarray(weights, float).tolist()
    return Palette(map(Swatch, map(hex_of, colors), shares, nearest_names(colors)))


def palette(
    image: Source | Descriptor,
    extractor: Extractor | None = None,
    *,
    ignore_background: bool = False,
    max_colors: int = 8,
    channel_order: ChannelOrder = "rgb",
) -> list[Swatch]:
    """A picture's colors, heaviest first. Close shades are merged, and a vivid accent is kept.

    A picture gives the colors of its own pixels. A descriptor, or its bytes, gives the dominant
    colors that were measured, in which a pattern finer than 1/64 of a side has blended.

    >>> palette(np.full((8, 8, 3), (253, 231, 139), np.uint8))
    [Swatch(hex='#fde78b', weight=1.0, name='yellow')]
    """
    _check(max_colors)
    fex = extractor or get_extractor()
    colors: HasColors = fex.require("colors")
    given: Any = image
    if (descriptor := as_descriptor(given)) is None:
        hidden = ignore_background or getattr(fex.settings, "ignore_background", False)
        return _merged(*inks(given, hidden, channel_order), max_colors)
    one = colors.compositions(fex.unpack([descriptor]))
    whole, subject = (shares[0] for shares in true_areas(one))
    if not (ignore_background and subject.any()):
        return _merged(one.rgb[0], whole, max_colors)
    # What is left of the backdrop's color, unless it is much, is the rim of the subject.
    rim = (subject < _RIM * whole) & (subject < _RIM * subject.sum()) & (subject < subject.max())
    return _merged(one.rgb[0], subject * ~rim, max_colors)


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
    """Add each color's area, and its sRGB times that, to the cell that the color lies in."""
    shift = _CELL + _CELL // 2 - int(ORIGIN[1]) % _CELL  # grays lie in the middle of their cells
    for row in range(len(rows)):
        point, rgb = rows[row].point, rows[row].rgb
        for c in range(MAX_COLORS):
            a, b = (point[1, c] + shift) // _CELL, (point[2, c] + shift) // _CELL
            for channel in range(3):
                sums[point[0, c] // _CELL, a, b, channel] += area[row, c] * rgb[c, channel]
            sums[point[0, c] // _CELL, a, b, 3] += area[row, c]


def _merged(colors: NDArray[Any], weights: NDArray[Any], max_colors: int) -> list[Swatch]:
    rgb, weight = colors[weights > 0], weights[weights > 0].astype(np.float64)
    weight /= weight.sum()
    both = np.ascontiguousarray(np.hstack([points(rgb), rgb]), np.float64)
    _merge(both, weight, min(int(max_colors), len(weight)))
    kept = np.argsort(-weight, stable=True)[: np.count_nonzero(weight)]
    return swatches(both[kept, 3:], weight[kept])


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
