"""What an extractor must tell of a picture for search by color, palettes, sketches and copies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_COLORS = 16
GRID = 64
BAND_EDGES = (0, 1, 2, 4, 8, 16, 32, 63)  # band b: block distances above edge b, up to edge b + 1

# Cells along a side. Every grid covers the whole upright picture, squeezed to a square.
THUMBNAIL = 16
BRIGHTNESS_GRID = 32
COLOR_GRID = 8
ALPHA_GRID = 16

OPAQUE = 15  # a cell of the alpha grid has four bits
HIDDEN_LUMA = 128  # what a transparent pixel counts as in a thumbnail or a brightness grid


@dataclass(frozen=True)
class Grids:
    """What lies where in n upright pictures. The arrays may be read-only, and not contiguous."""

    # (n,) False for a row stored before grids were. Its grids only repeat its gray thumbnail.
    present: NDArray[np.bool_]
    aspect: NDArray[np.float32]  # (n,) width over height; 0 if unknown
    brightness: NDArray[np.uint8]  # (n, BRIGHTNESS_GRID, BRIGHTNESS_GRID) luma
    rgb: NDArray[np.uint8]  # (n, COLOR_GRID, COLOR_GRID, 3) mean sRGB of the visible pixels, or 0
    packed_alpha: NDArray[np.uint8]  # (n, ALPHA_GRID, ALPHA_GRID / 2) the left cell in the low bits

    def alpha(self, side: int = ALPHA_GRID) -> NDArray[np.float32]:
        """(n, side, side): the visible share of each cell. `side` must divide `ALPHA_GRID`."""
        cells = np.stack([self.packed_alpha & OPAQUE, self.packed_alpha >> 4], axis=-1)
        return coarser(cells.reshape(-1, ALPHA_GRID, ALPHA_GRID), side) / np.float32(OPAQUE)


@dataclass(frozen=True)
class Compositions:
    """The dominant colors of n pictures, heaviest first. Unused colors have weight 0."""

    rgb: NDArray[np.float32]  # (n, colors, 3) mean sRGB of the color's pixels, 0 to 255
    weight: NDArray[np.float32]  # (n, colors) share of the visible pixels; a row sums to 1
    backdrop: NDArray[np.float32]  # (n, colors) share of the color that is plain backdrop
    proximity: NDArray[np.float32]  # (n, bands, colors, colors) share of j in the band around i
    thumbnail: NDArray[np.uint8]  # (n, THUMBNAIL, THUMBNAIL) luma, squeezed to a square
    grids: Grids | None = None  # None from an extractor that measures none
    # (n, 6, colors) the means of radius, x, y, x², y² and xy over the color's pixels, in picture
    # sides from the center, in any orientation. Without it, a product is not told from its model.
    place: NDArray[np.float32] | None = None
    # (n, colors) how far the color's own pixels differ in chroma: a standard deviation in damped
    # CIELAB. Without it, more dull pictures pass for monochrome.
    chroma_spread: NDArray[np.float32] | None = None


def coarser(grids: NDArray[np.uint8], side: int) -> NDArray[np.float32]:
    """(n, side, side) means of (n, m, m) grids, where m is `side` times a power of two."""
    sums = grids.astype(np.float32)
    while sums.shape[1] > side:
        rows = sums[:, ::2] + sums[:, 1::2]
        sums = rows[:, :, ::2] + rows[:, :, 1::2]
    sums *= np.float32((side / grids.shape[1]) ** 2)
    return sums
