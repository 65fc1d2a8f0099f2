"""Align two stored brightness grids, to tell whether the files are worth comparing."""

import numpy as np
from numpy.typing import NDArray

from proxhist_index.copies.versions.alignment import (
    Placement,
    detail_agreement,
    refine,
    resized,
    search,
    standardize,
    warped,
)
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import BRIGHTNESS_GRID
from proxhist_plugin.extractor import Floats

_SIDE, _HALF = BRIGHTNESS_GRID, BRIGHTNESS_GRID // 2
_LEAST_CORRELATION = 0.55  # in the coarse search
_LEAST_COARSE_AGREEMENT = 0.5


@kernel
def align_pairs(
    grids: NDArray[np.uint8], aspects: Floats, frames: Floats, pairs: NDArray[np.int64]
) -> tuple[Floats, NDArray[np.bool_], NDArray[np.float64]]:
    """For each pair of grids: its agreement, whether the second is the inner one, and where."""
    scores, swapped = np.zeros(len(pairs), np.float32), np.zeros(len(pairs), np.bool_)
    placements, found = np.zeros((len(pairs), 3, 3)), np.empty((2, 8, 5))
    fine, coarse = np.empty((2, _SIDE, _SIDE), np.float32), np.empty((2, _HALF, _HALF), np.float32)
    for n in range(len(pairs)):
        for i in range(2):
            _load(grids[pairs[n, i]], fine[i], coarse[i])
        _search_all(coarse, aspects[pairs[n, 0]], aspects[pairs[n, 1]], found)
        # Most versions are upright, so an upright fit is tried even if another looks better.
        for attempt, (i, turn) in enumerate(((0, 0), (1, 0), _best_turned(found), (0, 0), (1, 0))):
            inner, outer = pairs[n, i], pairs[n, 1 - i]
            if attempt < 3:
                placement = _placement(found[i, turn], turn)
                if found[i, turn, 0] < _LEAST_CORRELATION:
                    continue
                if _agreement(fine[i], coarse[1 - i], placement) < _LEAST_COARSE_AGREEMENT:
                    continue
            else:  # the coarse search is too coarse for a narrow picture between bars
                placement = _filling(frames[outer])
                if not _has_shape(placement, aspects[inner] / aspects[outer]):
                    continue
            score = _agreement(fine[i], fine[1 - i], placement)
            if score > scores[n] + (0.02 if turn else 0):
                scores[n], swapped[n] = score, i
                for k in range(9):
                    placements[n, k // 3, k % 3] = placement[k // 3, k % 3]
    return scores, swapped, placements


@kernel
def _load(grid: NDArray[np.uint8], fine: Floats, coarse: Floats) -> None:
    for y in range(_SIDE):
        for x in range(_SIDE):
            fine[y, x] = grid[y, x]
    standardize(fine)
    for y in range(_HALF):
        for x in range(_HALF):
            upper, lower = fine[2 * y, 2 * x :], fine[2 * y + 1, 2 * x :]
            coarse[y, x] = (upper[0] + upper[1] + lower[0] + lower[1]) / 4


@kernel
def _search_all(coarse: Floats, first: float, second: float, found: NDArray[np.float64]) -> None:
    """found[i, o]: the best window for grid i, in orientation o, within the other grid."""
    found[:] = 0
    transposed = np.empty((_HALF, _HALF), np.float32)
    for i, inner, outer in ((0, first, second), (1, second, first)):
        known = inner > 0 and outer > 0
        for y in range(_HALF):
            for x in range(_HALF):
                transposed[y, x] = coarse[i, x, y]
        search(coarse[i], coarse[1 - i], inner / outer if known else 1.0, found[i, :4])
        search(transposed, coarse[1 - i], 1 / (inner * outer) if known else 1.0, found[i, 4:])


@kernel
def _best_turned(found: NDArray[np.float64]) -> tuple[int, int]:
    """The best fit that is not upright, which is emptied unless it beats the upright ones."""
    best, turn = 0, 1
    for i in range(2):
        for orientation in range(1, 8):
            if found[i, orientation, 0] > found[best, turn, 0]:
                best, turn = i, orientation
    if found[best, turn, 0] <= max(found[0, 0, 0], found[1, 0, 0]):
        found[best, turn, 0] = 0
    return best, turn


@kernel
def _placement(window: NDArray[np.float64], orientation: int) -> Placement:
    placement = np.zeros((3, 3))
    for axis in range(2):
        start, length = window[1 + axis] / _HALF, window[3 + axis] / _HALF
        backward = orientation >> axis & 1
        placement[axis, axis ^ (orientation >> 2)] = -length if backward else length
        placement[axis, 2] = start + backward * length
    placement[2, 2] = 1
    return placement


@kernel
def _filling(frame: Floats) -> Placement:
    placement = np.zeros((3, 3))
    for axis in range(2):
        placement[axis, axis] = (frame[2 + axis] - frame[axis]) / _SIDE
        placement[axis, 2] = frame[axis] / _SIDE
    placement[2, 2] = 1
    return placement


@kernel
def _has_shape(placement: Placement, shape: float) -> bool:
    """Whether it is a part of the outer picture, with about that width over height."""
    width, height = placement[0, 0], placement[1, 1]
    return bool(width * height < 1 and 0.88 < width / height / shape < 1.14)


@kernel
def _agreement(inner: Floats, outer: Floats, placement: Placement) -> float:
    """Refine the placement at the outer grid's resolution, and compare the detail there."""
    width = max(int(np.hypot(placement[0, 0], placement[1, 0]) * len(outer) + 0.5), 3)
    height = max(int(np.hypot(placement[0, 1], placement[1, 1]) * len(outer) + 0.5), 3)
    template = resized(inner, min(height, _SIDE), min(width, _SIDE))
    refine(template, outer, placement, 4)
    return detail_agreement(template, warped(outer, placement, *template.shape))
