"""How well pictures answer a `ColorQuery`. Each part of the query gives a factor from 0 to 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.names import Color
from proxhist_plugin.color.oklab import STEPS, WIDTH, Floats, point_bytes, table
from proxhist_plugin.color.query import ColorQuery, Pair
from proxhist_plugin.color.records import LONGEST_BORDER, areas, fields
from proxhist_plugin.color.transport import least_costs
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.extractor import Records
from proxhist_plugin.support.simd import convert, load, minimum, muladd, splat, sqrt, store, total

CELL_BITS = 2  # a region's table drops this many bits of a point's bytes

_F = np.float32
_NO_REGION = frozen(np.empty((0, 0, 0), np.uint8))
_TRACE = 0.01  # of its share: a color with less counts as missing, and the others still rank
_OPPOSITE = 80.0  # a gap at which two colors have nothing in common
_TOLERATED = 0.05  # the share of an excluded color that halves the score
TOUCHING = 0.2  # a common border, in sides of the smaller patch, that is half next to, half apart


class ColorMatcher:
    """A query's colors, looked up once."""

    def __init__(self, query: ColorQuery) -> None:
        self.query = query
        colors = [*(color for color, _ in query.wanted), *query.exclude]
        self._points = point_bytes([color.rgb for color in colors]).astype(np.float32)
        self._numbers = {(color.rgb, color.region): n for n, color in enumerate(colors)}

    def distances(self, records: Records, k: int | None = None) -> Floats:
        """From 0, a perfect answer, to 1. With `k`, rows beyond the k nearest may be given 1."""
        query, rows = self.query, fields(records)
        area, score = areas(rows, query.ignore_background), np.ones(len(rows), np.float32)
        if query.mode == "consists":
            alone = not (query.exclude or query.next_to or query.apart_from)
            score -= self._earth_movers(rows, area, k if alone else None)
        else:
            # A geometric mean, so that a little of every color beats a lot of one.
            for color, share in query.colors:
                found = np.minimum(self._coverage(color, rows, area) / share, 1)
                score *= found if share == 1 else ((found + _TRACE) / (1 + _TRACE)) ** share
        for color in query.exclude:
            found = self._coverage(color, rows, area)
            score *= (1 - found) / (1 + found / _TOLERATED)
        for pair in query.next_to:
            present, touching = self._arrangement(pair, rows, area)
            score *= present * touching
        for pair in query.apart_from:
            present, touching = self._arrangement(pair, rows, area)
            score *= present * (1 - touching)
        return np.clip(1 - score, 0, 1)

    def compare(self, color: Color, rows: Any) -> tuple[Floats, Floats]:
        """For each color of each row, its likeness to `color` and its squared gap in bytes."""
        region = table(color.region) if color.region else _NO_REGION
        return _compare(rows, self._points[self._numbers[color.rgb, color.region]], region)

    def _earth_movers(self, rows: Any, area: Floats, k: int | None) -> Floats:
        colors = self.query.colors
        costs = np.empty((len(colors), *area.shape), np.float32)
        for cost, (color, _) in zip(costs, colors, strict=True):
            _moving_costs(*self.compare(color, rows), cost)
        return least_costs(np.array([share for _, share in colors]), area, costs, k)

    def _coverage(self, color: Color, rows: Any, area: Floats) -> Floats:
        return _weighted_sums(area, self.compare(color, rows)[0])

    def _arrangement(self, pair: Pair, rows: Any, area: Floats) -> tuple[Floats, Floats]:
        """How much there is of both colors, and how far they touch."""
        a, b = (self.compare(color, rows)[0] for color in pair)
        first, second = (np.minimum(2 * _weighted_sums(area, like), 1) for like in (a, b))
        contact = _contact(rows, a, b, self.query.ignore_background)
        return np.sqrt(first * second), contact / (contact + TOUCHING**2)


@kernel
def _compare(rows: Any, point: Floats, region: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    """A region holds 255 √likeness for each cell. Without one, this is `space.likeness`."""
    like, squares = np.empty((len(rows), MAX_COLORS), _F), np.empty((len(rows), MAX_COLORS), _F)
    for row in range(len(rows)):
        own, square = rows[row].point, splat(_F(0), MAX_COLORS)
        for axis in range(3):
            step = convert(load(own, axis * MAX_COLORS, MAX_COLORS), np.float32) - point[axis]
            square = muladd(step, step, square)
        store(squares, row * MAX_COLORS, square)
        if len(region):
            for c in range(MAX_COLORS):
                cell = own[0, c] >> CELL_BITS, own[1, c] >> CELL_BITS, own[2, c] >> CELL_BITS
                like[row, c] = _F(region[cell]) * _F(1 / 255)
            root = load(like, row * MAX_COLORS, MAX_COLORS)
        else:
            root = _F(1) / muladd(square, _F((STEPS * WIDTH) ** -2), _F(1))
            root *= root
        store(like, row * MAX_COLORS, root * root)
    return like, squares


@kernel
def _moving_costs(like: Floats, squares: Floats, out: Floats) -> None:
    """Likeness alone would make all wrong colors equally wrong, so half of a cost is the gap."""
    for at in range(0, out.size, MAX_COLORS):
        gap = minimum(sqrt(load(squares, at, MAX_COLORS)) * _F(1 / STEPS / _OPPOSITE), _F(1))
        store(out, at, (_F(1) - load(like, at, MAX_COLORS) + gap) * _F(0.5))


@kernel
def _weighted_sums(area: Floats, like: Floats) -> Floats:
    out = np.empty(len(area), np.float32)
    for row in range(len(area)):
        at = row * MAX_COLORS
        out[row] = total(load(area, at, MAX_COLORS) * load(like, at, MAX_COLORS))
    return out


@kernel
def _contact(rows: Any, a: Floats, b: Floats, ignore_background: bool) -> Floats:
    """The squared length of the border between two colors, over the area of the smaller."""
    out, kept = np.empty(len(rows), np.float32), np.ones(MAX_COLORS, np.float32)
    for row in range(len(rows)):
        own, pair = rows[row], 0
        length = area_a = area_b = _F(0)
        for i in range(MAX_COLORS):
            if ignore_background:
                kept[i] = _F(own.subject[i]) * _F(1 / 255)
            area_a += _F(own.weight[i]) * kept[i] * a[row, i]
            area_b += _F(own.weight[i]) * kept[i] * b[row, i]
            for j in range(i):
                root, met = _F(own.border[pair + j]), a[row, i] * b[row, j] + b[row, i] * a[row, j]
                length += root * root * met * kept[i] * kept[j]
            pair += i
        out[row] = (length * (LONGEST_BORDER / 255**2)) ** 2 * 65535 / (min(area_a, area_b) + 1)
    return out
