"""The store's compiled loops.

An entry is a row of 32-bit words, of which the last is a checksum of the others and the row's key.
A vector's entry holds 8-bit codes, padded to a multiple of `LANES`, and then their scale.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from proxhist_index.embedded.ledger import Keys, Mask, Slots
from proxhist_plugin.compiled import kernel
from proxhist_plugin.extractor import Floats
from proxhist_plugin.support import simd

LANES = 16

Words = NDArray[np.uint32]


def _define_prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line of a C-contiguous array's element."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *(cgutils.int32_t(flag) for flag in (0, 3, 1))])

    return types.void(array, types.intp), generate


_prefetch: Any = intrinsic(_define_prefetch)


@kernel
def _checksum(words: Words, row: int, key: int) -> np.uint32:
    """A sum of the words, each times its own odd factor, and of the key; never 0."""
    total = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    factor = np.uint32(0x85EBCA6B)
    for column in range(words.shape[1] - 1):
        total += np.uint64(words[row, column]) * np.uint64(factor)
        factor = np.uint32(factor + np.uint32(0x3C6EF372))
    total = (total ^ total >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return max(np.uint32(total >> np.uint64(32)), np.uint32(1))


@kernel
def set_checksums(words: Words, keys: Keys, salt: int) -> None:
    for row in range(len(words)):
        words[row, -1] = _checksum(words, row, keys[row] ^ salt)


@kernel
def gather(words: Words, slots: Slots, keys: Keys, salt: int, out: Words, sound: Mask) -> None:
    """Copy the entries at `slots`, less their checksums, and note whether each is sound."""
    width = words.shape[1]
    for n in range(len(slots)):
        ahead = slots[min(n + 12, len(slots) - 1)]  # early, as a TLB miss is the slowest part
        _prefetch(keys, ahead)
        _prefetch(words, ahead * width)
        _prefetch(words, ahead * width + width - 1)
        ahead = slots[min(n + 2, len(slots) - 1)]
        for column in range(0, width, 16):
            _prefetch(words, ahead * width + column)
        slot = slots[n]
        for column in range(width - 1):
            out[n, column] = words[slot, column]
        sound[n] = words[slot, width - 1] == _checksum(words, slot, keys[slot] ^ salt)


@kernel
def _dot(codes: NDArray[np.int8], offset: int, query: Floats) -> np.float32:
    sums = simd.splat(np.float32(0), LANES)
    for start in range(0, len(query), LANES):
        values = simd.convert(simd.load(codes, offset + start, LANES), np.float32)
        sums = simd.muladd(values, simd.load(query, start, LANES), sums)
    return simd.total(sums)


@kernel
def code_products(codes: NDArray[np.int8], query: Floats, out: Floats) -> None:
    """`codes @ query`."""
    for row in range(len(out)):
        out[row] = _dot(codes, row * len(query), query)


@kernel
def inner_products(
    words: Words,
    codes: NDArray[np.int8],
    scales: Floats,
    slots: Slots,
    keys: Keys,
    salt: int,
    query: Floats,
    out: Floats,
) -> bool:
    """Score the vectors at `slots`, and say whether all are sound.

    `words`, `codes` and `scales` are views of the same memory.
    """
    width, sound = words.shape[1], True
    for n in range(len(slots)):
        ahead = slots[min(n + 16, len(slots) - 1)]
        _prefetch(keys, ahead)
        for column in range(0, width + 15, 16):
            _prefetch(words, ahead * width + min(column, width - 1))
        slot = slots[n]
        out[n] = _dot(codes, 4 * slot * width, query) * scales[slot, width - 2]
        sound &= words[slot, width - 1] == _checksum(words, slot, keys[slot] ^ salt)
    return sound


@kernel
def walk_lists(
    members: NDArray[np.int32], starts: Slots, order: Slots, mask: Mask, wanted: int, out: Slots
) -> int:
    """Collect the slots in `mask` from whole lists, in `order`, until there are `wanted`."""
    count = 0
    for number in order:
        for position in range(starts[number], starts[number + 1]):
            slot = members[position]
            out[count] = slot
            count += slot < len(mask) and mask[slot]
        if count >= wanted:
            break
    return count


@kernel
def _count_below(values: NDArray[np.float64], bound: float) -> int:
    """A binary search in ascending `values`, which compiles quicker than `np.searchsorted`."""
    first, size = 0, len(values)
    while size > 0:
        half = size // 2
        first += (size - half) * (values[first + half] < bound)
        size = half
    return first


@kernel
def mark_ranges(
    values: NDArray[np.float64],
    offsets: NDArray[np.uint16],
    lows: NDArray[np.float64],
    ends: NDArray[np.float64],
    marks: Mask,
) -> None:
    """Mark the offsets of the ascending `values` that lie in any range, less its end."""
    for n in range(len(lows)):
        first, stop = _count_below(values, lows[n]), _count_below(values, ends[n])
        for offset in offsets[first:stop]:
            marks[offset] = True
