"""The soft penalty trio.

Each penalty places the colors of a picture in a space of its own, at xᵢ with amplitude aᵢ, and is

    P = 1 − Σᵢ Σⱼ aᵢ bⱼ k(xᵢ, yⱼ),    k(x, y) = (1 + |x − y|²)⁻³.

So every color matches every other by degree. Amplitudes are scaled to make a picture's P with
itself 0. With d the weighted sum of the three, the distance is g d / (1 − d + g d), where g is the
product of the two pictures' crowding: pictures that look like many others are pushed apart, and
0 and 1 stay where they are. The penalties are scaled alike.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.dominant_colors import Floats
from proxhist_plugin.support.simd import convert, load, muladd, splat, store, total

PARTS = (0, 3, 17, 30)  # where each penalty's coordinates start and end
COORDINATES = PARTS[-1]
RESOLUTION = 1024  # steps of a stored coordinate to one unit

RECORD = np.dtype(
    [
        ("coordinates", "<i2", (COORDINATES, MAX_COLORS)),
        ("amplitudes", "<f4", (3, MAX_COLORS)),
        ("crowding", "<f4"),
    ]
)

_F = np.float32
_UNIT = _F(RESOLUTION**2)


@kernel
def weighted_penalties(query: Any, records: Any, weights: Floats) -> Floats:
    """(n, 3), from `query[0]` to each of `records`, arrays of `RECORD`."""
    out = np.empty((len(records), 3), np.float32)
    places = np.empty((2, COORDINATES + 3, MAX_COLORS), np.float32)
    widen(query[0], places[0])
    for n in range(len(records)):
        widen(records[n], places[1])
        # Taking the two in an order of their own makes even the rounding symmetric.
        first = np.intp(records[n].crowding < query[0].crowding)
        x, y, plain = places[first], places[1 - first], _F(0)
        for part in range(3):
            matched = matches(x, y, part) * load(y, (COORDINATES + part) * MAX_COLORS, MAX_COLORS)
            out[n, part] = weights[part] * max(_F(1) - total(matched), _F(0))
            plain += out[n, part]
        crowding = query[0].crowding * records[n].crowding
        # The margin keeps the sum at or under 1, however it rounds.
        scale = crowding / (max(_F(1) - plain, _F(0)) + crowding * plain * _F(1 + 1e-6))
        for part in range(3):
            out[n, part] *= scale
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
