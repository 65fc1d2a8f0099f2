"""Read a picture as a viewer shows it, squeezed to an extractor's working size."""

import io
import os
from dataclasses import dataclass
from numbers import Real
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_plugin.errors import UsageError
from proxhist_plugin.loading.arrays import from_array
from proxhist_plugin.loading.decoding import from_file, from_image
from proxhist_plugin.loading.formats import LOADER_VERSION, MAX_PIXELS, Refusal
from proxhist_plugin.loading.orientation import stored_box, turned, turned_size
from proxhist_plugin.loading.profiles import to_srgb
from proxhist_plugin.loading.raster import Raster
from proxhist_plugin.loading.shrink import Box, shrink
from proxhist_plugin.loading.sources import copy_of, image_error, open_picture

__all__ = [
    "LOADER_VERSION",
    "MAX_PIXELS",
    "Box",
    "ChannelOrder",
    "Decoded",
    "Facts",
    "Picture",
    "Source",
    "decode",
    "load",
    "open_upright",
    "upright_size",
]

Source = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any]
ChannelOrder = Literal["rgb", "bgr"]
Facts = dict[str, int | str]

# (side, side, 4) upright sRGB, C-contiguous and writable. The fourth channel is a mask: 255 for a
# visible pixel, and 0, with black beside it, for a transparent one. At least one is visible.
Picture = NDArray[np.uint8]

_WORD = np.dtype("<u4")  # one pixel
_VISIBLE = np.uint32(0xFF000000)


@dataclass(frozen=True, slots=True)
class Decoded:
    """One decoded picture, or a box of it, from which any number of small ones can be made."""

    _source: Source
    _raster: Raster
    _part: Box  # among the stored pixels

    @property
    def size(self) -> tuple[int, int]:
        """Upright width and height at full scale; of the box, if there is one."""
        left, top, right, bottom = self._part
        return turned_size((right - left, bottom - top), self._raster.exif.orientation)

    @property
    def facts(self) -> Facts:
        """What is known of the whole picture and its file. An unknown fact is absent."""
        raster = self._raster
        width, height = turned_size(raster.size, raster.exif.orientation)
        facts = {
            "width": width,
            "height": height,
            "shape": "landscape" if width > height else "portrait" if width < height else "square",
            "bytes": raster.file_size,
            "format": raster.format,
            "taken": raster.exif.taken,
            "camera": raster.exif.camera,
        }
        return {key: value for key, value in facts.items() if isinstance(value, int | str)}

    def picture(self, side: int) -> Picture:
        """Squeezed to a square, for an extractor."""
        raster = self._raster
        small = shrink(raster.pixels, side, raster.transparent, self._part, raster.scale)
        if raster.exif.orientation != 1:
            small = turned(small.view(_WORD), raster.exif.orientation).copy().view(np.uint8)
        picture = to_srgb(small, raster)
        visible = small[..., 3:] > 0 if raster.transparent else None
        words = picture.view(_WORD)
        words |= _VISIBLE
        if visible is not None:
            if not visible.any():
                what = "picture" if self._part == (0, 0, *raster.size) else "box"
                refusal = Refusal(f"the {what} is wholly transparent")
                raise image_error(self._source, refusal) from refusal
            words *= visible
        return picture

    def image(self, longest_side: int) -> Image.Image:
        """For showing: upright, in sRGB with alpha, its aspect kept, never enlarged."""
        raster = self._raster
        channels = raster.pixels.shape[2]
        image = Image.fromarray(raster.pixels[..., 0] if channels == 1 else raster.pixels)
        if channels == 4 and not raster.transparent:  # the fourth channel must not weigh the others
            image = Image.frombuffer("CMYK", image.size, raster.pixels, "raw", "CMYK", 0, 1)
        size = turned_size(self.size, raster.exif.orientation)
        ratio = min(longest_side / max(size), 1)
        width, height = (max(round(length * ratio), 1) for length in size)
        left, top, right, bottom = (edge / raster.scale for edge in self._part)
        image = image.resize(
            (width, height), Image.Resampling.LANCZOS, (left, top, right, bottom), reducing_gap=3
        )
        small = np.asarray(image if channels == 4 else image.convert("RGBA"))
        small = turned(small, raster.exif.orientation).copy()
        shown = to_srgb(small, raster)
        shown[..., 3] = small[..., 3] if raster.transparent else 255
        return Image.fromarray(shown).copy()


def decode(
    source: Source, least: int, *, channel_order: ChannelOrder = "rgb", box: Box | None = None
) -> Decoded:
    """The picture, or the part of it in `box`; `ImageError` if it cannot be read.

    A large file may be decoded at a fraction of its size, as long as `least` pixels remain each
    way. `box` is left, top, right and bottom, in pixels of the upright picture. `channel_order`
    concerns arrays alone.
    """
    if channel_order not in ("rgb", "bgr"):
        raise UsageError(f"channel_order must be 'rgb' or 'bgr', not {channel_order!r}")
    box = None if box is None else _whole_box(box)
    extent = min(box[2] - box[0], box[3] - box[1]) if box else None
    raster = _read(source, least, extent, channel_order)
    return Decoded(source, raster, _part(raster, box))


def load(
    source: Source, side: int, *, channel_order: ChannelOrder = "rgb", box: Box | None = None
) -> Picture:
    """The picture squeezed to a square, for an extractor. See `decode`."""
    # Below twice the side, a reduced JPEG would differ visibly from its own full decode.
    return decode(source, 2 * side, channel_order=channel_order, box=box).picture(side)


def open_upright(source: Source, longest_side: int) -> Image.Image:
    """The picture for showing: upright, in sRGB with alpha, its aspect kept, never enlarged."""
    return decode(source, longest_side).image(longest_side)


def upright_size(source: Source) -> tuple[int, int]:
    """Width and height, in the pixels that a `box` counts in."""
    return decode(source, 1).size


def _read(
    source: Source, least: int, extent: int | None = None, channel_order: ChannelOrder = "rgb"
) -> Raster:
    try:
        if isinstance(source, str | os.PathLike):
            with open_picture(source) as file:
                return from_file(file, least, extent)
        if isinstance(source, np.ndarray):
            return from_array(source, "BGR" if channel_order == "bgr" else "RGB")
        if isinstance(source, bytes | bytearray | memoryview):
            return from_file(io.BytesIO(source), least, extent)
        if isinstance(source, Image.Image):
            return from_image(source, least, extent)
        if hasattr(source, "read"):
            return from_file(copy_of(source), least, extent)
        raise Refusal("not a picture; pass a path, bytes, a file object, a PIL image or an array")
    except Exception as error:  # decoders raise errors of many types on damaged files
        raise image_error(source, error) from error


def _whole_box(box: Any) -> Box:
    """Fractions, as detectors give them, are rounded."""
    edges = list(box) if np.iterable(box) else []
    if len(edges) != 4 or not all(isinstance(e, Real) and abs(float(e)) < 1e18 for e in edges):
        raise UsageError(f"a box is four numbers: left, top, right, bottom; not {box!r}")
    left, top, right, bottom = (round(float(edge)) for edge in edges)
    if left >= right or top >= bottom:
        raise UsageError(
            f"the box {left, top, right, bottom} is empty: it is left, top, right, bottom in pixels"
        )
    return left, top, right, bottom


def _part(raster: Raster, box: Box | None) -> Box:
    if box is None:
        return 0, 0, *raster.size
    width, height = turned_size(raster.size, raster.exif.orientation)
    if min(box) < 0 or box[2] > width or box[3] > height:
        raise UsageError(f"the box {box} reaches outside the picture, which is {width} × {height}")
    return stored_box(box, raster.size, raster.exif.orientation)
