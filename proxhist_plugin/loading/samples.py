"""From a file's samples, of any type and depth, to a raster of 8 bits.

Unlike a caller's array, a file cannot be passed again in another form. So it is read by what its
values most likely mean.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.loading.arrays import to_uint8
from proxhist_plugin.loading.formats import Refusal
from proxhist_plugin.loading.raster import Raster
from proxhist_plugin.loading.shrink import Pixels

LOW_RANGE = 4096  # 16-bit samples that all stay below this are taken as data of 8, 10 or 12 bits
_HIGHLIGHTS = 0.25  # the share of floats that may lie over 1 in a picture whose white is 1


def from_samples(colors: NDArray[Any], alpha: NDArray[Any] | None = None) -> Raster:
    """`colors` is (height, width, channels) of gray, RGB or CMYK, and `alpha` has one channel."""
    height, width, channels = colors.shape
    pixels = _levels(colors)
    transparent = alpha is not None and channels < 4
    if alpha is not None and transparent:
        pixels = np.dstack([np.broadcast_to(pixels, (height, width, 3)), _levels(alpha)])
    return Raster(
        np.ascontiguousarray(pixels),
        "L" if channels == 1 else "RGB" if channels == 3 else "CMYK",
        (width, height),
        transparent,
        depth=8 * colors.itemsize,
    )


def split_alpha(samples: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """The colors and alpha of gray or RGB samples, in which an even number of channels has one."""
    return (samples, None) if samples.shape[2] % 2 else (samples[..., :-1], samples[..., -1:])


def unblend(pixels: Pixels, backdrop: int) -> None:
    """Give half-transparent pixels that were blended with a gray level their own colors back."""
    for row in pixels:
        partial = (row[:, 3] > 0) & (row[:, 3] < 255)
        colors, alpha = row[partial, :3].astype(np.float32), row[partial, 3:] / 255
        row[partial, :3] = np.rint((colors - backdrop) / alpha + backdrop).clip(0, 255)


def _levels(values: NDArray[Any]) -> Pixels:
    if values.dtype.kind == "f":
        return _float_levels(values)
    if values.dtype in (np.uint8, np.bool_):
        return to_uint8(values)
    highest = int(values.max())
    if highest > 65535 or (values.dtype.kind == "i" and values.min() < 0):
        raise _unknown_white(values)
    bits = 8 if highest < 256 else 10 if highest < 1024 else 12
    if highest >= LOW_RANGE or _are_widened(values):
        bits = 16
    return np.right_shift(values, bits - 8, out=np.empty(values.shape, np.uint8), casting="unsafe")


def _are_widened(values: NDArray[Any]) -> bool:
    """Whether these are 8-bit levels times 257 or 256, and so a picture that is truly dark."""
    wide = values.astype(np.uint16, copy=False)
    return not (wide % 257).any() or not (wide % 256).any()


def _float_levels(values: NDArray[Any]) -> Pixels:
    """White is 1, with highlights beyond it; or 255, if much of the picture lies over 1."""
    is_over_1 = np.count_nonzero(values > 1) > _HIGHLIGHTS * np.count_nonzero(values > 0)
    if is_over_1 and np.nanmax(values) > 256:
        raise _unknown_white(values)
    white, levels = 255 if is_over_1 else 1, np.empty(values.shape, np.uint8)
    for row, out in zip(values, levels, strict=True):  # whole copies would take 12 bytes a pixel
        out[:] = np.rint(np.fmax(row, 0).clip(max=white) * np.float32(255 / white))  # NaN gives 0
    return levels


def _unknown_white(values: NDArray[Any]) -> Refusal:
    return Refusal(
        f"its values, from {np.nanmin(values):g} to {np.nanmax(values):g}, "
        "do not tell which is white; save it with 8 or 16 bits"
    )
