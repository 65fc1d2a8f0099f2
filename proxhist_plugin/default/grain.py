"""Grain: the texture around each block, which the paper names as its own shortcoming.

Planes are `GRID` blocks a side within a margin. A negative value marks a block that is
transparent or outside the picture, and such a neighbor stands in with the block's own value.
"""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import GRID
from proxhist_plugin.dominant_colors import Floats
from proxhist_plugin.support.simd import absolute, if_less, load, muladd, sqrt, store

# What the stencil gives at one scale, with the range that each value is stored over.
STENCIL = (
    ("slope", 0.0, 16.0),  # root of the gradient
    ("bend", 0.0, 24.0),  # root of the Laplacian's size
    ("skew", -16.0, 16.0),  # the same with its sign: brighter or darker than the surround
    ("edge", 0.0, 254.0),  # the gradient itself; beside slope, tells few strong edges from many
    ("cos2", -1.0, 1.0),  # with sin2, the gradient's direction, doubled
    ("sin2", -1.0, 1.0),
    ("cos4", -1.0, 1.0),  # along the picture's axes, or along its diagonals
)
LUMA_SCALES = 4  # neighbors 1/128, 1/64, 1/32 and 1/16 of a side away
CHROMA_SCALES = 2  # 1/64 and 1/32
CHROMA_VALUES = 2  # slope and bend, of red against green and of blue against yellow
LUMA_VALUES = len(STENCIL)
GRAIN_VALUES = LUMA_SCALES * LUMA_VALUES + 2 * CHROMA_SCALES * CHROMA_VALUES

_F = np.float32
_FLOOR = _F(3)  # levels: keeps the roots from magnifying faint noise
_DIRECTION_FLOOR = _F(8)  # levels: weaker gradients have little direction
_MARGIN = 4
_ROW = GRID + 2 * _MARGIN
_PLANE = _ROW * _ROW
_FIRST = _MARGIN * _ROW + _MARGIN
_LANES = 8
# Planes 0 to 3 are the luma of each block's four pixels.
_LUMA, _RED_GREEN, _BLUE_YELLOW, _SPARE = range(4, 8)


@kernel
def luma(word: np.uint32) -> np.float32:
    """Of a little-endian RGBA word; −1 if it is transparent."""
    r, g, b = _channels(word)
    return _F(0.299) * r + _F(0.587) * g + _F(0.114) * b if word >> 24 else _F(-1)


@kernel
def _channels(word: np.uint32) -> tuple[np.float32, np.float32, np.float32]:
    return _F(np.uint8(word)), _F(np.uint8(word >> 8)), _F(np.uint8(word >> 16))


@kernel
def grain(corners: NDArray[np.uint32], blocks: NDArray[np.uint32], out: Floats) -> None:
    """Add to `out[:GRAIN_VALUES]`, from each block's four pixels (4, GRID, GRID) and its mean."""
    planes = _planes(corners, blocks)
    for corner in range(4):
        # A pixel's neighbors are the other corners, of its own block or of the next.
        center, beside, stacked = corner * _PLANE, (corner ^ 1) * _PLANE, (corner ^ 2) * _PLANE
        left, up = beside - 1 + (corner & 1), stacked - _ROW + (corner >> 1) * _ROW
        around = (left, left + 1, up, up + _ROW)
        _stencil(planes, center, around, _SPARE * _PLANE, _F(0.25), out[:LUMA_VALUES])
    done = LUMA_VALUES
    for plane, scales, values in (
        (_LUMA, LUMA_SCALES - 1, LUMA_VALUES),
        (_RED_GREEN, CHROMA_SCALES, CHROMA_VALUES),
        (_BLUE_YELLOW, CHROMA_SCALES, CHROMA_VALUES),
    ):
        source, blurred = plane * _PLANE, _SPARE * _PLANE
        for scale in range(scales):
            step = 1 << scale
            around = (source - step, source + step, source - step * _ROW, source + step * _ROW)
            _stencil(planes, source, around, blurred, _F(1), out[done : done + values])
            source, blurred, done = blurred, source, done + values


@kernel
def _planes(corners: NDArray[np.uint32], blocks: NDArray[np.uint32]) -> Floats:
    planes = np.full(8 * _PLANE, -1, np.float32)
    for y in range(GRID):
        start = _FIRST + y * _ROW
        for plane in range(_LUMA + 1):
            words = blocks[y] if plane == _LUMA else corners[plane, y]
            row = planes[plane * _PLANE + start :]
            for x in range(GRID):
                row[x] = luma(words[x])
        red, blue = planes[_RED_GREEN * _PLANE + start :], planes[_BLUE_YELLOW * _PLANE + start :]
        for x in range(GRID):
            r, g, b = _channels(blocks[y, x])
            red[x] = r - g + _F(255) if blocks[y, x] >> 24 else _F(-1)
            blue[x] = b - _F(0.5) * (r + g) + _F(255) if blocks[y, x] >> 24 else _F(-1)
    return planes


@kernel
def _stencil(
    planes: Floats,
    center: int,
    around: tuple[int, int, int, int],
    blurred: int,
    gain: np.float32,
    out: Floats,
) -> None:
    """Add `gain` times the first `len(out)` of `STENCIL`, and write the plane blurred."""
    for y in range(GRID):
        for x in range(0, GRID, _LANES):
            at, to = _FIRST + y * _ROW + x, y * GRID + x
            own = load(planes, center + at, _LANES)
            left = _neighbor(planes, around[0] + at, own)
            right = _neighbor(planes, around[1] + at, own)
            up = _neighbor(planes, around[2] + at, own)
            down = _neighbor(planes, around[3] + at, own)
            dx, dy, laplacian = right - left, down - up, own * _F(4) - (left + right + (up + down))
            store(planes, blurred + at, own - laplacian * _F(1 / 6))
            power = muladd(dx, dx, dy * dy)
            edge, bend = sqrt(power + _FLOOR * _FLOOR), sqrt(absolute(laplacian) + _FLOOR)
            _add(out, 0, to, sqrt(edge), gain)
            _add(out, 1, to, bend, gain)
            if len(out) > CHROMA_VALUES:
                scale = _F(1) / (power + _DIRECTION_FLOOR * _DIRECTION_FLOOR)
                cos2, sin2 = (dx * dx - dy * dy) * scale, (dx + dx) * dy * scale
                _add(out, 2, to, laplacian / bend, gain)
                _add(out, 3, to, edge, gain)
                _add(out, 4, to, cos2, gain)
                _add(out, 5, to, sin2, gain)
                _add(out, 6, to, cos2 * cos2 - sin2 * sin2, gain)


@kernel
def _neighbor(planes: Floats, at: int, own: Floats) -> Floats:
    value = load(planes, at, _LANES)
    return if_less(own, _F(-0.5), own, if_less(value, _F(-0.5), own, value))


@kernel
def _add(out: Floats, value: int, at: int, lanes: Floats, gain: np.float32) -> None:
    at += value * GRID * GRID
    store(out, at, muladd(lanes, gain, load(out, at, _LANES)))
