"""Find a plain backdrop: a flood fill from a uniform border.

A set of blocks is 64 words, one for each row, with a bit for each block. Every step treats the four
directions alike, so a mirrored or turned picture gives the mirrored or turned result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import GRID
from proxhist_plugin.support.simd import load, maximum, minimum, store

Bits = NDArray[np.uint64]
Bytes = NDArray[np.uint8]

# Colors are compared by their largest difference in a channel, 0 to 255.
_UNIFORM = 0.625  # share of the border that must agree: more than a sky or half a flag gives
_INSET, _UNIFORM_INSIDE = 2, 0.25  # and of a ring further in, or the border is only a thin frame
_MOST_DEVIATION = 16  # of those from the border's median color; studio lighting stays within it
_TOLERANCE = 5  # of the fill on a perfectly flat border, for JPEG noise
_STEEP = 6  # between neighbors: the fill stops at the faint outline of a white shirt
_FRINGE = 24  # further tolerance for the blurred rim of the subject
_LEAST_SUBJECT = 4  # blocks

_ROW = 4 * GRID
_ONE = np.uint64(1)
_ENDS = np.uint64(1 | 1 << GRID - 1)


@kernel
def _rank(counts: NDArray[np.uint8], rank: int) -> int:
    """The value with that rank, from 1, in a histogram."""
    for value in range(256):
        rank -= counts[value]
        if rank <= 0:
            return value
    return 255


@kernel
def _ring(blocks: Bytes, inset: np.int64) -> Bytes:
    """The blocks that lie `inset` blocks from the edge."""
    last = GRID - 1 - inset
    ring = np.empty((4 * (last - inset), 4), np.uint8)
    for i in range(last - inset):
        store(ring, 16 * i, load(blocks, inset * _ROW + 4 * (inset + i), 4))
        store(ring, 16 * i + 4, load(blocks, (inset + i) * _ROW + 4 * last, 4))
        store(ring, 16 * i + 8, load(blocks, last * _ROW + 4 * (last - i), 4))
        store(ring, 16 * i + 12, load(blocks, (last - i) * _ROW + 4 * inset, 4))
    return ring


@kernel
def _median_row(ring: Bytes) -> Bytes:
    """A row of visible blocks in the ring's median color."""
    counts, row = np.zeros((3, 256), np.uint8), np.empty(_ROW, np.uint8)
    for i in range(len(ring)):
        for channel in range(3):
            counts[channel, ring[i, channel]] += 1
    for channel in range(4):
        row[channel] = _rank(counts[channel], len(ring) // 2) if channel < 3 else 255
    for i in range(4, _ROW, 4):
        store(row, i, load(row, 0, 4))
    return row


@kernel
def _deviation(ring: Bytes, color: Bytes, share: float) -> int:
    """The distance from `color` within which that share of the ring lies."""
    counts = np.zeros(256, np.uint8)
    for i in range(len(ring)):
        gap: Any = 0
        for channel in range(4):
            gap = max(gap, abs(np.int64(ring[i, channel]) - np.int64(color[channel])))
        counts[gap] += 1
    return _rank(counts, int(share * len(ring)))


@kernel
def _within(a: Bytes, start: np.int64, b: Bytes, stride: np.int64, limit: Any) -> Bits:
    """Where a block of `a`, read from `start`, is within `limit` of the block of `b`."""
    bits, excess = np.empty(GRID, np.uint64), np.empty(_ROW, np.uint8)
    words = excess.view(np.uint32)
    for y in range(GRID):
        for x in range(0, _ROW, 32):
            p, q = load(a, start + y * _ROW + x, 32), load(b, y * stride + x, 32)
            store(excess, x, maximum(maximum(p, q) - minimum(p, q), limit) - limit)
        row = np.uint64(0)
        for x in range(GRID):
            row |= np.uint64(words[x] == 0) << np.uint64(x)
        bits[y] = row
    return bits


@kernel
def _smooth(blocks: Bytes) -> Bits:
    """The blocks with no steep step to any of their four neighbors."""
    padded = np.empty((GRID + 1) * _ROW, np.uint8)
    for i in range(0, GRID * _ROW, 32):
        store(padded, i, load(blocks, i, 32))
    stride, limit = np.int64(_ROW), np.int64(_STEEP)  # a literal would compile `_within` anew
    right = _within(padded, np.int64(4), padded, stride, limit)
    below = _within(padded, stride, padded, stride, limit)
    below[GRID - 1] = ~np.uint64(0)
    for y in range(GRID):
        row = right[y] | _ONE << np.uint64(GRID - 1)
        right[y] = row & (row << _ONE | _ONE) & below[y] & below[y - 1]
    return right


@kernel
def _flood(passable: Bits) -> Bits:
    """The passable blocks that the border reaches, by sweeps down and up until none is added."""
    filled = np.empty(GRID, np.uint64)
    for y in range(GRID):
        filled[y] = passable[y] if y in (0, GRID - 1) else passable[y] & _ENDS
    growing = True
    while growing:
        growing = False
        for step in range(2 * (GRID - 2)):
            y = min(1 + step, 2 * (GRID - 2) - step)
            row = (filled[y - 1] | filled[y] | filled[y + 1]) & passable[y]
            left = right = passable[y]
            for power in range(6):  # along the row, twice as far each time
                shift = _ONE << np.uint64(power)
                row |= (row << shift) & left | (row >> shift) & right
                left &= left << shift
                right &= right >> shift
            growing |= row != filled[y]
            filled[y] = row
    return filled


@kernel
def _grow(filled: Bits, allowed: Bits) -> None:
    """Add the allowed neighbors of the filled blocks."""
    above = np.uint64(0)
    for y in range(GRID):
        row, below = filled[y], filled[min(y + 1, GRID - 1)]
        filled[y] = row | (above | below | row << _ONE | row >> _ONE) & allowed[y]
        above = row


@kernel
def backdrop(blocks: Bytes) -> NDArray[np.bool_]:
    """Which (GRID, GRID, 4) blocks, sRGB and mask, are plain backdrop. Never all visible ones."""
    zero = np.int64(0)
    found, border = np.zeros((GRID, GRID), np.bool_), _ring(blocks, zero)
    color = _median_row(border)
    deviation = _deviation(border, color, _UNIFORM)
    if deviation > _MOST_DEVIATION:
        return found
    if _deviation(_ring(blocks, np.int64(_INSET)), color, _UNIFORM_INSIDE) > deviation + _TOLERANCE:
        return found
    tolerance = _TOLERANCE + 3 * deviation
    passable, smooth = _within(blocks, zero, color, zero, tolerance), _smooth(blocks)
    for y in range(GRID):
        passable[y] &= smooth[y]
    filled, rim = _flood(passable), _within(blocks, zero, color, zero, tolerance + _FRINGE)
    _grow(filled, rim)
    _grow(filled, rim)
    subject = 0
    for y in range(GRID):
        for x in range(GRID):
            found[y, x] = filled[y] >> np.uint64(x) & _ONE
            subject += (blocks[y, x, 3] > 0) & ~found[y, x]
    return found if subject >= _LEAST_SUBJECT else np.zeros((GRID, GRID), np.bool_)
