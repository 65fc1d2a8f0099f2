"""Profiles and their gaps (`proxhist_plugin/default/areas.py`), for whole batches in PyTorch."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from proxhist_plugin.compiled import frozen
from proxhist_plugin.default.areas import PROFILE, TOLERANCE, fill_profile


@njit(cache=True)
def _fill_profiles(measurements: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(measurements)):
        fill_profile(measurements[n], out[n])


def profiles(measurements: np.ndarray) -> np.ndarray:
    out = np.empty((len(measurements), *PROFILE), np.uint8)
    _fill_profiles(frozen(measurements), out)
    return out


def gaps(ours: np.ndarray, theirs: np.ndarray) -> Tensor:
    """From each of these profiles to each of those."""
    x, y = (torch.tensor(side).flatten(1).float() for side in (ours, theirs))
    return torch.cdist(x, y, p=1) / x.shape[1]


def agreement(gap: Tensor, slope: float) -> Tensor:
    return torch.exp(slope * (TOLERANCE - (gap**4 + TOLERANCE**4) ** 0.25))
