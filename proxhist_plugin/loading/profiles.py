"""From a picture's own color space to sRGB. This comes after shrinking, on few pixels."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from proxhist_plugin.loading.raster import Raster
from proxhist_plugin.loading.shrink import Pixels

_ICC_SPACES = {"L": "GRAY", "RGB": "RGB ", "CMYK": "CMYK"}
_DISPLAY_GAMMA = 2.2
_GAMMA_SLACK = 0.05  # libpng's: a correction smaller than this is not made


def to_srgb(pixels: Pixels, raster: Raster) -> Pixels:
    """Convert C-contiguous (height, width, 4) pixels of `raster`. The fourth channel is lost."""
    if raster.color_space == "BGR":
        return pixels.take((2, 1, 0, 3), axis=2)
    transform = _transform(raster.profile, raster.color_space) if raster.profile else None
    if raster.color_space == "L":
        pixels = np.asarray(_image(pixels[..., 0].copy(), "L", transform))
    elif transform or raster.color_space == "CMYK":
        pixels = np.asarray(_image(pixels, raster.color_space, transform))
    if raster.gamma and abs(raster.gamma * _DISPLAY_GAMMA - 1) > _GAMMA_SLACK:
        levels = np.linspace(0, 1, 256) ** (1 / (raster.gamma * _DISPLAY_GAMMA))
        pixels = np.rint(255 * levels).astype(np.uint8).take(pixels)
    return pixels if pixels.flags.writeable else pixels.copy()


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
def _transform(profile: bytes, color_space: str) -> ImageCms.ImageCmsTransform | None:
    """None if the profile is damaged, does not fit the picture, or is sRGB by another name."""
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
    return None if color_space == "RGB" and _changes_nothing(transform) else transform


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    grid = np.zeros((16, 256, 4), np.uint8)
    grid[..., :3] = 17 * np.indices((16, 16, 16)).reshape(3, 16, 256).transpose(1, 2, 0)
    change = np.asarray(_image(grid, "RGB", transform), int) - grid
    return bool(np.abs(change[..., :3]).max() <= 1)
