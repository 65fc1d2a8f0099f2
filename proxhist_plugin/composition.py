"""What an extractor must tell of a picture for search by color, palettes and duplicates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_COLORS = 16
GRID = 64
BAND_EDGES = (0, 1, 2, 4, 8, 16, 32, 63)  # band b: block distances above edge b, up to edge b + 1
THUMBNAIL = 16


@dataclass(frozen=True)
class Compositions:
    """The dominant colors of n pictures, heaviest first. Unused colors have weight 0."""

    rgb: NDArray[np.float32]  # (n, colors, 3) mean sRGB of the color's pixels, 0 to 255
    weight: NDArray[np.float32]  # (n, colors) share of the visible pixels; a row sums to 1
    backdrop: NDArray[np.float32]  # (n, colors) share of the color that is plain backdrop
    proximity: NDArray[np.float32]  # (n, bands, colors, colors) share of j in the band around i
    thumbnail: NDArray[np.uint8]  # (n, THUMBNAIL, THUMBNAIL) luma, squeezed to a square
