"""How well pictures answer a `ColorQuery`.

Each part of the query gives a factor from 0 to 1, and either holds or does not. A picture's score
is the product of the factors. Pictures for which every part holds come before all others.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.names import Color
from proxhist_plugin.color.oklab import ALIKE, CELL_BITS, STEPS, WIDTH, Floats, point_bytes, table
from proxhist_plugin.color.query import LACKING, ColorQuery, Pair
from proxhist_plugin.color.records import LONGEST_BORDER, areas, fields, subject_areas
from proxhist_plugin.color.transport import least_costs
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.extractor import Records
from proxhist_plugin.support.simd import (
    convert,
    if_less,
    load,
    minimum,
    muladd,
    splat,
    sqrt,
    store,
    total,
)

Bools = NDArray[np.bool_]

# Shares of a picture, or of its subject.
PRESENT = 0.01  # from which it has a wanted color
VISIBLE = 0.0025  # from which an excluded color removes it
_GOOD_PART = 0.1  # from which a subject is in a color, and not just trimmed with it
_TOLERATED = 0.05  # the coverage by shades near an excluded color that halves the score
TOUCHING = 0.2  # a common border, in sides of the smaller patch, that is half next to, half apart
AT_A_BORDER = 0.15  # the likeness from which a shade counts in full toward such a border

_F = np.float32
_NO_REGION = frozen(np.empty((0, 0, 0), np.uint8))
_TRACE = 0.01  # of its share: stands in for a missing color, so that the others still rank
_OPPOSITE = 80.0  # a gap at which two colors have nothing in common
_TINTED = 10.5  # a gap within which any shade shows an excluded color, as small white stars do
_SAME_SHADE, _SAME_NAME = 0.8, 0.4  # the likeness from which a color is wholly within a palette
_FADE = 0.5  # how much less likeness leaves a color wholly outside, as a share of that
_MISS = _F(1 - LACKING)


@dataclass(frozen=True, slots=True)
class Part:
    """One thing that a query asks for, and how each of n pictures answers it.

    `amount` is the share of the picture in the color ("contains", "exclude"), its share inside the
    palette ("within"), 1 minus the earth mover's distance ("consists"), or how far the two colors
    touch, from 0 to 1 ("next_to", "apart_from").
    """

    kind: Literal["contains", "consists", "within", "exclude", "next_to", "apart_from"]
    colors: tuple[Color, ...]
    amount: Floats
    factor: Floats
    holds: Bools


class ColorMatcher:
    """Scores color records against one query."""

    def __init__(self, query: ColorQuery) -> None:
        self.query = query
        self._wanted = [color for color, _ in query.wanted]
        colors = [*self._wanted, *query.exclude]
        places = point_bytes([color.rgb for color in colors]).astype(np.float32)
        self._points = {color.key: place for color, place in zip(colors, places, strict=True)}

    def distances(self, records: Records, k: int | None = None) -> Floats:
        """From 0, a perfect answer, to 1; infinite for a picture that shows an excluded color.

        With `k`, rows beyond the k nearest may be given 1.
        """
        return _combined(self._parts(fields(records), PRESENT, k))

    def subject_distances(self, records: Records) -> Floats:
        """How far each picture's subject is from these colors: 0 to 1, or infinite if it lacks any.

        The backdrop never counts, and a wanted color must cover a good part of the subject.
        """
        subject = ColorMatcher(self.query.of_subject())
        distances = _combined(subject._parts(fields(records), _GOOD_PART, None))
        distances[distances > self.query.match_limit] = np.inf
        return distances

    def parts(self, records: Records) -> list[Part]:
        """What the distances are made of."""
        return self._parts(fields(records), PRESENT, None)

    def areas(self, rows: Any) -> Floats:
        """(n, MAX_COLORS) the share of each row's colors, as the wanted colors are scored."""
        if self.query.ignore_background and self.query.mode == "contains":
            return subject_areas(rows)
        return areas(rows, self.query.ignore_background)

    def compare(self, color: Color, rows: Any) -> tuple[Floats, Floats]:
        """For each color of each row, its likeness to `color` and its squared gap in bytes."""
        region = table(color.region) if color.region else _NO_REGION
        return _compare(rows, self._points[color.key], region)

    def _parts(self, rows: Any, least: float, k: int | None) -> list[Part]:
        query, area = self.query, self.areas(rows)
        if query.mode == "consists":
            alone = not (query.exclude or query.next_to or query.apart_from)
            parts = [self._consists(rows, area, k if alone else None)]
        elif query.mode == "within":
            parts = [self._within(rows, area)]
        else:
            parts = [self._contains(*wanted, rows, area, least) for wanted in query.colors]
        parts += self._exclusions(rows)
        parts += [self._arrangement("next_to", pair, rows, area) for pair in query.next_to]
        parts += [self._arrangement("apart_from", pair, rows, area) for pair in query.apart_from]
        return parts

    def _contains(self, color: Color, share: float, rows: Any, area: Floats, least: float) -> Part:
        coverage, shown = _shares(area, self.compare(color, rows)[0])
        found = np.minimum(coverage / share, 1)
        if share < 1:  # a geometric mean, so that a little of every color beats a lot of one
            found = ((found + _TRACE) / (1 + _TRACE)) ** (1 / len(self.query.colors))
        return Part("contains", (color,), coverage, found, shown >= min(least, share / 2))

    def _consists(self, rows: Any, area: Floats, k: int | None) -> Part:
        colors, shares = zip(*self.query.colors, strict=True)
        costs = np.empty((len(colors), *area.shape), np.float32)
        for cost, color in zip(costs, colors, strict=True):
            _moving_costs(*self.compare(color, rows), cost)
        score = 1 - least_costs(np.array(shares), area, costs, k)
        return Part("consists", colors, score, score, 1 - score <= self.query.match_limit)

    def _within(self, rows: Any, area: Floats) -> Part:
        colors = tuple(color for color, _ in self.query.colors)
        nearest = np.zeros_like(area)
        for color in colors:
            enough = _SAME_NAME if color.region else _SAME_SHADE
            np.maximum(nearest, self.compare(color, rows)[0] / enough, out=nearest)
        inside = _shares(area, np.clip(1 + (nearest - 1) / _FADE, 0, 1))[0]
        return Part("within", colors, inside, inside, 1 - inside <= self.query.match_limit)

    def _exclusions(self, rows: Any) -> list[Part]:
        """A shade that fits a wanted color better than an excluded one is not held against it."""
        if not self.query.exclude:
            return []
        area, parts = areas(rows, self.query.ignore_background), []
        wanted = np.zeros_like(area)
        for color in self._wanted:
            np.maximum(wanted, _claim(color, self.compare(color, rows)[0]), out=wanted)
        for color in self.query.exclude:
            like, squares = self.compare(color, rows)
            np.maximum(like, _F(ALIKE) * (squares < (STEPS * _TINTED) ** 2), out=like)
            coverage, shown = _shares(area, like * (_claim(color, like) >= wanted))
            factor: Floats = np.divide(1 - coverage, 1 + coverage / _TOLERATED)
            parts.append(Part("exclude", (color,), shown, factor, shown < VISIBLE))
        return parts

    def _arrangement(
        self, kind: Literal["next_to", "apart_from"], pair: Pair, rows: Any, area: Floats
    ) -> Part:
        a, b = (self.compare(color, rows)[0] for color in pair)
        first, first_shown = _shares(area, a)
        second, second_shown = _shares(area, b)
        presence = np.sqrt(np.minimum(2 * first, 1) * np.minimum(2 * second, 1))
        apart = kind == "apart_from"
        # An ignored backdrop is no color of the subject, but what lies on it still touches it.
        contact = _contact(rows, a, b, self.query.ignore_background and not apart)
        touching = contact / (contact + TOUCHING**2)
        arranged = np.maximum(1 - 2 * touching, 0) if apart else touching
        holds = (np.minimum(first_shown, second_shown) >= PRESENT) & ((touching < 0.5) == apart)
        return Part(kind, pair, touching, presence * arranged, holds)


def _claim(color: Color, like: Floats) -> Floats:
    """How strongly a color of the query claims each shade. An exact color goes before a name."""
    return np.where(like >= ALIKE, like + (color.region is None), _F(0))


def _combined(parts: list[Part]) -> Floats:
    """Distances. Real matches score above `_MISS`, and the others below, by how much they have."""
    score = parts[0].factor
    for part in parts[1:]:
        score = score * part.factor
    required = [part.holds for part in parts if part.kind in ("contains", "next_to", "apart_from")]
    if required:
        held = sum(required[1:], required[0].astype(np.float32)) / _F(len(required))
        match = np.maximum(score, _MISS + _F(1e-6) + score / 2)
        score = np.where(held == 1, match, (held + score) * (_MISS / 2))
    distances = np.clip(1 - score, 0, 1)
    for part in parts:
        if part.kind == "exclude":
            distances[~part.holds] = np.inf
    return distances


@kernel
def _compare(rows: Any, point: Floats, region: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    """A region holds 255 √likeness for each cell. Without one, this is `oklab.likeness`."""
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
def _shares(area: Floats, like: Floats) -> tuple[Floats, Floats]:
    """Each row's coverage, in which shades count by likeness, and its share that is alike."""
    coverage, shown = np.empty(len(area), np.float32), np.empty(len(area), np.float32)
    for row in range(len(area)):
        own = load(area, row * MAX_COLORS, MAX_COLORS)
        degree = load(like, row * MAX_COLORS, MAX_COLORS)
        coverage[row] = total(own * degree)
        shown[row] = total(if_less(degree, _F(ALIKE), _F(0), own))
    return coverage, shown


@kernel
def _contact(rows: Any, a: Floats, b: Floats, ignore_background: bool) -> Floats:
    """The squared length of the border between two colors, over the area of the smaller.

    Even a faint likeness counts in full, since a patch is often darker or paler at its edge.
    """
    out = np.empty(len(rows), np.float32)
    in_a, in_b = np.empty(MAX_COLORS, np.float32), np.empty(MAX_COLORS, np.float32)
    for row in range(len(rows)):
        own, pair = rows[row], 0
        length = area_a = area_b = _F(0)
        for i in range(MAX_COLORS):
            kept = _F(own.subject[i]) * _F(1 / 255) if ignore_background else _F(1)
            in_a[i] = kept * min(a[row, i] * _F(1 / AT_A_BORDER), _F(1))
            in_b[i] = kept * min(b[row, i] * _F(1 / AT_A_BORDER), _F(1))
            area_a += _F(own.weight[i]) * in_a[i]
            area_b += _F(own.weight[i]) * in_b[i]
            for j in range(i):
                root = _F(own.border[pair + j])
                length += root * root * (in_a[i] * in_b[j] + in_b[i] * in_a[j])
            pair += i
        out[row] = (length * (LONGEST_BORDER / 255**2)) ** 2 * 65535 / (min(area_a, area_b) + 1)
    return out
