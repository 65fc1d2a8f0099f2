"""EXIF orientation, 1 to 8: how the stored pixels must be turned to stand upright."""

import struct

from proxhist_plugin.loading.shrink import Box, Pixels

_TAG = 0x0112
_INTEGERS = {3: "H", 4: "I"}  # by EXIF's number for the type
_COLUMNS_REVERSED = (2, 3, 7, 8)  # of the stored pixels, before they are transposed
_ROWS_REVERSED = (3, 4, 6, 7)
_TRANSPOSED = (5, 6, 7, 8)


def read_orientation(exif: bytes | None) -> int:
    """1 unless the first directory says otherwise. Damage elsewhere in EXIF does not matter."""
    if not exif:
        return 1
    data = exif.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")
    order = "<" if data.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(order + "I", data, 4)
        (count,) = struct.unpack_from(order + "H", data, start)
        for entry in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind = struct.unpack_from(order + "HH", data, entry)
            if tag == _TAG and kind in _INTEGERS:
                (value,) = struct.unpack_from(order + _INTEGERS[kind], data, entry + 8)
                return value if 1 <= value <= 8 else 1
    except struct.error:
        pass
    return 1


def turned(pixels: Pixels, orientation: int) -> Pixels:
    """A view that stands upright."""
    if orientation in _COLUMNS_REVERSED:
        pixels = pixels[:, ::-1]
    if orientation in _ROWS_REVERSED:
        pixels = pixels[::-1]
    return pixels.swapaxes(0, 1) if orientation in _TRANSPOSED else pixels


def turned_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation in _TRANSPOSED else size


def stored_box(box: Box, stored_size: tuple[int, int], orientation: int) -> Box:
    """Where a box of the upright picture lies among the stored pixels."""
    (left, top, right, bottom), (width, height) = box, stored_size
    if orientation in _TRANSPOSED:
        left, top, right, bottom = top, left, bottom, right
    if orientation in _COLUMNS_REVERSED:
        left, right = width - right, width - left
    if orientation in _ROWS_REVERSED:
        top, bottom = height - bottom, height - top
    return left, top, right, bottom
