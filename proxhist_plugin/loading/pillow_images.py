"""From a PIL image to a `Raster`. Where it can, Pillow decodes straight into our array.

Readers call Pillow's classes directly. `Image.open` would try every format that anything in the
process has registered, and would apply a process-wide pixel limit that a phone photo exceeds.
"""

from collections.abc import Callable
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile

from proxhist_plugin.loading.colorimetry import from_codes, from_gamma
from proxhist_plugin.loading.exif import read_exif
from proxhist_plugin.loading.formats import Refusal, check_size, cut_off, damaged
from proxhist_plugin.loading.raster import ColorSpace, Raster
from proxhist_plugin.loading.samples import LOW_RANGE, from_samples
from proxhist_plugin.loading.shrink import Pixels

Opener = Callable[[IO[bytes]], Any]  # one of Pillow's classes

DIRECT_MODES = ("L", "RGB", "RGBA", "CMYK")
_GRAY_MODES = ("1", "L", "LA", "La")
_STRIP = 1 << 22  # pixels converted at a time
_TIFF_BITS, _TIFF_PHOTOMETRIC = 258, 262


def read_header(file: IO[bytes], opener: Opener, name: str) -> Any:
    """The picture in a file of this format, not yet decoded and within the limits."""
    file.seek(0)
    try:
        image = opener(file)
    except Image.DecompressionBombError as error:  # WebP and GIF check for themselves
        raise Refusal(f"too large a {name} file: {error}") from error
    except (SyntaxError, ValueError, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the content's
            raise
        raise damaged(name, error) from error
    check_size(*image.size)
    return image


def blank(mode: str, size: tuple[int, int], allocate: Any) -> tuple[Pixels, Image.Image]:
    """An array, and an image that writes into it. Pillow pads RGB to 4 bytes, which is RGBX."""
    mode = "RGBX" if mode == "RGB" else mode
    pixels = allocate((size[1], size[0], 1 if mode == "L" else 4), np.uint8)
    image = Image.frombuffer(mode, size, pixels, "raw", mode, 0, 1)
    image.readonly = 0  # or Pillow would write into a copy
    return pixels, image


def decode_in_place(image: ImageFile.ImageFile) -> Raster:
    """Decode an unread image of ours without a second copy."""
    if image.mode not in DIRECT_MODES or "transparency" in image.info:
        return to_raster(image)
    pixels, target = blank(image.mode, image.size, np.zeros)
    image.im = target.im
    load_pixels(image)
    if image.im is not target.im:  # Pillow has replaced it
        return to_raster(image)
    return _with_info(_plain(pixels, image, image.mode == "RGBA"), image)


def load_pixels(image: Image.Image) -> None:
    try:
        image.load()
    except OSError as error:
        if "truncated" in str(error).lower():
            raise cut_off(image.format) from error
        raise


def to_raster(image: Image.Image) -> Raster:
    """Copy the current frame of an image of any mode, a strip at a time."""
    load_pixels(image)
    if image.mode.startswith(("I", "F")):  # more than 8 bits, which Pillow's conversion would clip
        return _with_info(_deep_gray(image), image)
    transparent = image.has_transparency_data
    plain = "L" if image.mode in _GRAY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
    pixels, target = blank("RGBA" if transparent else plain, image.size, np.empty)
    rows = _STRIP // image.width
    for top in range(0, image.height, rows):
        box = (0, top, image.width, min(top + rows, image.height))
        strip = image if rows >= image.height else image.crop(box)
        target.paste(strip.convert("LA") if strip.mode == "La" else strip, box)
    return _with_info(_plain(pixels, image, transparent), image)


def with_low_range(raster: Raster, unread: Callable[[], Any]) -> Raster:
    """Pillow keeps the high byte of 16-bit RGB. If that is nearly empty, add the low byte.

    `unread` opens the image again. Told the opposite byte order, Pillow reads the low bytes.
    """
    raster.depth = 16
    if any(row[:, :3].max() >= LOW_RANGE >> 8 for row in raster.pixels):
        return raster
    image = unread()
    image.tile = [tile._replace(args=_opposite_order(tile.args)) for tile in image.tile]
    low_bytes = to_raster(image).pixels[..., :3]
    samples = raster.pixels[..., :3].astype(np.uint16) << 8 | low_bytes
    raster.pixels[..., :3] = from_samples(samples).pixels
    return raster


def _opposite_order(arguments: Any) -> Any:
    """A decoder's arguments are, or start with, a layout such as "RGB;16B"."""
    if isinstance(arguments, tuple):
        return (_opposite_order(arguments[0]), *arguments[1:])
    return arguments[:-1] + ("L" if arguments.endswith("B") else "B")


def _plain(pixels: Pixels, image: Image.Image, transparent: bool) -> Raster:
    mode = image.mode
    color_space: ColorSpace = "L" if mode in _GRAY_MODES else "CMYK" if mode == "CMYK" else "RGB"
    return Raster(pixels, color_space, image.size, transparent)


def _deep_gray(image: Image.Image) -> Raster:
    values, key = np.asarray(image)[..., None], image.info.get("transparency")
    tags = getattr(image, "tag_v2", {})
    gray = values << 4 if tags.get(_TIFF_BITS) == (12,) else values
    raster = from_samples(gray, None if key is None else values != key)
    if tags.get(_TIFF_PHOTOMETRIC) == 0:  # white is zero
        raster.pixels = ~raster.pixels
    return raster


def _with_info(raster: Raster, image: Image.Image) -> Raster:
    profile, nclx = image.info.get("icc_profile"), image.info.get("nclx_profile")
    raster.exif = read_exif(image.info.get("exif"))
    raster.profile = profile if isinstance(profile, bytes) else None
    if nclx:  # pillow-heif's
        raster.colorimetry = from_codes(nclx["color_primaries"], nclx["transfer_characteristics"])
    elif "srgb" not in image.info:
        raster.colorimetry = from_gamma(image.info.get("gamma"), image.info.get("chromaticity"))
    return raster
