"""Each color's features: its measurements, in forms that no mirror or quarter turn changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color_spaces import damped_lab
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.default.grain import GRAIN_VALUES, LUMA_SCALES, LUMA_VALUES
from proxhist_plugin.default.layout import BANDS, LOWEST, NAMES, RGB_SCALE, STEP
from proxhist_plugin.dominant_colors import Floats
from proxhist_plugin.support.simd import convert, load, maximum, muladd, splat, sqrt, store, total

_F = np.float32
_RADIUS, _X, _Y, _XX, _YY, _XY, _SPREAD = range(NAMES.index("radius"), len(NAMES) - 1)
_CONTRASTS = 5

# Where each group of features starts.
COLOR = 0  # damped CIELAB and its chroma
OWN = COLOR + 4  # grain and spread
PLACE = OWN + GRAIN_VALUES + 2  # where in the picture, and how compact
PROXIMITY = PLACE + 7  # band by band, how the neighbors differ from the color
FEATURES = PROXIMITY + _CONTRASTS * BANDS


@kernel
def all_features(measurements: Any) -> tuple[Floats, Floats]:
    """Features (n, FEATURES, colors) and weights (n, colors)."""
    values = np.empty((len(measurements), FEATURES, MAX_COLORS), np.float32)
    weights = np.empty((len(measurements), MAX_COLORS), np.float32)
    for n in range(len(measurements)):
        features(measurements[n], values[n], weights[n])
    return values, weights


@kernel
def features(measured: Any, out: Floats, weights: Floats) -> None:
    """Fill `out` (FEATURES, colors) and `weights` from one element of `LAYOUT`."""
    stored = np.empty((len(LOWEST), MAX_COLORS), _F)
    for p in range(len(stored)):
        put(stored, p, convert(row(measured.properties, p), np.float32) * STEP[p] + LOWEST[p])
    color = damped_lab(shares_and_colors(measured, weights))
    for axis in range(3):
        put(out, COLOR + axis, row(color, axis))
    put(out, COLOR + 3, _length(row(color, 1), row(color, 2), _F(3)))
    _own(stored, out[OWN:])
    _place(stored, out[PLACE:])
    _contrasts(color, measured.proximity, out[PROXIMITY:])


@kernel
def shares_and_colors(measured: Any, shares: Floats) -> Floats:
    """Fill `shares` with the colors' shares of the picture, and give their sRGB (3, colors)."""
    weights = convert(row(measured.weight, 0), np.float32)
    store(shares, 0, weights / total(weights))
    rgb = np.empty((3, MAX_COLORS), _F)
    for channel in range(3):
        put(rgb, channel, convert(row(measured.rgb, channel), np.float32) / _F(RGB_SCALE))
    return rgb


@kernel
def row(array: NDArray[Any], index: int) -> Any:
    """One value for each color, as a vector."""
    return load(array, index * MAX_COLORS, MAX_COLORS)


@kernel
def put(array: NDArray[Any], index: int, vector: Any) -> None:
    store(array, index * MAX_COLORS, vector)


@kernel
def _length(x: Any, y: Any, floor: np.float32) -> Any:
    return sqrt(x * x + y * y + floor * floor)


@kernel
def _own(stored: Floats, out: Floats) -> None:
    for p in range(GRAIN_VALUES):
        put(out, p, row(stored, p))
    for first in range(0, LUMA_SCALES * LUMA_VALUES, LUMA_VALUES):
        edge, cos2, sin2 = row(stored, first + 3), row(stored, first + 4), row(stored, first + 5)
        put(out, first + 3, sqrt(edge) - row(stored, first))
        put(out, first + 4, sqrt(_length(cos2, cos2 * _F(0), _F(0.05))))
        put(out, first + 5, sqrt(_length(cos2, sin2, _F(0.05))))
    for axis in range(2):
        put(out, GRAIN_VALUES + axis, sqrt(row(stored, _SPREAD + axis) + _F(1)))


@kernel
def _place(stored: Floats, out: Floats) -> None:
    x, y, zero = row(stored, _X), row(stored, _Y), splat(_F(0), MAX_COLORS)
    xx, yy, xy = row(stored, _XX) - x * x, row(stored, _YY) - y * y, row(stored, _XY) - x * y
    extent = maximum(xx + yy, _F(0)) + _F(0.01)
    wide, slanted = (xx - yy) / extent, (xy + xy) / extent
    put(out, 0, row(stored, _RADIUS))
    put(out, 1, _length(x, y, _F(0.03)))
    put(out, 2, _length(x * x - y * y, zero, _F(0.005)))
    put(out, 3, sqrt(extent))
    put(out, 4, _length(wide, slanted, _F(0.05)))
    put(out, 5, _length(wide, zero, _F(0.05)))
    put(out, 6, wide * row(stored, LUMA_VALUES + 4))  # whether the grain runs along the patch


@kernel
def _contrasts(color: Floats, proximity: NDArray[np.uint8], out: Floats) -> None:
    """Means over each color's row of the proximity histograms."""
    differences = np.empty((MAX_COLORS, _CONTRASTS, MAX_COLORS), np.float32)
    for j in range(MAX_COLORS):
        light = color[0, j] - row(color, 0)
        a, b = color[1, j] - row(color, 1), color[2, j] - row(color, 2)
        near = _F(100) / (light * light + a * a + b * b + _F(100))
        put(differences[j], 0, light)
        put(differences[j], 1, sqrt(_length(light, light * _F(0), _F(2))))
        put(differences[j], 2, sqrt(_length(a, b, _F(4))))
        put(differences[j], 3, near * near)
        put(differences[j], 4, _length(row(color, 1) + a, row(color, 2) + b, _F(3)))
    for band in range(BANDS):
        for contrast in range(_CONTRASTS):
            mean, mass = splat(_F(0), MAX_COLORS), splat(_F(1e-3), MAX_COLORS)
            for j in range(MAX_COLORS):
                root = convert(row(proximity, band * MAX_COLORS + j), np.float32)
                mean = muladd(root * root, row(differences, j * _CONTRASTS + contrast), mean)
                mass = muladd(root, root, mass)
            put(out, band * _CONTRASTS + contrast, mean / mass)
