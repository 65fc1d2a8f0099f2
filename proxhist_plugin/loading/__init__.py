"""Read a picture as a viewer shows it: upright, in sRGB, and with the facts of its file."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_plugin.errors import UsageError
from proxhist_plugin.loading.arrays import from_array
from proxhist_plugin.loading.decoded import Decoded, Facts, Picture
from proxhist_plugin.loading.formats import LOADER_VERSION, MAX_PIXELS
from proxhist_plugin.loading.pillow_images import to_raster
from proxhist_plugin.loading.raster import Need, Raster
from proxhist_plugin.loading.readers import read_file, read_frames
from proxhist_plugin.loading.shrink import Box
from proxhist_plugin.loading.sources import Source, content_of, image_error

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
    "decode_frames",
    "load",
    "open_upright",
    "upright_size",
]

ChannelOrder = Literal["rgb", "bgr"]

_IN_MEMORY = (np.ndarray, Image.Image)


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
    try:
        content = content_of(source)
        if isinstance(content, _IN_MEMORY):
            raster = _from_memory(content, channel_order)
        else:
            with content:
                raster = read_file(content, Need(least, extent))
    except Exception as error:  # decoders raise errors of many types on damaged files
        raise image_error(source, error) from error
    return Decoded(source, raster, box)


def decode_frames(source: Source, least: int) -> Iterator[Decoded]:
    """Each frame of an animation or page of a document, in order; of a still picture, just that.

    Frames are decoded one at a time. The first that cannot be read raises `ImageError`.
    """
    try:
        content = content_of(source)
        if isinstance(content, _IN_MEMORY):
            yield Decoded(source, _from_memory(content, "rgb"))
            return
        with content:
            for raster in read_frames(content, Need(least)):
                yield Decoded(source, raster)
    except Exception as error:
        raise image_error(source, error) from error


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


def _from_memory(content: NDArray[Any] | Image.Image, channel_order: ChannelOrder) -> Raster:
    if isinstance(content, Image.Image):
        return to_raster(content)
    return from_array(content, "BGR" if channel_order == "bgr" else "RGB")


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
