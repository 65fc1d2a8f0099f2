"""The formats that need little more than a call to Pillow."""

import io
import struct
from typing import IO, Any

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.IcoImagePlugin import IcoFile
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TgaImagePlugin import TgaImageFile

from proxhist_plugin.loading.formats import (
    Refusal,
    check_memory,
    check_size,
    cut_off,
    damaged,
    no_picture,
)
from proxhist_plugin.loading.pillow_images import decode_in_place, read_header, to_raster
from proxhist_plugin.loading.raster import LOSSY, Need, Raster
from proxhist_plugin.loading.readers.iso_media import find_atom
from proxhist_plugin.loading.samples import from_samples

# What Pillow raises when a file only happens to start like one with a weak signature.
_NO_PICTURE = (Refusal, SyntaxError, ValueError, OSError, IndexError, struct.error)

_TGA_HEADER = struct.Struct("<BxBxxHB4xHHBB")
_TGA_FOOTER = b"TRUEVISION-XFILE.\0"
_TGA_RUN = 128  # the most pixels that one count stands for
_JP2_HEAD = 1 << 22  # bytes in which a JPEG 2000 file's profile is looked for
_JP2_BYTES_A_PIXEL = 28  # about the most that its decoder needs


def read_bmp(file: IO[bytes], need: Need) -> Raster:
    return decode_in_place(read_header(file, BmpImageFile, "BMP"))


def read_jpeg_2000(file: IO[bytes], need: Need) -> Raster:
    size = read_header(file, Jpeg2KImageFile, "JPEG 2000").size
    scale = need.scale(size)
    # Pillow rounds the reduced size to the nearest, and fails unless that equals rounding up.
    while any(0 < length % scale < scale // 2 for length in size):
        scale //= 2
    raster = _reduced_jpeg_2000(file, scale)
    file.seek(0)
    color = find_atom(file.read(_JP2_HEAD), b"jp2h", b"colr")  # a method, two bytes, and the rest
    raster.profile = bytes(color[3:]) if color and color[0] in (2, 3) else None
    raster.loss = LOSSY
    return raster


def _reduced_jpeg_2000(file: IO[bytes], scale: int) -> Raster:
    image = read_header(file, Jpeg2KImageFile, "JPEG 2000")
    size, image.reduce = image.size, scale.bit_length() - 1
    check_memory(image.width * image.height // scale**2 * _JP2_BYTES_A_PIXEL)
    try:
        raster = to_raster(image)
    except OSError as error:
        if scale == 1:
            raise damaged("JPEG 2000", error) from error
        return _reduced_jpeg_2000(file, 1)  # the file may hold fewer resolutions
    raster.size, raster.scale = size, scale
    return raster


def read_netpbm(file: IO[bytes], need: Need) -> Raster:
    file.seek(0)
    try:
        image = PpmImageFile(file)
    except _NO_PICTURE as error:
        raise no_picture() from error
    tile = image.tile[0]
    if tile.codec_name == "ppm_plain":  # digits, with which any text may go on
        try:
            check_size(*image.size)
            return to_raster(image)
        except _NO_PICTURE as error:
            raise no_picture() from error
    check_size(*image.size)
    return _scaled_netpbm(file, image) if tile.codec_name == "ppm" else decode_in_place(image)


def _scaled_netpbm(file: IO[bytes], image: Any) -> Raster:
    """White is not 255. Pillow would scale one sample at a time, and take minutes for a photo."""
    (tile,) = image.tile
    white, shape = tile.args[-1], (image.height, image.width, len(image.getbands()))
    samples = np.empty(shape, ">u2" if white > 255 else "u1")
    file.seek(tile.offset)
    if file.readinto(samples.data) < samples.nbytes:  # type: ignore[attr-defined]
        raise cut_off("Netpbm")
    if white == 65535:
        return from_samples(samples)
    levels = np.rint(np.arange(65536).clip(max=white) * (255 / white)).astype(np.uint8)
    raster = from_samples(levels[samples])
    raster.depth = 8 * samples.itemsize
    return raster


def read_ico(file: IO[bytes], need: Need) -> Raster:
    """The largest of its sizes, in the most colors."""
    file.seek(0)
    try:
        icons = IcoFile(file)
        ranks = [(entry.square, entry.bpp) for entry in icons.entry]
        image = icons.frame(ranks.index(max(ranks)))
    except _NO_PICTURE as error:
        raise no_picture() from error
    check_size(*image.size)
    return to_raster(image)


def read_tga(file: IO[bytes], need: Need) -> Raster:
    file.seek(0)
    header = file.read(_TGA_HEADER.size)
    if not _fits_tga_header(file, header):
        raise no_picture()
    image = read_header(file, TgaImageFile, "TGA")
    try:
        raster = to_raster(image)
    except _NO_PICTURE as error:
        raise no_picture() from error
    if raster.transparent and not raster.pixels[..., 3].any():  # some programs leave alpha empty
        raster.transparent = False
    return raster


def _fits_tga_header(file: IO[bytes], header: bytes) -> bool:
    """Whether the file is as long as its header implies. A TGA has no other signature."""
    id_size, kind, colors, color_bits, width, height, bits, _ = _TGA_HEADER.unpack(header)
    size = file.seek(0, io.SEEK_END)
    file.seek(size - len(_TGA_FOOTER))
    if file.read() == _TGA_FOOTER:
        return True
    body = size - len(header) - id_size - colors * -(-color_bits // 8)
    pixels, pixel_size = width * height, bits // 8
    if kind < 8:  # not packed
        return body == pixels * pixel_size
    return pixels / _TGA_RUN <= body / (pixel_size + 1) <= pixels
