"""From measurements to a ready-to-score record.

A small fitted network, the same for every color, turns a color's features and the picture's mean
features into coordinates and a salience for each penalty. Its connections keep the penalties
apart: mismatch sees the color alone; global, the color's own properties too; spatial, its place
and its rows of the proximity histograms.
"""

from typing import Any

import numpy as np

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.default.areas import fill_profile
from proxhist_plugin.default.features import FEATURES, features, put, row
from proxhist_plugin.default.landmarks import crowding
from proxhist_plugin.default.model import Placement, Projection
from proxhist_plugin.default.penalty_trio import COORDINATES, RESOLUTION, matches, widen
from proxhist_plugin.dominant_colors import Floats
from proxhist_plugin.support.simd import convert, maximum, minimum, muladd, splat, sqrt, total

DENSITY_FLOOR = 0.02  # keeps a speck from outweighing the picture

_F = np.float32


@kernel
def fill_records(
    measurements: Any, model: Placement, crowd: Projection, crowd_out: Floats, out: Any
) -> None:
    """`out` is an array of `RECORD`."""
    values = np.empty((FEATURES + len(model.first), MAX_COLORS), np.float32)
    weights, context = np.empty(MAX_COLORS, np.float32), np.empty(FEATURES + 1, np.float32)
    placed = np.empty((COORDINATES + 3, MAX_COLORS), np.float32)
    wide = np.empty((COORDINATES + 3, MAX_COLORS), np.float32)
    context[FEATURES] = 1
    for n in range(len(measurements)):
        features(measurements[n], values, weights)
        for f in range(FEATURES):
            context[f] = total(row(values, f) * row(weights, 0))
        _layer(model.first, model.first_context, values, context, values[FEATURES:])
        for f in range(FEATURES, len(values)):
            put(values, f, row(values, f) + sqrt(row(values, f) * row(values, f) + _F(1)))
        _layer(model.second, model.second_context, values, context, placed)
        for axis in range(COORDINATES):
            steps = minimum(maximum(row(placed, axis) * _F(RESOLUTION), _F(-32000)), _F(32000))
            put(out[n].coordinates, axis, convert(steps, np.int16))
        widen(out[n], wide)
        for part in range(3):
            _amplitudes(wide, weights, placed[COORDINATES + part], model.gamma[part], part)
            put(out[n].amplitudes, part, row(wide, COORDINATES + part))
        fill_profile(measurements[n], out[n].profile)
        out[n].crowding = crowding(wide, out[n].profile, crowd, crowd_out)


@kernel
def _layer(own: Floats, shared: Floats, values: Floats, context: Floats, out: Floats) -> None:
    """out[unit] = Σ own[unit, f] values[f] + Σ shared[f, unit] context[f], three units at once."""
    offsets = np.zeros(len(own), np.float32)
    for f in range(len(context)):
        for unit in range(len(own)):
            offsets[unit] += shared[f, unit] * context[f]
    for unit in range(0, len(own), 3):
        a, b = splat(offsets[unit], MAX_COLORS), splat(offsets[unit + 1], MAX_COLORS)
        c = splat(offsets[unit + 2], MAX_COLORS)
        for f in range(own.shape[1]):
            value = row(values, f)
            a, b = muladd(value, own[unit, f], a), muladd(value, own[unit + 1, f], b)
            c = muladd(value, own[unit + 2, f], c)
        for step, sums in enumerate((a, b, c)):
            put(out, unit + step, sums)


@kernel
def _amplitudes(wide: Floats, weights: Floats, salience: Floats, gamma: float, part: int) -> None:
    """Set `wide`'s amplitudes for one penalty to salience · weight / density^γ, at unit norm.

    Dividing by the weight of the colors nearby keeps a large area from drowning all the others.
    """
    mine = COORDINATES + part
    put(wide, mine, row(weights, 0))
    put(wide, mine, matches(wide, wide, part) + _F(DENSITY_FLOOR))
    for c in range(MAX_COLORS):
        boost = salience[c] / np.sqrt(_F(1) + salience[c] * salience[c])
        wide[mine, c] = weights[c] * np.exp(boost - gamma * np.log(wide[mine, c]))
    put(wide, mine, row(wide, mine) / np.sqrt(total(matches(wide, wide, part) * row(wide, mine))))
