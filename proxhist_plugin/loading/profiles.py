"""From a picture's own color space to sRGB. This comes after shrinking, on few pixels."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from proxhist_plugin.loading.colorimetry import ADOBE_RGB, SRGB, Colorimetry, convert, from_codes
from proxhist_plugin.loading.raster import Raster
from proxhist_plugin.loading.shrink import Pixels

_ICC_SPACES = {"L": "GRAY", "RGB": "RGB ", "CMYK": "CMYK"}
_ICC_TAG_COUNT = 128  # where it stands; a name, offset and size follow for each tag


def to_srgb(pixels: Pixels, raster: Raster) -> Pixels:
    """Convert C-contiguous (height, width, 4) pixels of `raster`.

    If there is nothing to do, this is the same array. In any other, the fourth channel is lost.
    """
    color_space, profile = raster.color_space, raster.profile
    if color_space == "BGR":
        return pixels.take((2, 1, 0, 3), axis=2)
    conversion = _conversion(profile, color_space) if profile else None
    if conversion is None and color_space != "CMYK":
        is_adobe_rgb = raster.exif.adobe_rgb and raster.colorimetry in (None, SRGB)
        conversion = ADOBE_RGB if is_adobe_rgb else raster.colorimetry
    transform = None if isinstance(conversion, Colorimetry) else conversion
    if color_space == "L":
        pixels = np.array(_image(pixels[..., 0].copy(), "L", transform))
    elif transform or color_space == "CMYK":
        pixels = np.array(_image(pixels, color_space, transform))
    if isinstance(conversion, Colorimetry) and conversion != SRGB:
        return convert(pixels, conversion)
    return pixels


def _image(
    pixels: Pixels, color_space: str, transform: ImageCms.ImageCmsTransform | None
) -> Image.Image:
    """The pixels in sRGB, with four channels."""
    mode = _mode(color_space)
    image = Image.frombuffer(mode, pixels.shape[1::-1], pixels, "raw", mode, 0, 1)
    return transform.apply(image) if transform else image.convert("RGBA")


def _mode(color_space: str) -> str:
    return "RGBA" if color_space == "RGB" else color_space


@lru_cache(maxsize=32)
def _conversion(
    profile: bytes, color_space: str
) -> ImageCms.ImageCmsTransform | Colorimetry | None:
    """None if the profile is damaged or does not fit the picture."""
    if color_space != "CMYK" and (named := _named_in(profile)).is_hdr:
        return named
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if source.profile.xcolor_space != _ICC_SPACES[color_space]:
            return None
        transform = ImageCms.buildTransform(
            source,
            ImageCms.createProfile("sRGB"),
            _mode(color_space),
            "RGBA",
            flags=ImageCms.Flags.NOCACHE,  # threads share the transform
        )
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    return SRGB if color_space == "RGB" and _changes_nothing(transform) else transform


def _named_in(profile: bytes) -> Colorimetry:
    """By the `cicp` tag, the only place where a profile can say that it is HDR."""
    count = int.from_bytes(profile[_ICC_TAG_COUNT : _ICC_TAG_COUNT + 4])
    for entry in range(_ICC_TAG_COUNT + 4, len(profile), 12)[:count]:
        if profile[entry : entry + 4] == b"cicp":
            codes = int.from_bytes(profile[entry + 4 : entry + 8]) + 8
            if codes + 2 <= len(profile):
                return from_codes(profile[codes], profile[codes + 1])
    return SRGB


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    grid = np.zeros((16, 256, 4), np.uint8)
    grid[..., :3] = 17 * np.indices((16, 16, 16)).reshape(3, 16, 256).transpose(1, 2, 0)
    change = np.asarray(_image(grid, "RGB", transform), int) - grid
    return bool(np.abs(change[..., :3]).max() <= 1)
