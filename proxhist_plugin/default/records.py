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
from proxhist_plugin.default.features import FEATURES, features, put, row
from proxhist_plugin.default.model import Placement
from proxhist_plugin.default.penalty_trio import COORDINATES, RESOLUTION, matches, widen
from proxhist_plugin.dominant_colors import Floats
from proxhist_plugin.simd import convert, maximum, minimum, muladd, splat, sqrt, total

DENSITY_FLOOR = 0.02  # keeps a speck from outweighing the picture

_F = np.float32


@kernel
def fill_records(measurements: Any, model: Placement, out: Any) -> None:
    """`out` is an array of `RECORD`."""
    values = np.empty((FEATURES + len(model.first), MAX_COLORS), np.float32)
    weights, context = np.empty(MAX_COLORS, np.float32), np.ones(FEATURES + 1, np.float32)
    placed = np.empty((COORDINATES + 3, MAX_COLORS), np.float32)
    wide = np.empty((COORDINATES + 3, MAX_COLORS), np.float32)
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
            _amplitudes(wide, weights, placed[COORDINATES + part], model.exponents[part], part)
            put(out[n].amplitudes, part, row(wide, COORDINATES + part))
        out[n].crowding = 1


@kernel
def _layer(own: Floats, shared: Floats, values: Floats, context: Floats, out: Floats) -> None:
    for unit in range(len(own)):
        offset = _F(0)
        for f in range(len(context)):
            offset += shared[unit, f] * context[f]
        sums = splat(offset, MAX_COLORS)
        for f in range(own.shape[1]):
            sums = muladd(row(values, f), own[unit, f], sums)
        put(out, unit, sums)


@kernel
def _amplitudes(wide: Floats, weights: Floats, salience: Floats, powers: Floats, part: int) -> None:
    """Set `wide`'s amplitudes for one penalty to salience · w^α / density^γ, at unit norm.

    Dividing by the weight of the colors nearby keeps a large area from drowning all the others.
    """
    mine = COORDINATES + part
    put(wide, mine, row(weights, 0))
    put(wide, mine, matches(wide, wide, part) + _F(DENSITY_FLOOR))
    for c in range(MAX_COLORS):
        boost = salience[c] / np.sqrt(_F(1) + salience[c] * salience[c])
        log = boost + powers[0] * np.log(weights[c]) - powers[1] * np.log(wide[mine, c])
        wide[mine, c] = np.exp(log)
    put(wide, mine, row(wide, mine) / np.sqrt(total(matches(wide, wide, part) * row(wide, mine))))
