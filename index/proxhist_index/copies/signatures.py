"""Signatures: the few hundred bytes of each row by which copies are proposed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import THUMBNAIL, Compositions
from proxhist_plugin.extractor import Floats
from proxhist_plugin.support.simd import load, total

KEY = 32
SIGNATURE = np.dtype(
    [
        ("thumbnail", "u1", (THUMBNAIL, THUMBNAIL)),
        ("contrast", "f4"),  # the thumbnail's variance, above a floor
        ("tint", "f4", (4,)),  # the means, then the deviations, of red and of blue less luma
    ]
)

_FLAT = 24.0  # levels: under this contrast, rounding is most of what parts two copies
_WORST_CELL = 6.0  # times the root mean square: one cell that differs more is a changed detail
_TINT_MEAN, _TINT_DEVIATION = 60.0, 150.0  # levels that count as a difference of 1
_SUBJECT_ALONE = 4  # its tint varies this much more among copies, since its outline moves
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_COSINES = np.cos(np.outer(np.arange(6), np.arange(THUMBNAIL) + 0.5) * np.pi / THUMBNAIL)
_COSINES = (_COSINES / np.sqrt(THUMBNAIL * np.vecdot(_COSINES, _COSINES))[:, None]).astype(
    np.float32
)
_U, _V = np.triu_indices(len(_COSINES), 1)


def signatures(compositions: Compositions, subject_alone: bool = False) -> tuple[Floats, Any]:
    """Each picture's key and signature. `subject_alone`: its colors leave out the backdrop.

    A key holds the sizes of the thumbnail's slowest cosines. Mirroring changes only their signs,
    and turning swaps them in pairs, which are sorted. So a key is the same in all orientations, and
    two keys are never further apart than the root mean square difference of their thumbnails.
    """
    luma = compositions.thumbnail.astype(np.float32)
    size = np.abs(_COSINES @ luma @ _COSINES.T)
    pairs = size[:, _U, _V], size[:, _V, _U]
    keys = np.hstack([np.maximum(*pairs), np.minimum(*pairs), size[:, (0, 1), (0, 1)]])
    chroma = compositions.rgb[..., ::2] - (compositions.rgb @ _LUMA)[..., None]
    weight = compositions.weight[:, None]
    mean = weight @ chroma
    out = np.empty(len(luma), SIGNATURE)
    out["thumbnail"], out["contrast"] = compositions.thumbnail, luma.var(axis=(1, 2)) + _FLAT**2
    tint = np.dstack([mean, np.sqrt(weight @ np.square(chroma - mean))])[:, 0]
    out["tint"] = tint / _SUBJECT_ALONE if subject_alone else tint
    return np.ascontiguousarray(keys), out


@kernel
def alike_to(one: Any, others: Any, threshold: float) -> NDArray[np.bool_]:
    """`are_alike` of `one[0]` and each of the others."""
    out = np.empty(len(others), np.bool_)
    for n in range(len(others)):
        out[n] = are_alike(one[0], others[n], threshold)
    return out


@kernel
def keys_are_near(keys: Floats, a: int, b: int, allowed: float) -> bool:
    """Whether two keys lie within the root of `allowed`."""
    step = load(keys, a * KEY, KEY) - load(keys, b * KEY, KEY)
    return total(step * step) <= allowed


@kernel
def are_alike(a: Any, b: Any, threshold: float) -> bool:
    """Whether the tints agree and, in one of eight orientations, the thumbnails do."""
    for i in range(4):
        scale = (_TINT_MEAN if i < 2 else _TINT_DEVIATION) + (abs(a.tint[i]) + abs(b.tint[i])) / 4
        if abs(a.tint[i] - b.tint[i]) > threshold * scale + 1e-3:
            return False
    allowed, last = threshold**2 * (a.contrast + b.contrast) / 2, THUMBNAIL - 1
    ours, theirs = a.thumbnail, b.thumbnail
    for orientation in range(8):
        squares = worst = np.int64(0)
        for y in range(THUMBNAIL):
            row = last - y if orientation & 1 else y
            for x in range(THUMBNAIL):
                column = last - x if orientation & 2 else x
                level = theirs[column, row] if orientation & 4 else theirs[row, column]
                square = (np.int64(ours[y, x]) - np.int64(level)) ** 2
                squares, worst = squares + square, square if square > worst else worst
            if squares > allowed * THUMBNAIL**2 or worst > allowed * _WORST_CELL**2:
                break
        else:
            return True
    return False
