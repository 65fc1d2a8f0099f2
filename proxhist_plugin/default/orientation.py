"""One of a square's eight orientations, the same for a picture and all its mirrors and turns.

Every measurement is symmetric in exact arithmetic. Starting from one orientation makes rounding
and tie-breaking symmetric too.
"""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel


@kernel
def walk(orientation: int, side: int) -> tuple[int, int, int]:
    """In that orientation, pixel (y, x) is the flat pixel `start + y * down + x * across`."""
    start, down, across = 0, side, 1
    if orientation & 1:
        start, across = start + side - 1, -1
    if orientation & 2:
        start, down = start + side * (side - 1), -side
    return (start, across, down) if orientation & 4 else (start, down, across)


@kernel
def least_orientation(words: NDArray[np.uint32], side: int) -> int:
    """The orientation in which the flat pixels come first in dictionary order."""
    best = 0
    for orientation in range(1, 8):
        if _precedes(words, side, walk(orientation, side), walk(best, side)):
            best = orientation
    return best


@kernel
def _precedes(
    words: NDArray[np.uint32], side: int, a: tuple[int, int, int], b: tuple[int, int, int]
) -> bool:
    for row in range(side):
        y = (row + side // 2) % side  # from the middle, where a plain backdrop ends soonest
        for x in range(side):
            mine = words[np.uintp(a[0] + y * a[1] + x * a[2])]
            theirs = words[np.uintp(b[0] + y * b[1] + x * b[2])]
            if mine != theirs:
                return mine < theirs
    return False
