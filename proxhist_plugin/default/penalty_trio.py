"""The soft penalty trio.

Each penalty gives the colors of a picture coordinates xᵢ and amplitudes aᵢ of its own, and is

    P = 1 − A Σᵢ Σⱼ aᵢ bⱼ k(xᵢ, yⱼ),    k(x, y) = (1 + |x − y|²)⁻³.

So every color matches every other by degree. Amplitudes even out large and small areas, and are
scaled to make a picture's P with itself 0. A is the pair's agreement in true areas (`areas.py`).

With d the weighted sum of the three, the distance is g d / (1 − d + g d), where g is the product
of the two pictures' crowding: pictures that look like many others are pushed apart, and 0 and 1
stay where they are.

A color without a match raises all three P. As in the paper, mismatch alone should answer for it,
so the distance is divided among the three in the proportions

    (1 + 4 P₁) w₁ P₁  :  (1 − P₁) w₂ P₂  :  (1 − P₁) w₃ P₃,

which make mismatch the largest once about half of the area has no match.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.default.areas import PROFILE, agreement, gap
from proxhist_plugin.dominant_colors import Floats
from proxhist_plugin.support.simd import convert, load, muladd, splat, store, total

PARTS = (0, 3, 17, 30)  # where each penalty's coordinates start and end
COORDINATES = PARTS[-1]
RESOLUTION = 1024  # steps of a stored coordinate to one unit

RECORD = np.dtype(
    [
        ("coordinates", "<i2", (COORDINATES, MAX_COLORS)),
        ("amplitudes", "<f4", (3, MAX_COLORS)),
        ("profile", "u1", PROFILE),
        ("crowding", "<f4"),
    ]
)

_F = np.float32
_UNIT = _F(RESOLUTION**2)
_ROUNDING = _F(2e-6)  # what float32 can leave of a picture's penalty against itself


@kernel
def weighted_penalties(query: Any, records: Any, weights: Floats, slope: Floats) -> Floats:
    """(n, 3), from `query[0]` to each of `records`, arrays of `RECORD`."""
    out = np.empty((len(records), 3), np.float32)
    places = np.empty((2, COORDINATES + 3, MAX_COLORS), np.float32)
    widen(query[0], places[0])
    for n in range(len(records)):
        widen(records[n], places[1])
        # Taking the two in an order of their own makes even the rounding symmetric.
        first = np.intp(records[n].crowding < query[0].crowding)
        x, y = places[first], places[1 - first]
        areas = agreement(gap(query[0].profile, records[n].profile), slope[0])
        for part in range(3):
            matched = matches(x, y, part) * load(y, (COORDINATES + part) * MAX_COLORS, MAX_COLORS)
            penalty = _F(1) - areas * total(matched)
            out[n, part] = penalty if penalty > _ROUNDING else _F(0)
        plain = weights[0] * out[n, 0] + weights[1] * out[n, 1] + weights[2] * out[n, 2]
        crowding = query[0].crowding * records[n].crowding
        # The margin keeps the sum at or under 1, however it rounds.
        rest = max(_F(1) - plain, _F(0)) + crowding * plain * _F(1 + 1e-6)
        distance = crowding * plain / rest

        matched_share = max(_F(1) - out[n, 0], _F(1e-6))
        mismatch = weights[0] * out[n, 0] * (_F(1) + _F(4) * out[n, 0])
        global_ = weights[1] * out[n, 1] * matched_share
        spatial = weights[2] * out[n, 2] * matched_share
        scale = distance / max(mismatch + global_ + spatial, _F(1e-30))
        out[n, 0], out[n, 1], out[n, 2] = mismatch * scale, global_ * scale, spatial * scale
    return out


@kernel
def widen(record: Any, out: NDArray[np.float32]) -> None:
    """A record as floats: a row for each coordinate, then one for each penalty's amplitudes."""
    for at in range(0, COORDINATES * MAX_COLORS, MAX_COLORS):
        store(out, at, convert(load(record.coordinates, at, MAX_COLORS), np.float32))
    for at in range(0, 3 * MAX_COLORS, MAX_COLORS):
        store(out, COORDINATES * MAX_COLORS + at, load(record.amplitudes, at, MAX_COLORS))


@kernel
def matches(x: Floats, y: Floats, part: int) -> Any:
    """For each color j of y, as a vector, Σᵢ aᵢ k(xᵢ, yⱼ) in one penalty's space."""
    sums = splat(_F(0), MAX_COLORS)
    for i in range(0, MAX_COLORS, 4):  # four at a time keep the processor's pipelines full
        a = b = c = d = splat(_UNIT, MAX_COLORS)
        for axis in range(np.uintp(PARTS[part]), np.uintp(PARTS[part + 1])):
            theirs = load(y, axis * np.uintp(MAX_COLORS), MAX_COLORS)
            p, q = theirs - x[axis, i], theirs - x[axis, i + 1]
            r, s = theirs - x[axis, i + 2], theirs - x[axis, i + 3]
            a, b, c, d = muladd(p, p, a), muladd(q, q, b), muladd(r, r, c), muladd(s, s, d)
        # One division serves two colors.
        ab, cd = _UNIT / (a * b), _UNIT / (c * d)
        a, b, c, d = ab * b, ab * a, cd * d, cd * c
        mine = COORDINATES + part
        sums += muladd(a * a, a * x[mine, i], b * b * (b * x[mine, i + 1]))
        sums += muladd(c * c, c * x[mine, i + 2], d * d * (d * x[mine, i + 3]))
    return sums
