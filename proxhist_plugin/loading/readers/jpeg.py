"""JPEG. One call into Pillow decodes a whole file, free of the GIL.

The header is read here: Pillow's reader is Python too, and holds the GIL for longer.
"""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import IO

import numpy as np

from proxhist_plugin.loading.exif import read_exif
from proxhist_plugin.loading.formats import Refusal, check_size, cut_off, damaged
from proxhist_plugin.loading.pillow_images import blank
from proxhist_plugin.loading.raster import ColorSpace, Need, Raster
from proxhist_plugin.loading.shrink import Pixels

# A segment starts with 0xFF, a marker and its length. Coded data holds no such bytes.
_MARKERS = {*range(0xC0, 0xD0), *range(0xDA, 0xFF)}
_MARKER = re.compile(b"\xff[%b]" % bytes(_MARKERS))
_SCAN, _TABLES, _EXIF, _PROFILE = 0xDA, 0xDB, 0xE1, 0xE2
_FRAMES = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}
_WANTED = {_SCAN, _TABLES, _EXIF, _PROFILE, *_FRAMES}
_PROGRESSIVE, _LOSSLESS = 2, 3  # the low two bits of a frame's marker
_END = b"\xff\xd9"

_COLOR_SPACES: dict[int, ColorSpace] = {1: "L", 3: "RGB", 4: "CMYK"}
_LAYOUTS = {"L": "L", "RGB": "RGBX", "CMYK": "CMYK;I"}  # Adobe's programs write the inks inverted
_MOST_MISSING = 0.02  # of the area, in a file that lacks its last bytes
_BLOCK_ROWS = 16  # the most that are coded together

_Decode = Callable[..., tuple[Pixels, bool]]


@dataclass(slots=True)
class _Header:
    frame: bytes = b""
    coding: int = 0
    loss: float = 0.0
    exif: bytes = b""
    profile_parts: list[bytes] = field(default_factory=list)


def read(file: IO[bytes], need: Need) -> Raster:
    file.seek(0)
    return from_bytes(file.read(), need)


def from_bytes(data: bytes, need: Need) -> Raster:
    header = _read_header(data)
    bits, height, width, channels = struct.unpack_from(">BHHB", header.frame)
    if bits != 8 or channels not in _COLOR_SPACES:
        raise damaged("JPEG", f"{channels} channels of {bits} bits")
    check_size(width, height)
    color_space = _COLOR_SPACES[channels]
    scale = 1 if header.coding == _LOSSLESS else need.scale((width, height))
    pixels, is_whole = _decode(data, color_space, (width, height), scale)
    if not is_whole:  # as viewers do, pretend that the file ends here
        decode = partial(_decode, color_space=color_space, size=(width, height))
        pixels, is_whole = decode(data + _END, scale=scale)
        if not is_whole:
            raise cut_off("JPEG")
        if header.coding == _PROGRESSIVE:
            missing = _missing_of_last_scan(data, channels, partial(decode, scale=1))
        else:
            missing = _missing_of_only_scan(data, pixels, partial(decode, scale=scale))
        if missing > _MOST_MISSING:
            raise cut_off("JPEG")
        header.loss += 0.01  # so that, of two copies, the whole one is the better
    parts = header.profile_parts
    return Raster(
        pixels,
        color_space,
        (width, height),
        False,
        scale,
        read_exif(header.exif or None),
        b"".join(part[2:] for part in sorted(parts)) if parts else None,
        loss=header.loss,
    )


def _read_header(data: bytes) -> _Header:
    header = _Header()
    for marker, start, end in _segments(data):
        if marker == _SCAN:
            if len(header.frame) < 6:
                raise damaged("JPEG", "it states no size")
            return header
        if marker in _FRAMES:
            header.frame, header.coding = data[start:end], marker & 3
        elif marker == _TABLES:
            header.loss = header.loss or _mean_step(data[start:end])
        elif marker == _EXIF and data.startswith(b"Exif\0\0", start):
            header.exif += data[start + 6 : end]
        elif marker == _PROFILE and data.startswith(b"ICC_PROFILE\0", start):
            header.profile_parts.append(data[start + 12 : end])  # each starts with its number
    raise cut_off("JPEG")


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker of each whole segment that matters, and where its content starts and ends."""
    at, last = 2, len(data) - 4
    while at <= last:
        marker = data[at + 1]
        if data[at] != 0xFF or marker not in _MARKERS:  # padding, junk or coded data
            if not (match := _MARKER.search(data, at)):
                return
            at = match.start()
            continue
        start, at = at + 4, at + 2 + (data[at + 2] << 8 | data[at + 3])
        if marker in _WANTED and start <= at <= last + 4:
            yield marker, start, at


@lru_cache(maxsize=64)
def _mean_step(tables: bytes) -> float:
    """Of the first quantization table, which is that of brightness. It has 8 or 16 bits."""
    kind = np.dtype(">u2" if tables[:1] >= b"\x10" else "u1")
    is_whole = len(tables) > 64 * kind.itemsize
    return float(np.frombuffer(tables, kind, 64, 1).mean()) if is_whole else 0.0


def _decode(
    data: bytes, color_space: ColorSpace, size: tuple[int, int], scale: int, zeroed: bool = False
) -> tuple[Pixels, bool]:
    """The pixels, and whether the data sufficed. If not, the last rows are left as they were."""
    reduced = -(-size[0] // scale), -(-size[1] // scale)
    pixels, image = blank(color_space, reduced, np.zeros if zeroed else np.empty)
    try:
        image.frombytes(data, "jpeg", _LAYOUTS[color_space], "", scale, 0)
    except ValueError as error:
        if "not enough" not in str(error):
            raise Refusal("the JPEG file is damaged, and cannot be decoded") from error
        return pixels, False
    return pixels, True


def _missing_of_only_scan(data: bytes, pixels: Pixels, decode: _Decode) -> float:
    """The share of `pixels` that the decoder filled with mid-gray, after an early end marker."""
    # Without the marker it stops instead, which tells that gray from the picture's own. The zeros
    # let it finish a picture that lacks only the marker, since it reads a little ahead.
    reached, _ = decode(data + bytes(16), zeroed=True)
    lost_rows = pixels[(pixels != reached).any(axis=(1, 2)), :, :3]
    filled_in = np.count_nonzero(((lost_rows == 127) | (lost_rows == 128)).all(axis=2))
    return float(filled_in / pixels[..., 0].size)


def _missing_of_last_scan(data: bytes, channels: int, decode: _Decode) -> float:
    """The share of rows that a progressive file's last scan does not reach."""
    finished = 0  # of each channel's 64 coefficients, those that a scan gives down to the last bit
    for marker, start, end in _segments(data):
        if marker == _SCAN:
            first, last, bits = data[end - 3 : end]
            finished += 0 if bits & 15 else data[start] * (last - first + 1)
    if finished < 64 * channels:
        return 1.0
    # Whatever follows the data changes the picture from the row in which it ends.
    (plain, _), (other, _) = decode(data + _END), decode(data + bytes(range(255)) + _END)
    changed = np.flatnonzero((plain != other).any(axis=(1, 2)))
    return float(1 - (changed[0] + _BLOCK_ROWS) / len(plain)) if len(changed) else 0.0
