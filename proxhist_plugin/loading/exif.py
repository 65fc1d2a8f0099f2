"""The few EXIF tags that proxhist uses. Location, people and serial numbers are never read."""

import io
import re
from datetime import datetime
from functools import lru_cache
from typing import IO, NamedTuple

from proxhist_plugin.loading.tiff_tags import TagReader, Tags, number, text

_MAKE, _MODEL, _ORIENTATION = 0x010F, 0x0110, 0x0112
_DATE_ORIGINAL, _DATE_DIGITIZED = 0x9003, 0x9004
_COLOR_SPACE, _INTEROP_INDEX = 0xA001, 0x0001
_EXIF_DIRECTORY, _INTEROP_DIRECTORY = 0x8769, 0xA005
_WANTED = {_MAKE, _MODEL, _ORIENTATION, _DATE_ORIGINAL, _DATE_DIGITIZED, _COLOR_SPACE}
_WANTED |= {_INTEROP_INDEX, _EXIF_DIRECTORY, _INTEROP_DIRECTORY}
_SRGB, _ADOBE_RGB = 1, 2  # values of ColorSpace; the second is no standard, but cameras write it

_DATE = re.compile(r"(\d{4})[:/-](\d\d)[:/-](\d\d)[ T](\d\d:\d\d:\d\d)")
_COMPANY = re.compile(
    r"[ ,]+(camera|co|company|computer|corp|corporation|electronics|imaging|inc|ltd|optical)\b.*",
    re.IGNORECASE,
)


class Exif(NamedTuple):
    orientation: int = 1
    taken: str | None = None  # ISO date and time, by the camera's clock
    camera: str | None = None
    adobe_rgb: bool = False


NO_EXIF = Exif()


def read_exif(block: object) -> Exif:
    """What can be read of an EXIF block, if `block` is one."""
    if not isinstance(block, bytes):
        return NO_EXIF
    return exif_of_tiff(io.BytesIO(block.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")))


def exif_of_tiff(file: IO[bytes]) -> Exif:
    """The same for a whole file that is laid out as a TIFF."""
    reader = TagReader(file, _WANTED)
    main = reader.directory(reader.first)
    tags = reader.directory(number(main, _EXIF_DIRECTORY)) | main
    orientation = number(tags, _ORIENTATION)
    return Exif(
        orientation if 1 <= orientation <= 8 else 1,
        _iso_date(text(tags, _DATE_ORIGINAL)) or _iso_date(text(tags, _DATE_DIGITIZED)),
        _camera(text(tags, _MAKE), text(tags, _MODEL)),
        _is_adobe_rgb(reader, tags),
    )


def _is_adobe_rgb(reader: TagReader, tags: Tags) -> bool:
    """DCF, the cameras' standard, marks it as an uncalibrated color space with the index R03."""
    color_space = number(tags, _COLOR_SPACE)
    if color_space in (_SRGB, _ADOBE_RGB):
        return color_space == _ADOBE_RGB
    return text(reader.directory(number(tags, _INTEROP_DIRECTORY)), _INTEROP_INDEX) == "R03"


def _iso_date(written: str) -> str | None:
    """None also for the zeros or blanks of a camera whose clock was never set."""
    if not (match := _DATE.match(written)):
        return None
    iso = f"{match[1]}-{match[2]}-{match[3]}T{match[4]}"
    try:
        datetime.fromisoformat(iso)
    except ValueError:
        return None
    return iso


@lru_cache(maxsize=256)
def _camera(make: str, model: str) -> str | None:
    """The make "NIKON CORPORATION" and the model "NIKON D70" give "NIKON D70"."""
    brand, model = _COMPANY.sub("", _legible(make)), _legible(model)
    if model.casefold().startswith(tuple(brand.casefold().split())):
        return model
    return f"{brand} {model}".strip() or None


def _legible(name: str) -> str:
    name = " ".join(name.split())
    return name if name.isprintable() and "\N{REPLACEMENT CHARACTER}" not in name else ""
