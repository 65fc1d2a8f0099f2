"""TIFF. Pillow knows more compressions, and tifffile more layouts of the samples."""

import itertools
import struct
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from proxhist_plugin.loading.exif import exif_of_tiff
from proxhist_plugin.loading.formats import MAX_PIXELS, Refusal, check_size, cut_off, damaged
from proxhist_plugin.loading.pillow_images import (
    DIRECT_MODES,
    decode_in_place,
    read_header,
    with_low_range,
)
from proxhist_plugin.loading.raster import LOSSY, Need, Raster
from proxhist_plugin.loading.samples import from_samples, unblend
from proxhist_plugin.loading.tiff_tags import TagReader, Tags, number, numbers

_KIND, _WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 254, 256, 257, 258, 259, 262
_ORIENTATION, _SAMPLES, _PLANAR, _EXTRA_SAMPLES, _SAMPLE_FORMAT = 274, 277, 284, 338, 339
_WANTED = {_KIND, _WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC, _ORIENTATION, _SAMPLES}
_WANTED |= {_PLANAR, _EXTRA_SAMPLES, _SAMPLE_FORMAT}

_THUMBNAIL_OR_MASK = 0b101  # bits of a page's kind
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK = 0, 1, 2, 3, 5
_PREMULTIPLIED_ALPHA, _PLAIN_ALPHA = 1, 2
_JPEG_COMPRESSIONS = (6, 7)
_MOST_BYTES = 8 * MAX_PIXELS  # of one page's samples, however many bands it has


def read(file: IO[bytes], need: Need) -> Raster:
    return next(pages(file))


def pages(file: IO[bytes]) -> Iterator[Raster]:
    exif, found = exif_of_tiff(file), _find_pages(file)
    first_two = list(itertools.islice(found, 2))
    if not first_two:
        raise cut_off("TIFF")
    decoder = _PageDecoder(file)
    for page, tags in itertools.chain(first_two, found):
        raster, orientation = decoder.decode(page, tags), number(tags, _ORIENTATION)
        raster.exif = exif._replace(orientation=orientation if 1 <= orientation <= 8 else 1)
        raster.loss = LOSSY if number(tags, _COMPRESSION) in _JPEG_COMPRESSIONS else 0.0
        raster.has_more_frames = len(first_two) > 1
        yield raster


def _find_pages(file: IO[bytes]) -> Iterator[tuple[int, Tags]]:
    """Each page's number and tags. Thumbnails are no pages, unless the file has nothing else."""
    reader, has_pages = TagReader(file, _WANTED), False
    for page, tags in enumerate(reader.chain()):
        if not number(tags, _KIND) & _THUMBNAIL_OR_MASK:
            has_pages = True
            yield page, tags
    if not has_pages and (tags := reader.directory(reader.first)):
        yield 0, tags


class _PageDecoder:
    """Keeps each library's view of the file, since both find a page by reading all before it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._image: Any = None
        self._tifffile: Any = None

    def decode(self, page: int, tags: Tags) -> Raster:
        check_size(number(tags, _WIDTH), number(tags, _HEIGHT))
        self._file.seek(0)
        is_big_endian_bigtiff = self._file.read(4) == b"MM\0+"
        if is_big_endian_bigtiff:
            return _by_tifffile(self._tifffile_page(page))
        if _pillow_may_misread(tags) and _tifffile_has_codec(found := self._tifffile_page(page)):
            return _by_tifffile(found)
        try:
            image = self._pillow_page(page)
        except (Refusal, SyntaxError):  # a layout that Pillow does not know
            return _by_tifffile(self._tifffile_page(page))
        raster = decode_in_place(image)
        if number(tags, _BITS) == 16 and _is_plain_rgb(tags):
            return with_low_range(raster, partial(self._pillow_page, page))
        raster.depth = max(raster.depth, 16 if number(tags, _BITS) > 8 else 8)
        return raster

    def _pillow_page(self, page: int) -> Any:
        if self._image is None or self._image.tell() >= page:
            self._image = read_header(self._file, _StoredTiff, "TIFF")
        self._image.prepare(page)
        return self._image

    def _tifffile_page(self, page: int) -> Any:
        import tifffile  # slow to import, and seldom needed

        try:
            if self._tifffile is None:
                self._tifffile = tifffile.TiffFile(self._file, offset=0)
            return self._tifffile.pages[page]
        except (ValueError, IndexError, struct.error) as error:
            raise damaged("TIFF", error) from error


class _StoredTiff(TiffImageFile):
    """Gives the pixels as they are stored, and leaves EXIF and orientation to us."""

    def prepare(self, page: int) -> None:
        self.seek(page)
        self._size = self.tag_v2[_WIDTH], self.tag_v2[_HEIGHT]
        if self.mode not in DIRECT_MODES:  # in finding memory, Pillow applies its own pixel limit
            self.im = Image.new(self.mode, self.size, None).im

    def load_end(self) -> None:
        """Pillow would read EXIF here, raise if it is damaged, and copy the pixels to turn them."""


def _pillow_may_misread(tags: Tags) -> bool:
    samples = number(tags, _SAMPLES, 1)
    has_bands = samples > 2 and number(tags, _PHOTOMETRIC) <= _BLACK_IS_ZERO
    has_planes = samples > 1 and number(tags, _PLANAR) == 2
    has_odd_planes = has_planes and (number(tags, _BITS) > 8 or samples != 3)
    return has_bands or has_odd_planes or number(tags, _SAMPLE_FORMAT, 1) != 1


def _is_plain_rgb(tags: Tags) -> bool:
    is_premultiplied = _PREMULTIPLIED_ALPHA in numbers(tags, _EXTRA_SAMPLES)
    return (
        number(tags, _PHOTOMETRIC) == _RGB and number(tags, _PLANAR) != 2 and not is_premultiplied
    )


def _tifffile_has_codec(page: Any) -> bool:
    from tifffile import TIFF

    return page.compression in TIFF.DECOMPRESSORS and page.predictor in TIFF.UNPREDICTORS


def _by_tifffile(page: Any) -> Raster:
    if not _tifffile_has_codec(page):
        # No Refusal, as the file is sound, and should be tried again.
        raise ValueError("this kind of TIFF needs a codec: run pip install imagecodecs")
    if page.nbytes > _MOST_BYTES:
        raise Refusal(f"its {page.samplesperpixel} bands are over the limit of 2 GB")
    if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK):
        raise damaged("TIFF", f"photometric interpretation {int(page.photometric)}")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    if max(ends, default=0) > page.parent.filehandle.size:
        raise cut_off("TIFF")
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes, height, width, samples
    samples = np.moveaxis(planes[..., 0], 0, -1) if len(planes) > 1 else planes[0]
    raster = _from_bands(samples, page)
    raster.profile = page.iccprofile if isinstance(page.iccprofile, bytes) else None
    return raster


def _from_bands(samples: NDArray[Any], page: Any) -> Raster:
    """The first three bands are red, green and blue, and of fewer the first is gray."""
    if page.photometric == _PALETTE:
        return from_samples((page.colormap.T >> 8).astype(np.uint8)[samples[..., 0].astype(int)])
    extras = list(page.extrasamples)
    kind = next((kind for kind in extras if kind in (_PREMULTIPLIED_ALPHA, _PLAIN_ALPHA)), None)
    bands = samples.shape[2] - len(extras) + extras.index(kind) if kind else samples.shape[2]
    colors = 4 if page.photometric == _CMYK else 3 if bands >= 3 else 1
    raster = from_samples(samples[..., :colors], samples[..., bands : bands + 1] if kind else None)
    if raster.transparent and kind == _PREMULTIPLIED_ALPHA:
        unblend(raster.pixels, 0)
    if page.photometric == _WHITE_IS_ZERO and colors == 1:
        raster.pixels[..., :3] ^= 255
    return raster
