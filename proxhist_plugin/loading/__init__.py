"""Read a picture as a viewer shows it, squeezed to an extractor's working size."""

import io
import os
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_plugin.errors import ImageError
from proxhist_plugin.loading.shrink import shrink

Source = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any]
ChannelOrder = Literal["rgb", "bgr"]
Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels of the upright picture

# (side, side, 4) upright sRGB, C-contiguous and writable. The fourth channel is a mask: 255 for a
# visible pixel, and 0, with black beside it, for a transparent one. At least one is visible.
Picture = NDArray[np.uint8]


def load(
    source: Source, side: int, *, channel_order: ChannelOrder = "rgb", box: Box | None = None
) -> Picture:
    """The picture, or the part of it in `box`; `ImageError` if it cannot be read."""
    try:
        if isinstance(source, np.ndarray):
            image = Image.fromarray(source[..., ::-1] if channel_order == "bgr" else source)
        elif isinstance(source, Image.Image):
            image = source
        else:
            image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
            if box is None:
                image.draft("RGB", (2 * side, 2 * side))
        image = image.crop(box) if box else image
        transparent = image.has_transparency_data
        return shrink(np.asarray(image.convert("RGBA")), side, transparent)
    except OSError as error:
        name = str(source) if isinstance(source, str | os.PathLike) else type(source).__name__
        raise ImageError(name, str(error)) from error
