"""The few EXIF tags that proxhist uses. Location, people and serial numbers are never read.

Pillow's reader takes as long as decoding a small JPEG, and warns of what cameras get wrong.
"""

import re
import struct
from dataclasses import dataclass
from datetime import datetime

_MAKE, _MODEL, _ORIENTATION, _EXIF_DIRECTORY = 0x010F, 0x0110, 0x0112, 0x8769
_DATE_ORIGINAL, _DATE_DIGITIZED = 0x9003, 0x9004
_WANTED = frozenset((_MAKE, _MODEL, _ORIENTATION, _EXIF_DIRECTORY, _DATE_ORIGINAL, _DATE_DIGITIZED))
_ASCII, _SHORT, _LONG, _POINTER = 2, 3, 4, 13  # EXIF's numbers for types
_LONGEST_TEXT = 100

_DATE = re.compile(r"(\d{4})[:/-](\d\d)[:/-](\d\d)[ T](\d\d):(\d\d):(\d\d)")
_COMPANY = re.compile(
    r"[ ,]+(camera|co|company|computer|corp|corporation|electronics|imaging|inc|ltd|optical)\b.*",
    re.IGNORECASE,
)

Tags = dict[int, int | str]


@dataclass(frozen=True, slots=True)
class Exif:
    orientation: int = 1
    taken: str | None = None  # ISO date and time, by the camera's clock
    camera: str | None = None


NO_EXIF = Exif()


def read_exif(data: object) -> Exif:
    """What can be read of an EXIF block. Damage costs only the tags that it touches."""
    if not isinstance(data, bytes):
        return NO_EXIF
    data = data.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")
    order = "<" if data.startswith(b"II") else ">"
    tags = _directory(data, order, int.from_bytes(data[4:8], "little" if order == "<" else "big"))
    tags |= _directory(data, order, tags.get(_EXIF_DIRECTORY)) | tags
    orientation = tags.get(_ORIENTATION)
    return Exif(
        orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1,
        _iso_date(tags.get(_DATE_ORIGINAL)) or _iso_date(tags.get(_DATE_DIGITIZED)),
        _camera(_name(tags.get(_MAKE)), _name(tags.get(_MODEL))),
    )


def _directory(data: bytes, order: str, start: int | str | None) -> Tags:
    """The wanted tags of the directory at `start`. Each entry is a tag, type, count and value."""
    if not isinstance(start, int) or not 8 <= start <= len(data) - 2:
        return {}
    (count,) = struct.unpack_from(order + "H", data, start)
    count = min(count, (len(data) - start - 2) // 12)
    entries = data[start + 2 : start + 2 + 12 * count]
    tags: Tags = {}
    for tag, kind, length, field in struct.iter_unpack(order + "HHI4s", entries):
        if tag not in _WANTED:
            continue
        (number,) = struct.unpack_from(order + ("H" if kind == _SHORT else "I"), field)
        if kind in (_SHORT, _LONG, _POINTER):
            tags[tag] = number
        elif kind == _ASCII:
            end = number + min(length, _LONGEST_TEXT)
            text = field[:length] if length <= 4 else data[number:end] if end <= len(data) else b""
            tags[tag] = text.partition(b"\0")[0].decode(errors="replace")
    return tags


def _iso_date(text: int | str | None) -> str | None:
    """None also for the zeros or blanks of a camera whose clock was never set."""
    if not (isinstance(text, str) and (match := _DATE.match(text))):
        return None
    year, month, day, hour, minute, second = map(int, match.groups())
    try:
        return datetime(year, month, day, hour, minute, second).isoformat()
    except ValueError:
        return None


def _name(text: int | str | None) -> str:
    name = " ".join(text.split()) if isinstance(text, str) else ""
    return name if name.isprintable() and "\N{REPLACEMENT CHARACTER}" not in name else ""


def _camera(make: str, model: str) -> str | None:
    """The make "NIKON CORPORATION" and the model "NIKON D70" give "NIKON D70"."""
    brand = _COMPANY.sub("", make)
    if model.casefold().startswith(tuple(brand.casefold().split())):
        return model
    return f"{brand} {model}".strip() or None
