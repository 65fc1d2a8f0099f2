"""Which formats are read, and how far. A file's first bytes decide, never its name."""

import re
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from proxhist_plugin.errors import MissingExtraError

MAX_PIXELS = 250_000_000
MAX_SIDE = 1_000_000
HEAD_SIZE = 512  # bytes enough for `identify`

_EXTRAS = {"heic": "pillow_heif", "jxl": "pillow_jxl", "raw": "rawpy"}  # and their modules
# What this loader can read, such as "3+heic+raw". Raise the number whenever a file that was
# skipped becomes readable or reads differently: `index` then reads the library again.
LOADER_VERSION = "+".join(["3", *(extra for extra, module in _EXTRAS.items() if find_spec(module))])

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WebP": rb"RIFF.{4}WEBP",
    "AVIF": rb".{4}ftyp(?:m[is]f1.{4}(?:.{4}){0,6}?)?avi[fs]",
    "HEIC": rb".{4}ftyp(?:he[iv][cxms]|m[is]f1)",
    "GIF": rb"GIF8[79]a",
    # CR2, IIQ, CR3, CRW, ORF, RW2, RAF, MRW and X3F. Other raw files start as a TIFF does.
    "RAW": rb"II\*\x00.{4}(?:CR\x02|IIII)|.{4}ftypcrx |II.{4}HEAPCCDR|IIR[OS]\x08\x00|MMOR\x00"
    rb"|IIU\x00|FUJIFILMCCD-RAW|\x00MRM|FOVb",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "BMP": rb"BM.{13}\x00\x00\x00",
    "JPEG XL": rb"\xff\x0a|\x00\x00\x00\x0cJXL \r\n\x87\n",
    "JPEG 2000": rb"\xff\x4f\xff\x51|\x00\x00\x00\x0cjP  \r\n\x87\n",
    "PSD": rb"8BPS\x00[\x01\x02]",
    # The last three have little or no signature, so their headers must be plausible as well.
    "Netpbm": rb"P[1-6]\s+(?:#|\d+\s+[#\d])",
    "ICO": rb"\x00\x00\x01\x00[^\x00]\x00...[\x00\xff][\x00\x01]\x00[\x00-\x20]\x00",
    "TGA": rb".(?:\x00[\x02\x03\x0a\x0b]\x00{4}[\x00\x10\x18\x20]"  # without a palette
    rb"|\x01[\x01\x09].{4}[\x0f\x10\x18\x20])"  # with one
    rb".{4}(?:(?!\x00\x00)..){2}[\x08\x10\x18\x20][\x00\x01\x08\x10\x11\x18\x20\x21\x28\x30\x31\x38]",
}
_NAMES = list(_SIGNATURES)
_PICTURE = re.compile(b"|".join(b"(%b)" % start for start in _SIGNATURES.values()), re.DOTALL)
_VIDEO = re.compile(
    rb""".{4}(?:ftyp(?!M4[ABP])|moov\x00|mdat|wide\x00)  # MP4 and QuickTime, but not their audio
    |RIFF.{4}AVI
    |\x1a\x45\xdf\xa3  # Matroska and WebM
    |\x30\x26\xb2\x75\x8e\x66\xcf\x11  # Windows Media
    |FLV\x01
    |\x00\x00\x01[\xb3\xba]  # MPEG
    |(?:G\x40.{186}G.{187}G|.{4}G\x40.{190}G.{191}G)  # transport streams, and camcorders' MTS""",
    re.VERBOSE | re.DOTALL,
)


class Refusal(Exception):
    """What is wrong with the content itself, so that trying again would not help."""


def identify(head: bytes) -> str:
    """The name of the format that starts with these bytes."""
    if not head:
        raise Refusal("the file is empty")
    if match := _PICTURE.match(head):
        return _NAMES[(match.lastindex or 0) - 1]
    raise Refusal("a video, not a picture") if _VIDEO.match(head) else no_picture()


def no_picture() -> Refusal:
    return Refusal("not a picture in a known format")


def cut_off(name: str | None) -> Refusal:
    return Refusal(f"the {name} file is cut off")


def damaged(name: str, cause: object) -> Refusal:
    return Refusal(f"the {name} file is cut off, damaged or of a rare kind ({cause})")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise Refusal(
            f"{width} × {height} pixels is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE:,} a side"
        )
    if not width * height:
        raise Refusal("the picture has no pixels")


def check_memory(size: int) -> None:
    """Raise MemoryError now, for a decoder that would end the process or blame the file."""
    np.empty(size, np.uint8)  # never touched, so it costs nothing


def import_extra(extra: str, name: str) -> Any:
    """The optional module that reads the format of this name."""
    try:
        return import_module(_EXTRAS[extra])
    except ImportError as error:
        raise MissingExtraError(f"reading {name}", extra) from error
