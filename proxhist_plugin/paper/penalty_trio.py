"""The penalty trio of equations (2) to (4).

Φ is [i, j, k], with k padded by zeros to a multiple of `LANES`. Fused colors add their weights and
their histograms, and their centroid is the weighted mean.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from proxhist_plugin.compiled import kernel
from proxhist_plugin.extractor import Floats
from proxhist_plugin.paper.matching import Matches, match
from proxhist_plugin.support.simd import absolute, load, maximum, splat, total

LANES = 64
_TINY = np.float32(1e-30)
_first_member: Any = numbers.trailing_zeros


@kernel
def mismatch_penalty(a: Floats, b: Floats, matches: Matches, count: int) -> float:
    """P_φ, equation (3). Dividing by each sum of weights, about 1, makes no match exactly 1."""
    penalty = 0.0
    for side, palette in enumerate((a, b)):
        matched, alone, whole = 0, 0.0, 0.0
        for m in range(count):
            matched |= matches[m, side]
        for i in range(len(palette)):
            whole += palette[i, 3]
            alone += palette[i, 3] * (1 - (matched >> i & 1))
        penalty += alone / whole / 2
    return penalty


@kernel
def _fused_color(palette: Floats, members: int) -> tuple[float, float, float, float]:
    light = u = v = weight = 0.0
    for i in range(len(palette)):
        w = np.float64(palette[i, 3]) * (members >> i & 1)
        light, u, v = light + w * palette[i, 0], u + w * palette[i, 1], v + w * palette[i, 2]
        weight += w
    return light / weight, u / weight, v / weight, weight


@kernel
def global_penalty(
    a: Floats, b: Floats, matches: Matches, count: int, beta: float, t_d: float, fused: Floats
) -> float:
    """P_G, equation (4). Leaves the two weights of each match in `fused`."""
    weights = centroids = 0.0
    for m in range(count):
        x, y = _fused_color(a, matches[m, 0]), _fused_color(b, matches[m, 1])
        centroids += (x[0] - y[0]) ** 2 + (x[1] - y[1]) ** 2 + (x[2] - y[2]) ** 2
        weights += abs(x[3] - y[3])
        fused[m, 0], fused[m, 1] = x[3], y[3]
    return beta * weights + (1 - beta) * np.sqrt(centroids) / (t_d * max(count, 1))


@kernel
def _fused_histogram(phi: Floats, n: int, rows: int, columns: int, start: int) -> Floats:
    """`LANES` bins from `start` on, summed over two sets of colors."""
    bins, stride = splat(np.float32(0), LANES), len(phi) // (n * n)
    while rows:
        rest = columns
        while rest:
            bins += load(
                phi, (_first_member(rows) * n + _first_member(rest)) * stride + start, LANES
            )
            rest &= rest - 1
        rows &= rows - 1
    return bins


@kernel
def spatial_penalty(
    a: Floats, b: Floats, n: int, matches: Matches, count: int, fused: Floats, ranges: int
) -> float:
    """P_SCD, equation (4), from two flat Φ and the weights that `global_penalty` fused."""
    deltas = splat(np.float32(0), LANES)
    for i in range(count):
        for j in range(count):
            # Δ ignores a common factor, so each side takes the other's divisor as its multiplier.
            heavier_a, heavier_b = max(fused[i, 0], fused[j, 0]), max(fused[i, 1], fused[j, 1])
            for start in range(0, ranges, LANES):
                x = _fused_histogram(a, n, matches[i, 0], matches[j, 0], start) * heavier_b
                y = _fused_histogram(b, n, matches[i, 1], matches[j, 1], start) * heavier_a
                deltas += absolute(x - y) / maximum(x + y, _TINY)
    return total(deltas) / (max(count, 1) ** 2 * ranges)


@kernel
def penalty_trio(
    query: Floats,
    records: Floats,
    n: int,
    ranges: int,
    t_c: tuple[float, float],
    t_d: float,
    beta: float,
) -> Floats:
    """P_φ, P_G and P_SCD for each record: a palette of n colors and then Φ, both flat."""
    penalties = np.empty((len(records), 3), np.float32)
    gaps, fused = np.empty((n, n), np.float32), np.empty((n, 2), np.float32)
    matches = np.empty((n, 2), np.int64)
    a, phi_a = query[: 4 * n].reshape(n, 4), query[4 * n :]
    for r in range(len(records)):
        b, phi_b = records[r, : 4 * n].reshape(n, 4), records[r, 4 * n :]
        count = match(a, b, t_c, gaps, matches)
        penalties[r, 0] = mismatch_penalty(a, b, matches, count)
        penalties[r, 1] = global_penalty(a, b, matches, count, beta, t_d, fused)
        penalties[r, 2] = spatial_penalty(phi_a, phi_b, n, matches, count, fused, ranges)
    return penalties
