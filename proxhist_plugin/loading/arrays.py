"""Arrays, by scikit-image's conventions. What could be read in two ways is refused."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.loading.formats import Refusal, check_size
from proxhist_plugin.loading.raster import ColorSpace, Raster

_SLACK = 1e-3  # what rounding in a filter or a color conversion leaves outside [0, 1]


def from_array(array: NDArray[Any], color_space: ColorSpace) -> Raster:
    pixels = np.asarray(array[..., None] if array.ndim == 2 else array)
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        channels_first = pixels.ndim == 3 and pixels.shape[0] in (1, 3, 4)
        raise Refusal(
            f"the shape {array.shape} has its channels first; pass np.moveaxis(array, 0, -1)"
            if channels_first
            else f"the shape {array.shape} is not one picture; "
            "pass (height, width), (height, width, 3) or (height, width, 4)"
        )
    height, width, channels = pixels.shape
    check_size(width, height)
    if pixels.dtype.kind == "u" and pixels.itemsize == 2 and 0 < pixels.max() <= 255:
        raise Refusal(
            "uint16 runs to 65535, but no value is over 255; pass array.astype(np.uint8) if "
            "255 is white, or array / 65535 if the picture is that dark"
        )
    color_space = "L" if channels == 1 else color_space
    return Raster(
        np.ascontiguousarray(to_uint8(pixels)), color_space, (width, height), channels == 4
    )


def to_uint8(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale the range of the type to 0 to 255."""
    if values.dtype == np.uint8:
        return values
    if values.dtype == np.bool_:
        return values * np.uint8(255)
    if values.dtype.kind == "u" and values.itemsize == 2:
        return (values >> 8).astype(np.uint8)  # as Pillow reads 16-bit color files
    if values.dtype.kind != "f":
        raise Refusal(
            f"{values.dtype} does not tell which value is white; "
            "pass uint8 (0 to 255), uint16 (0 to 65535) or float (0 to 1)"
        )
    low, high = values.min(), values.max()
    if not np.isfinite([low, high]).all():
        raise Refusal("some values are NaN or infinite; replace them, as np.nan_to_num does")
    if low < -_SLACK or high > 1 + _SLACK:
        raise Refusal(
            f"floats must lie in [0, 1], and these run from {low:g} to {high:g}; "
            "scale them (array / 255), clip them, or pass uint8"
        )
    scaled = np.multiply(values, 255, dtype=np.float32)
    return np.rint(scaled, out=scaled).astype(np.uint8)
