"""Decoded pixels, as they are stored, and what it takes to show them."""

from dataclasses import dataclass
from typing import Literal

from proxhist_plugin.loading.exif import NO_EXIF, Exif
from proxhist_plugin.loading.shrink import Pixels

ColorSpace = Literal["L", "RGB", "BGR", "CMYK"]


@dataclass(slots=True)
class Raster:
    pixels: Pixels  # 1, 3 or 4 channels; a fourth is black ink, alpha or padding
    color_space: ColorSpace
    size: tuple[int, int]  # width and height at full scale
    transparent: bool = False  # whether there are four channels, and the fourth is alpha
    scale: int = 1  # a JPEG may be decoded at 1/2, 1/4 or 1/8 of `size`
    exif: Exif = NO_EXIF
    profile: bytes | None = None  # ICC
    gamma: float | None = None  # PNG's gAMA
    format: str | None = None  # of the file, if there is one
    file_size: int | None = None
