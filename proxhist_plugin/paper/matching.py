"""One-to-many color matching.

A palette is (n, 4): each color's L, u, v and weight, with weight 0 for an unused color. A match
is two sets of colors, one of each picture, as bit masks. The colors of a set are fused into one.
"""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel
from proxhist_plugin.extractor import Floats

Matches = NDArray[np.int64]  # (n, 2)


@kernel
def squared_gaps(a: Floats, b: Floats, gaps: Floats) -> None:
    """Fill `gaps` for each pair of colors of two palettes; infinite if either is unused."""
    for i in range(len(a)):
        for j in range(len(b)):
            gap = (a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2
            gaps[i, j] = gap if min(a[i, 3], b[j, 3]) > 0 else np.float32(np.inf)


@kernel
def pair_off(gaps: Floats, t_c: float, matches: Matches) -> int:
    """Match colors one to one, nearest first, within T_C. Returns the number of matches, N_M."""
    used_a = used_b = 0
    for count in range(len(gaps)):
        least, best_i, best_j = np.float32(np.inf), 0, 0
        for i in range(len(gaps)):
            if not used_a >> i & 1:
                for j in range(len(gaps)):
                    if (gaps[i, j] < least) & (used_b >> j & 1 == 0):
                        least, best_i, best_j = gaps[i, j], i, j
        if least > t_c * t_c:
            return count
        matches[count, 0], matches[count, 1] = 1 << best_i, 1 << best_j
        used_a, used_b = used_a | 1 << best_i, used_b | 1 << best_j
    return len(gaps)


@kernel
def fuse_leftovers(gaps: Floats, t_c: float, matches: Matches, count: int) -> None:
    """A color left over joins the match of the other picture's nearest color, if within T_C."""
    paired_a = paired_b = 0
    for m in range(count):
        paired_a, paired_b = paired_a | matches[m, 0], paired_b | matches[m, 1]
    for side in range(2):
        own, others = (paired_b, paired_a) if side else (paired_a, paired_b)
        for i in range(len(gaps)):
            if own >> i & 1:
                continue
            least, nearest = np.float32(np.inf), 0
            for j in range(len(gaps)):
                gap = gaps[j, i] if side else gaps[i, j]
                if (gap < least) & (others >> j & 1 == 1):
                    least, nearest = gap, j
            if least <= t_c * t_c:
                for m in range(count):
                    matches[m, side] |= (matches[m, 1 - side] >> nearest & 1) << i


@kernel
def match(a: Floats, b: Floats, t_c: tuple[float, float], gaps: Floats, matches: Matches) -> int:
    """Fill `matches`, the set S^M, and return their number. `t_c` is T_C^min and T_C^max."""
    squared_gaps(a, b, gaps)
    count = pair_off(gaps, t_c[0], matches)
    fuse_leftovers(gaps, t_c[1], matches, count)
    return count
