"""PNG, still or animated."""

import io
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from proxhist_plugin.loading.colorimetry import from_codes
from proxhist_plugin.loading.formats import Refusal
from proxhist_plugin.loading.pillow_images import decode_in_place, read_header, with_low_range
from proxhist_plugin.loading.raster import Need, Raster
from proxhist_plugin.loading.readers.animation import all_frames, typical_frame

_SIGNATURE_SIZE = 8
_DEEP_COLOR = ("RGB;16B", "RGBA;16B")
# Pillow scales a PNG's pixels to 8 bits, but not the one color that it names as transparent.
_KEY_SCALES = {"L;2": 85, "L;4": 17, "RGB;16B": 1 / 256}


def read(file: IO[bytes], need: Need) -> Raster:
    try:
        return _read(file)
    except (Refusal, SyntaxError, ValueError):
        if tidied := _tidied(file):
            return _read(tidied)
        raise


def frames(file: IO[bytes]) -> Iterator[Raster]:
    file = _tidied(file) or file
    codes, image = _color_codes(file), _open(file)
    if not image.is_animated:
        yield _read(file)
        return
    for raster in all_frames(image, _first_frame(image)):
        yield _with_codes(raster, codes)


def _read(file: IO[bytes]) -> Raster:
    codes, unread = _color_codes(file), partial(_open, file)
    image = unread()
    if image.is_animated:
        raster = typical_frame(image, unread, _first_frame(image))
    elif image.tile and image.tile[0].args in _DEEP_COLOR:
        raster = with_low_range(decode_in_place(image), unread)
    else:
        raster = decode_in_place(image)
    return _with_codes(raster, codes)


def _open(file: IO[bytes]) -> Any:
    image = read_header(file, PngImageFile, "PNG")
    key = image.info.get("transparency")
    if key is not None and image.tile and (factor := _KEY_SCALES.get(image.tile[0].args)):
        levels = [int(level * factor) for level in np.atleast_1d(key)]
        image.info["transparency"] = tuple(levels) if image.mode == "RGB" else levels[0] & 255
    return image


def _first_frame(image: Any) -> int:
    return 1 if image.default_image else 0  # that one is a still for viewers that cannot animate


def _color_codes(file: IO[bytes]) -> bytes:
    """The `cICP` chunk, which Pillow steps over: primaries, transfer, matrix and full range."""
    for kind, length in _chunks(file):
        if kind == b"cICP" and length == 4:
            return file.read(length)
        if kind == b"IDAT":
            break
    return b""


def _with_codes(raster: Raster, codes: bytes) -> Raster:
    if len(codes) == 4:  # they outrank a profile
        raster.profile, raster.colorimetry = None, from_codes(codes[0], codes[1], codes[3] != 0)
    return raster


def _tidied(file: IO[bytes]) -> IO[bytes] | None:
    """The file without its text and damaged optional chunks, or None if it has none.

    Viewers step over these. Pillow gives up at a wrong checksum, or at more than 1 MB of
    compressed text, which editors do write.
    """
    end = file.seek(0, io.SEEK_END)
    file.seek(0)
    kept, dropped = [file.read(_SIGNATURE_SIZE)], False
    for kind, length in _chunks(file):
        body, checksum = file.read(min(length, end)), file.read(4)
        sound = zlib.crc32(body, zlib.crc32(kind)).to_bytes(4) == checksum
        if kind in (b"tEXt", b"zTXt", b"iTXt") or (kind[:1].islower() and not sound):
            dropped = True
        else:
            kept += length.to_bytes(4), kind, body, checksum
    return io.BytesIO(b"".join(kept)) if dropped else None


def _chunks(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each chunk's kind and length, with the file standing at its content."""
    start = file.seek(_SIGNATURE_SIZE)
    while len(head := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        yield kind, length
        start = file.seek(start + length + 12)
