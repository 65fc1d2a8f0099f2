"""JPEG XL, through pillow-jxl-plugin."""

from typing import IO

import numpy as np

from proxhist_plugin.loading.exif import read_exif
from proxhist_plugin.loading.formats import check_memory, check_size, cut_off, damaged, import_extra
from proxhist_plugin.loading.raster import LOSSY, Need, Raster
from proxhist_plugin.loading.readers import jpeg
from proxhist_plugin.loading.readers.iso_media import find_atom
from proxhist_plugin.loading.samples import from_samples, split_alpha

_SIGNATURE = b"\xff\x0a"  # of the coded picture, which a container may hold
_ASPECTS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_LENGTH_BITS = (9, 13, 18, 30)
_BYTES_A_PIXEL = 32  # about the most that the decoder needs


def read(file: IO[bytes], need: Need) -> Raster:
    library = import_extra("jxl", "JPEG XL")
    file.seek(0)
    data = file.read()
    width, height = _stated_size(data)  # the library tells it only after decoding
    check_size(width, height)
    check_memory(width * height * _BYTES_A_PIXEL)
    try:
        holds_jpeg, info, decoded, profile, _ = library.Decoder(num_threads=0)(data)
    except RuntimeError as error:
        raise damaged("JPEG XL", error) from error
    if holds_jpeg:  # a JPEG file that was packed without loss
        return jpeg.from_bytes(bytes(decoded), need)
    shape = (info.height, info.width, info.num_channels + info.has_alpha_channel)
    sample_type = {1: np.uint8, 2: np.uint16, 4: np.float32}[len(decoded) // int(np.prod(shape))]
    raster = from_samples(*split_alpha(np.frombuffer(decoded, sample_type).reshape(shape)))
    block = bytes(find_atom(data, b"Exif"))
    if not block.startswith((b"II", b"MM")):  # an offset comes first, which some writers leave out
        block = block[4 + int.from_bytes(block[:4]) :]
    raster.exif = read_exif(block)._replace(orientation=1)  # the decoder has turned it
    raster.profile, raster.loss = bytes(profile) or None, LOSSY
    return raster


def _stated_size(data: bytes) -> tuple[int, int]:
    """By the SizeHeader of ISO/IEC 18181-1, whose fields are packed from the lowest bit."""
    coded = data if data.startswith(_SIGNATURE) else None
    coded = coded or bytes((find_atom(data, b"jxlc") or find_atom(data, b"jxlp")[4:])[:16])
    if not coded.startswith(_SIGNATURE):
        raise cut_off("JPEG XL")
    bits = int.from_bytes(coded[2:16], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def length() -> int:
        return 8 * (take(5) + 1) if is_small else take(_LENGTH_BITS[take(2)]) + 1

    is_small = take(1)
    height, aspect = length(), take(3)
    if not aspect:
        return length(), height
    across, down = _ASPECTS[aspect - 1]
    return height * across // down, height
