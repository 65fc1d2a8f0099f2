"""Picture files that are written here, byte by byte or through tifffile."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile

from proxhist_plugin.loading import load

ORANGE, BLUE = (230, 120, 20), (20, 60, 200)


def color(source):
    """The one color of the visible pixels."""
    picture = load(source, 8)
    assert picture.flags.c_contiguous and picture.flags.writeable
    assert not picture[picture[..., 3] != 255].any()
    return pytest.approx(picture[picture[..., 3] == 255][:, :3].mean(axis=0).tolist(), abs=3)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def png(size, bits, color_type, row, *chunks):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, bits, color_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0" + row))
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(chunks) + pixels + chunk(b"IEND", b"")


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


def linear(levels):
    """The light of sRGB levels."""
    v = np.asarray(levels) / 255
    return np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4)


def psd(pixels, *, mode=3, bits=8, layers=0, packed=False, resources=b""):
    """The merged picture, after a count of layers that stands for the layers themselves."""
    height, width, channels = pixels.shape
    header = b"8BPS" + struct.pack(
        ">H6xHIIHH4xI", 1, channels, height, width, bits, mode, len(resources)
    )
    rows = [row.tobytes() for plane in np.moveaxis(pixels, 2, 0) for row in plane]
    if packed:  # a table of lengths, and each row as one literal run
        rows = [(len(rows[0]) + 1).to_bytes(2) * len(rows)] + [
            bytes([len(row) - 1]) + row for row in rows
        ]
    return header + resources + struct.pack(">IIhH", 6, 2, layers, packed) + b"".join(rows)


def dng(pixels, preview=None, orientation=1):
    """From a sensor with sRGB's primaries and a Bayer filter. Its first page is the preview."""
    light = np.rint(linear(pixels) * 65535).astype(np.uint16)
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    from_xyz = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
    tags = [
        (271, "s", 0, "Acme"),
        (272, "s", 0, "Box 1"),
        (274, "H", 1, orientation),
        (36867, "s", 0, "2020:06:07 08:09:10"),
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion
        (50721, "2i", 9, [part for value in from_xyz for part in (value, 10000)]),  # ColorMatrix1
        (50728, "2I", 3, [1] * 6),  # AsShotNeutral
        (50778, "H", 1, 21),  # the matrix is for D65
    ]
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        preview = np.zeros((8, 8, 3), np.uint8) if preview is None else preview
        writer.write(preview, photometric="rgb", subfiletype=1, subifds=1, extratags=tags)
        writer.write(mosaic, photometric="cfa", extratags=pattern)
    return file.getvalue()
