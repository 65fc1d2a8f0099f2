"""EXIF orientation, 1 to 8: how the stored pixels must be turned to stand upright."""

from proxhist_plugin.loading.shrink import Box, Pixels

_COLUMNS_REVERSED = (2, 3, 7, 8)  # of the stored pixels, before they are transposed
_ROWS_REVERSED = (3, 4, 6, 7)
_TRANSPOSED = (5, 6, 7, 8)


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
