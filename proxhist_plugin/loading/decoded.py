"""One decoded picture, and the small ones and the facts that are made of it."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_plugin.errors import UsageError
from proxhist_plugin.loading.formats import Refusal
from proxhist_plugin.loading.orientation import stored_box, turned, turned_size
from proxhist_plugin.loading.profiles import to_srgb
from proxhist_plugin.loading.raster import Raster
from proxhist_plugin.loading.shrink import Box, Pixels, shrink, shrink_by_alpha
from proxhist_plugin.loading.sources import Source, image_error

Facts = dict[str, int | str]

# (side, side, 4) upright sRGB, C-contiguous and writable. The fourth channel is a mask: 255 for a
# visible pixel, and 0, with black beside it, for a transparent one. At least one is visible.
Picture = NDArray[np.uint8]

_WORD = np.dtype("<u4")  # one pixel


class Decoded:
    """What `decode` gives. It holds all decoded pixels, so keep it no longer than needed."""

    __slots__ = ("_part", "_raster", "_source", "_whole_size", "size")

    def __init__(self, source: Source, raster: Raster, box: Box | None = None) -> None:
        self._source, self._raster = source, raster
        self._whole_size = turned_size(raster.original_size or raster.size, raster.exif.orientation)
        # Upright width and height at full scale; of the box, if there is one.
        self.size = (box[2] - box[0], box[3] - box[1]) if box else self._whole_size
        self._part = self._stored_part(box) if box else (0, 0, *raster.size)

    @property
    def facts(self) -> Facts:
        """What is known of the whole picture and its file. An unknown fact is absent."""
        raster, (width, height) = self._raster, self._whole_size
        shape = "landscape" if width > height else "portrait" if width < height else "square"
        facts: Facts = {"width": width, "height": height, "shape": shape}
        if raster.format and raster.file_size:
            facts["bytes"], facts["format"] = raster.file_size, raster.format
        if raster.exif.taken:
            facts["taken"] = raster.exif.taken
        if raster.exif.camera:
            facts["camera"] = raster.exif.camera
        return facts

    @property
    def loss(self) -> float:
        """0 if lossless; a JPEG's mean quantization step of brightness; 8 for other lossy files."""
        return self._raster.loss

    @property
    def depth(self) -> int:
        """The bits that hold one sample: 8 (also for fewer), 16 (also for 10 to 14), 32 or 64."""
        return self._raster.depth

    @property
    def has_more_frames(self) -> bool:
        """Whether the file has other frames or pages than this one. See `decode_frames`."""
        return self._raster.has_more_frames

    def picture(self, side: int) -> Picture:
        """Squeezed to a square, for an extractor."""
        raster = self._raster
        if not raster.transparent:
            return self._shown(self._averaged((side, side)))
        picture = self._shown(shrink_by_alpha(raster.pixels, side, self._part, raster.scale))
        visible = picture[..., 3:] > 0
        if not visible.any():
            what = "picture" if self.size == self._whole_size else "box"
            refusal = Refusal(f"the {what} is wholly transparent")
            raise image_error(self._source, refusal) from refusal
        words = picture.view(_WORD)
        words *= visible
        return picture

    def image(self, longest_side: int) -> Image.Image:
        """For showing: upright, in sRGB with alpha, its aspect kept, never enlarged."""
        pixels = self._fitted(min(longest_side, max(self.size)))
        return Image.frombytes("RGBA", pixels.shape[1::-1], pixels.data)

    def pixels(self, longest_side: int) -> Pixels:
        """The same as an array, and no larger than it was decoded, so that edges stay sharp."""
        left, top, right, bottom = self._part
        decoded = -(-max(right - left, bottom - top) // self._raster.scale)
        return self._fitted(min(longest_side, decoded))

    def _fitted(self, longest_side: int) -> Pixels:
        raster, ratio = self._raster, longest_side / max(self.size)
        width, height = (max(round(length * ratio), 1) for length in self.size)
        size = turned_size((width, height), raster.exif.orientation)
        return self._shown(self._resampled(size) if raster.transparent else self._averaged(size))

    def _averaged(self, size: tuple[int, int]) -> Pixels:
        raster = self._raster
        inked = raster.color_space == "CMYK"
        return shrink(raster.pixels, size, self._part, raster.scale, inked=inked)

    def _resampled(self, size: tuple[int, int]) -> Pixels:
        """The same with alpha kept, and not turned into a mask."""
        left, top, right, bottom = (edge / self._raster.scale for edge in self._part)
        image = Image.fromarray(self._raster.pixels)
        return np.array(image.resize(size, Image.Resampling.HAMMING, (left, top, right, bottom)))

    def _shown(self, small: Pixels) -> Pixels:
        """Upright and in sRGB, with alpha as the fourth channel."""
        raster = self._raster
        if raster.exif.orientation != 1:
            small = turned(small.view(_WORD), raster.exif.orientation).copy().view(np.uint8)
        shown = to_srgb(small, raster)
        if shown is not small:
            shown[..., 3] = small[..., 3] if raster.transparent else 255
        return shown

    def _stored_part(self, box: Box) -> Box:
        raster, (width, height) = self._raster, self._whole_size
        if min(box) < 0 or box[2] > width or box[3] > height:
            raise UsageError(
                f"the box {box} reaches outside the picture, which is {width} × {height}"
            )
        across, down = turned_size(raster.size, raster.exif.orientation)  # fewer in a preview
        left, top = box[0] * across // width, box[1] * down // height
        right, bottom = -(-box[2] * across // width), -(-box[3] * down // height)
        return stored_box((left, top, right, bottom), raster.size, raster.exif.orientation)
