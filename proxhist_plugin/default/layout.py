"""What the default extractor stores of a picture: measurements, never tuned coordinates."""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.composition import (
    ALPHA_GRID,
    BAND_EDGES,
    BRIGHTNESS_GRID,
    COLOR_GRID,
    MAX_COLORS,
    THUMBNAIL,
    coarser,
)
from proxhist_plugin.default.grain import CHROMA_SCALES, CHROMA_VALUES, LUMA_SCALES, STENCIL

BANDS = len(BAND_EDGES) - 1

# Each color's properties, one byte each, spread evenly over a range.
PROPERTIES = (
    *((f"{name} {scale}", *span) for scale in range(LUMA_SCALES) for name, *span in STENCIL),
    *(
        (f"{axis} {name} {scale + 1}", *span)
        for axis in ("red", "blue")
        for scale in range(CHROMA_SCALES)
        for name, *span in STENCIL[:CHROMA_VALUES]
    ),
    # Place, in picture sides from the center.
    ("radius", 0.0, 0.75),
    ("x", -0.5, 0.5),
    ("y", -0.5, 0.5),
    ("xx", 0.0, 0.25),
    ("yy", 0.0, 0.25),
    ("xy", -0.25, 0.25),
    # Standard deviation of the color's pixels, in damped CIELAB.
    ("light spread", 0.0, 16.0),
    ("chroma spread", 0.0, 16.0),
)
NAMES = tuple(name for name, _, _ in PROPERTIES)
LOWEST = np.array([low for _, low, _ in PROPERTIES], np.float32)
# 254 steps, so that the middle of a range, where a signed value is 0, can be stored.
STEP = (np.array([high for _, _, high in PROPERTIES], np.float32) - LOWEST) / 254

RGB_SCALE = 257
WEIGHT_SCALE = 65535

LAYOUT = np.dtype(
    [
        ("rgb", "<u2", (3, MAX_COLORS)),  # mean sRGB, times RGB_SCALE
        ("weight", "<u2", (MAX_COLORS,)),  # heaviest first, times WEIGHT_SCALE; 0 if unused
        ("backdrop", "u1", (MAX_COLORS,)),  # share of the color, times 255
        ("properties", "u1", (len(PROPERTIES), MAX_COLORS)),
        ("proximity", "u1", (BANDS, MAX_COLORS, MAX_COLORS)),  # [band, j, i]: 255 √(j around i)
        # Format 1 ended here, with a thumbnail. `Grids` describes the next five.
        ("aspect", "<f4"),
        ("brightness", "u1", (BRIGHTNESS_GRID, BRIGHTNESS_GRID)),
        ("color_grid", "u1", (COLOR_GRID, COLOR_GRID, 3)),
        ("alpha", "u1", (ALPHA_GRID, ALPHA_GRID // 2)),
        ("has_grids", "u1"),
        (
            "orientation",
            "u1",
        ),  # in which the fields from rgb to proximity were measured; see `walk`
    ]
)


def values_of(measurements: NDArray[np.void], first: str, last: str) -> NDArray[np.float32]:
    """(n, properties, colors) the properties from `first` to `last`, in their own units."""
    rows = slice(NAMES.index(first), NAMES.index(last) + 1)
    return measurements["properties"][:, rows] * STEP[rows, None] + LOWEST[rows, None]


_SHARED_BYTES = 2640  # formats 1 and 2 both begin with the fields from rgb to proximity


def from_format_1(payload: bytes) -> bytes:
    """The same measurements in format 2, with opaque, gray grids that repeat the thumbnail."""
    thumbnail = np.frombuffer(payload, np.uint8, offset=_SHARED_BYTES).reshape(THUMBNAIL, THUMBNAIL)
    upgraded = bytearray(payload[:_SHARED_BYTES].ljust(LAYOUT.itemsize, b"\0"))
    (own,) = np.frombuffer(upgraded, LAYOUT)
    own["brightness"], own["alpha"] = thumbnail.repeat(2, axis=0).repeat(2, axis=1), 255
    own["color_grid"] = coarser(thumbnail[None], COLOR_GRID)[0, ..., None] + 0.5
    return bytes(upgraded)
