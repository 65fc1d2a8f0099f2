"""Decoded pixels, as they are stored, and what it takes to show them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from proxhist_plugin.loading.colorimetry import Colorimetry
from proxhist_plugin.loading.exif import NO_EXIF, Exif
from proxhist_plugin.loading.shrink import Pixels

ColorSpace = Literal["L", "RGB", "BGR", "CMYK"]

LOSSY = 8.0  # the `loss` of a lossy file that is no JPEG: about a JPEG's of quality 93


@dataclass(slots=True)
class Raster:
    pixels: Pixels  # 1, 3 or 4 channels; a fourth is black ink, alpha or padding
    color_space: ColorSpace
    size: tuple[int, int]  # width and height at full scale
    transparent: bool = False  # whether there are four channels, and the fourth is alpha
    scale: int = 1  # some formats can be decoded at 1/2, 1/4 or 1/8 of `size`
    exif: Exif = NO_EXIF
    profile: bytes | None = None  # ICC
    colorimetry: Colorimetry | None = None  # counts where no profile fits
    original_size: tuple[int, int] | None = None  # of the picture, if this is only its preview
    format: str | None = None  # of the file, if there is one
    file_size: int | None = None
    loss: float = 0.0  # this and the following are explained in `Decoded`
    depth: int = 8
    has_more_frames: bool = False


class Need(NamedTuple):
    """How many pixels the caller needs. A reader may leave out the rest."""

    least: int  # each way
    extent: int | None = None  # the shorter side of the box, if only a box is wanted

    def scale(self, size: tuple[int, int]) -> int:
        """By how much a picture of this size may be reduced: 1, 2, 4 or 8."""
        room = (self.extent or min(size)) // self.least
        return 8 if room >= 8 else 4 if room >= 4 else 2 if room >= 2 else 1
