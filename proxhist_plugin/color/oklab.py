"""The color space in which queries, names and palettes compare colors.

It is Oklab (Björn Ottosson, 2020), in which blue keeps its hue as it fades, where CIELAB turns it
purple. Chroma is compressed, since two vivid shades look more alike than two dull ones. Lightness
runs from 25 to 100, and colors 10 apart are shades of each other.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proxhist_plugin.color_spaces import LINEAR

Floats = NDArray[np.float32]

TABLES = Path(__file__).with_name("tables.npz")

STEPS = 2.5  # of a stored byte, to one unit of the color space
ORIGIN = np.array([0, 130, 130], np.float32)  # gray lies mid-cell in the names' regions
WIDTH = 24.0  # of `likeness`
ALIKE = 0.3  # the likeness from which a shade passes for a color
CELL_BITS = 2  # the table of a name's region drops this many bits of a point's bytes

_FLARE = 0.016  # stray light, without which the noise of near-black pixels would look like color
_LIT = ((LINEAR[:256] + _FLARE) / (1 + _FLARE)).astype(np.float32)
_TO_CONES = np.array(
    [
        [0.412221, 0.536333, 0.051446],
        [0.211903, 0.680700, 0.107397],
        [0.088302, 0.281719, 0.629979],
    ],
    np.float32,
)
_TO_OKLAB = np.array(
    [[21.0454, 79.3618, -0.4072], [197.7998, -242.8592, 45.0594], [2.5904, 78.2772, -80.8676]],
    np.float32,
)


def levels(rgb: ArrayLike) -> NDArray[np.uint8]:
    """sRGB from 0 to 255, rounded to bytes."""
    return np.clip(np.rint(rgb), 0, 255).astype(np.uint8)


def hex_of(rgb: ArrayLike) -> str:
    return "#" + levels(rgb).tobytes().hex()


def points(rgb: ArrayLike) -> Floats:
    """(..., 3) sRGB as lightness and two chroma axes, rounded as records store them."""
    return (point_bytes(rgb) - ORIGIN) / np.float32(STEPS)


def point_bytes(rgb: ArrayLike) -> NDArray[np.uint8]:
    """(..., 3) sRGB as the three bytes of a stored point."""
    light, a, b = _mix(_TO_OKLAB, np.cbrt(_mix(_TO_CONES, np.moveaxis(_LIT[levels(rgb)], -1, 0))))
    gain = 5 / np.sqrt(1 + np.sqrt(a * a + b * b) / 3)
    return levels(np.stack([light, a * gain, b * gain], axis=-1) * STEPS + ORIGIN)


def _mix(matrix: Floats, planes: Any) -> list[Floats]:
    """Written out, since a matrix product rounds differently with the number of colors."""
    return [row[0] * planes[0] + row[1] * planes[1] + row[2] * planes[2] for row in matrix]


def gaps(a: NDArray[Any], b: Floats) -> Floats:
    """(len(a), len(b)) distances between points."""
    return np.sqrt(np.square(a[:, None] - b).sum(axis=2))


def likeness(gap: Any, width: float = WIDTH) -> Any:
    """From 1 for the same color, through a half at a gap of 10, toward 0."""
    return (1 + np.square(gap / width)) ** -4


@cache
def table(name: str) -> NDArray[Any]:
    """One of the arrays that tuning/color_names.py makes."""
    with np.load(TABLES) as tables:
        array = tables[name]
    array.setflags(write=False)
    return array
