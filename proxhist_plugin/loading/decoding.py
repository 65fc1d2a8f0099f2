"""From a file or a PIL image to a `Raster`. Pillow decodes straight into our arrays."""

import io
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile, _imaging

from proxhist_plugin.loading.arrays import to_uint8
from proxhist_plugin.loading.exif import read_exif
from proxhist_plugin.loading.formats import (
    HEAD_SIZE,
    Refusal,
    check_size,
    identify,
    read_header,
    tidy_png,
)
from proxhist_plugin.loading.orientation import turned_size
from proxhist_plugin.loading.raster import ColorSpace, Raster
from proxhist_plugin.loading.shrink import Pixels
from proxhist_plugin.loading.sources import copy_of, lock_for

_DIRECT_MODES = ("L", "RGB", "RGBA", "CMYK")  # Pillow holds all but the first in 4 bytes a pixel
_GRAY_MODES = ("1", "L", "LA", "La")
_STRIP = 1 << 22  # pixels converted at a time
_TIFF_BITS, _TIFF_PHOTOMETRIC, _TIFF_ORIENTATION = 258, 262, 274
# Pillow scales a PNG's pixels to 8 bits, but not the one color that it names as transparent.
_KEY_SCALES = {"L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}


def from_file(file: IO[bytes], least: int, extent: int | None) -> Raster:
    """A JPEG may come reduced, as long as `extent` pixels (or its shorter side) stay `least`."""
    file.seek(0)
    name = identify(file.read(HEAD_SIZE))
    raster = _from_format(file, name, least, extent)
    raster.format, raster.file_size = name, file.seek(0, io.SEEK_END)
    return raster


def _from_format(file: IO[bytes], name: str, least: int, extent: int | None) -> Raster:
    if name == "JPEG":
        return _decode_jpeg(file, least, extent)
    try:
        return _decode(read_header(file, name))
    except (Refusal, SyntaxError, ValueError):
        if name == "PNG" and (tidied := tidy_png(file)):
            return _decode(read_header(tidied, name))
        raise


def from_image(image: Image.Image, least: int, extent: int | None) -> Raster:
    """A caller's image, at its current frame. One that is still unread stays so."""
    check_size(*image.size)
    with lock_for(image):
        file = _unread_file(image)
        if not file:
            image.load()
    return from_file(copy_of(file), least, extent) if file else _raster(image)


def _unread_file(image: Image.Image) -> IO[bytes] | None:
    if not isinstance(image, ImageFile.ImageFile) or not image.tile or image.tell():
        return None
    if image.fp is None:
        raise Refusal("the image was closed before it was read; pass its path")
    ours = image.format in ("JPEG", "MPO", "PNG", "AVIF", "GIF", "TIFF", "BMP")
    drafted = image.decoderconfig
    return image.fp if ours and not drafted else None


def _decode_jpeg(file: IO[bytes], least: int, extent: int | None) -> Raster:
    """One call decodes it all, free of the GIL."""
    header = read_header(file, "JPEG")
    if not header.tile:
        raise Refusal("the JPEG file is cut off")
    width, height = header.size
    scalable = getattr(header, "quantization", None)  # lossless JPEG is not
    room = min(extent or width, extent or height) // least if scalable else 1
    scale = 8 if room >= 8 else 4 if room >= 4 else 2 if room >= 2 else 1
    pixels, image = _blank(header.mode, (-(-width // scale), -(-height // scale)), np.empty)
    file.seek(0)
    try:
        image.frombytes(file.read(), "jpeg", *header.tile[0].args or (), scale, 0)
    except ValueError as error:
        if "not enough" in str(error):
            raise Refusal("the JPEG file is cut off") from error
        raise
    return _described(pixels, header, scale=scale)


def _decode(image: ImageFile.ImageFile) -> Raster:
    if image.format == "PNG":
        _prepare_png(image)
    tags = getattr(image, "tag_v2", {})
    size = turned_size(image.size, tags.get(_TIFF_ORIENTATION, 1))  # Pillow turns a TIFF itself
    pixels = memory = None
    if image.mode in _DIRECT_MODES and image.format != "GIF":
        pixels, target = _blank(image.mode, size, np.zeros)
        image.im = memory = target.im
    elif tags:  # a TIFF that has to find its own memory applies Pillow's pixel limit
        image.im = Image.new(image.mode, size, None).im
    try:
        image.load()
    except OSError as error:
        if "truncated" in str(error).lower():
            raise Refusal(f"the {image.format} file is cut off") from error
        raise
    if pixels is None or image.im is not memory or "transparency" in image.info:
        return _raster(image)
    return _described(pixels, image, transparent=image.mode == "RGBA")


def _prepare_png(image: Any) -> None:
    if image.default_image and image.is_animated:  # a still for viewers that cannot animate
        image.seek(1)
    key = image.info.get("transparency")
    if key is not None and image.tile and (factor := _KEY_SCALES.get(image.tile[0].args)):
        levels = [int(level * factor) for level in np.atleast_1d(key)]
        image.info["transparency"] = tuple(levels) if image.mode == "RGB" else levels[0] & 255


def _blank(mode: str, size: tuple[int, int], allocate: Any) -> tuple[Pixels, Image.Image]:
    """An array, and an image that shares its memory (`frombuffer` would copy in mode RGB)."""
    pixels = allocate((size[1], size[0], 1 if mode == "L" else 4), np.uint8)
    return pixels, Image.Image()._new(_imaging.map_buffer(pixels, size, "raw", 0, (mode, 0, 1)))


def _raster(image: Image.Image) -> Raster:
    """Copy a decoded image of any mode, a strip at a time."""
    if image.mode.startswith(("I", "F")):
        return _deep_gray(image)
    transparent = image.has_transparency_data
    plain = "L" if image.mode in _GRAY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
    mode = "RGBA" if transparent else plain
    pixels, target = _blank(mode, image.size, np.empty)
    rows = _STRIP // image.width
    for top in range(0, image.height, rows):
        box = (0, top, image.width, min(top + rows, image.height))
        strip = image if rows >= image.height else image.crop(box)
        strip = strip.convert("LA") if strip.mode == "La" else strip
        target.paste(strip if strip.mode == mode else strip.convert(mode), box)
    return _described(pixels, image, transparent=transparent)


def _deep_gray(image: Image.Image) -> Raster:
    """More than 8 bits, which Pillow's own conversion would clip."""
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if image.mode == "I":
        if values.min() < 0 or values.max() > 65535:
            raise Refusal("its 32-bit values do not tell which is white; save it with 8 or 16 bits")
        values = values.astype(np.uint16)
    gray = to_uint8(values << 4 if tags.get(_TIFF_BITS) == (12,) else values)
    gray = 255 - gray if tags.get(_TIFF_PHOTOMETRIC) == 0 else gray
    if "transparency" not in image.info:
        return _described(gray[..., None], image)
    alpha = to_uint8(values != image.info["transparency"])
    return _described(np.dstack([gray, gray, gray, alpha]), image, transparent=True)


def _described(
    pixels: Pixels, image: Image.Image, *, transparent: bool = False, scale: int = 1
) -> Raster:
    mode, info = image.mode, image.info
    gray = pixels.shape[2] == 1 or mode in _GRAY_MODES
    color_space: ColorSpace = "L" if gray else "CMYK" if mode == "CMYK" else "RGB"
    profile, exif = info.get("icc_profile"), info.get("exif")
    return Raster(
        pixels,
        color_space,
        image.size,
        transparent,
        scale,
        read_exif(exif),
        profile if isinstance(profile, bytes) else None,
        None if profile or "srgb" in info else info.get("gamma"),
    )
