"""Which formats are read, and how far. A file's first bytes decide, never its name.

Pillow's classes are called directly. `Image.open` would try every format that anything in the
process has registered, and would apply a process-wide pixel limit that a phone photo exceeds.
"""

import io
import re
import struct
import zlib
from importlib import import_module
from importlib.util import find_spec
from typing import IO

from PIL import Image, ImageFile, JpegImagePlugin

from proxhist_plugin.errors import MissingExtraError

MAX_PIXELS = 250_000_000
MAX_SIDE = 1_000_000
HEAD_SIZE = 64  # bytes enough for `identify`

_EXTRAS = {"heic": "pillow_heif", "jxl": "pillow_jxl", "raw": "rawpy"}
# What this loader can read, such as "2+heic+raw". Raise the number whenever a file that was
# skipped becomes readable or reads differently: `index` then reads the library again.
LOADER_VERSION = "+".join(["2", *(extra for extra, module in _EXTRAS.items() if find_spec(module))])

_SIGNATURES = re.compile(
    rb"""(?P<JPEG>\xff\xd8\xff)
    |(?P<PNG>\x89PNG\r\n\x1a\n)
    |(?P<WebP>RIFF.{4}WEBP)
    |(?P<AVIF>.{4}ftyp(?:(?:m[is]f1).{4}(?:.{4}){0,6}?)?avi[fs])
    |(?P<HEIC>.{4}ftyp(?:he[iv][cxms]|m[is]f1))
    |(?P<GIF>GIF8[79]a)
    |(?P<TIFF>II[*+]\x00|MM\x00[*+])
    |(?P<BMP>BM.{13}\x00\x00\x00)""",
    re.VERBOSE | re.DOTALL,
)
_READERS = {
    "PNG": ("PIL.PngImagePlugin", "PngImageFile"),
    "WebP": ("PIL.WebPImagePlugin", "WebPImageFile"),
    "AVIF": ("PIL.AvifImagePlugin", "AvifImageFile"),
    "HEIC": ("pillow_heif", "HeifImageFile"),
    "GIF": ("PIL.GifImagePlugin", "GifImageFile"),
    "TIFF": ("PIL.TiffImagePlugin", "TiffImageFile"),
    "BMP": ("PIL.BmpImagePlugin", "BmpImageFile"),
}


class Refusal(Exception):
    """What is wrong with the content itself, so that trying again would not help."""


class _Jpeg(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Pillow would parse all of EXIF here, slowly, and warn of what cameras get wrong."""


def identify(head: bytes) -> str:
    """The name of the format that starts with these bytes."""
    if not head:
        raise Refusal("the file is empty")
    if not (match := _SIGNATURES.match(head)):
        raise Refusal(f"not a picture in a known format (JPEG, {', '.join(_READERS)})")
    return str(match.lastgroup)


def read_header(file: IO[bytes], name: str) -> ImageFile.ImageFile:
    """The picture in a file of this format, not yet decoded and within the limits."""
    reader = _Jpeg if name == "JPEG" else _reader(name)
    file.seek(0)
    try:
        image = reader(file)
    except Image.DecompressionBombError as error:  # WebP and GIF check for themselves
        raise Refusal(f"too large a {name} file: {error}") from error
    except (SyntaxError, ValueError, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the content's
            raise
        raise Refusal(f"the {name} file is cut off, damaged or of a rare kind ({error})") from error
    check_size(*image.size)
    return image


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise Refusal(
            f"{width} × {height} pixels is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} a side"
        )
    if not width * height:
        raise Refusal("the picture has no pixels")


def tidy_png(file: IO[bytes]) -> IO[bytes] | None:
    """The file without its text and damaged optional chunks, or None if it has none.

    Viewers step over these. Pillow gives up at a wrong checksum, or at more than 1 MB of
    compressed text, which editors do write.
    """
    end = file.seek(0, io.SEEK_END)
    file.seek(0)
    kept, dropped = [file.read(8)], False
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        body, checksum = file.read(min(length, end)), file.read(4)
        sound = zlib.crc32(body, zlib.crc32(kind)).to_bytes(4) == checksum
        if kind in (b"tEXt", b"zTXt", b"iTXt") or (kind[:1].islower() and not sound):
            dropped = True
        else:
            kept += head, body, checksum
    return io.BytesIO(b"".join(kept)) if dropped else None


def _reader(name: str) -> type[ImageFile.ImageFile]:
    module, reader = _READERS[name]
    try:
        return getattr(import_module(module), reader)
    except ImportError as error:  # all others come with Pillow
        raise MissingExtraError(f"reading {name}", "heic") from error
