"""All-pairs similarity under the trio's kernel, and its gradient, for PyTorch.

Autograd would hold 256 terms for every pair of pictures; these kernels hold none.
"""

import numpy as np
import torch
from numba import njit

from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.support.simd import load, muladd, splat, store, total

_F = np.float32


@njit(cache=True, inline="always")
def _inverse_gap(x: np.ndarray, y: np.ndarray, j: int) -> np.ndarray:
    """1 / (1 + |xᵢ − yⱼ|²) for every i."""
    gap = splat(_F(1), MAX_COLORS)
    for axis in range(len(x)):
        step = load(x, axis * MAX_COLORS, MAX_COLORS) - y[axis, j]
        gap = muladd(step, step, gap)
    return _F(1) / gap


@njit(cache=True, nogil=True)
def _forward(x: np.ndarray, a: np.ndarray) -> np.ndarray:
    out = np.empty((len(x), len(x)), np.float32)
    for p in range(len(x)):
        for q in range(p + 1):
            mine, theirs, sums = x[p], x[q], splat(_F(0), MAX_COLORS)
            for j in range(MAX_COLORS):
                k = _inverse_gap(mine, theirs, j)
                sums = muladd(k * k, k * a[q, j], sums)
            out[p, q] = out[q, p] = total(sums * load(a, p * MAX_COLORS, MAX_COLORS))
    return out


@njit(cache=True, nogil=True)
def _backward(x: np.ndarray, a: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    dx, da = np.zeros_like(x), np.zeros_like(a)
    for p in range(len(x)):
        mine, moves, own = x[p], dx[p], load(a, p * MAX_COLORS, MAX_COLORS)
        growth = splat(_F(0), MAX_COLORS)
        for q in range(len(x)):
            if pull[p, q] == 0:
                continue
            theirs = x[q]
            for j in range(MAX_COLORS):
                k = _inverse_gap(mine, theirs, j)
                term = k * k * k * (pull[p, q] * a[q, j])
                growth += term
                slope = term * k * own * _F(-6)
                for axis in range(len(mine)):
                    at = axis * MAX_COLORS
                    step = load(mine, at, MAX_COLORS) - theirs[axis, j]
                    store(moves, at, muladd(slope, step, load(moves, at, MAX_COLORS)))
        store(da, p * MAX_COLORS, growth)
    return dx, da


class AllPairs(torch.autograd.Function):
    """(n, n) similarities, from coordinates (n, axes, colors) and amplitudes (n, colors)."""

    @staticmethod
    def forward(context, x: torch.Tensor, a: torch.Tensor) -> torch.Tensor:
        context.arrays = [t.detach().contiguous().numpy() for t in (x, a)]
        return torch.from_numpy(_forward(*context.arrays))

    @staticmethod
    def backward(context, gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:
        pull = gradient + gradient.T
        # Most pairs hardly matter. Draw them by their size, scaled so that the sum is unbiased.
        chance = (pull.abs() / (2 * pull.abs().mean() + 1e-30)).clamp(1e-9, 1)
        pull = torch.where(torch.rand_like(pull) < chance, pull / chance, 0)
        return tuple(map(torch.from_numpy, _backward(*context.arrays, pull.numpy())))
