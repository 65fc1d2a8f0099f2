"""The summary and the crowding of a record, from its matches with fixed landmarks.

The trio is an inner product in a kernel space, so a record's matches with landmark colors and
landmark profiles can stand for the record (Nyström's method).
"""

from typing import Any

import numpy as np

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.default.areas import Profile, gap
from proxhist_plugin.default.features import put
from proxhist_plugin.default.model import Projection
from proxhist_plugin.default.penalty_trio import COORDINATES, matches, widen
from proxhist_plugin.dominant_colors import Floats
from proxhist_plugin.support.simd import load, muladd, splat, store

SUMMARY_LENGTH = 128
LANES = 64  # a projection's length is a multiple of this

_F = np.float32


@kernel
def summaries(records: Any, projection: Projection) -> Floats:
    """Unit vectors, from an array of `RECORD`."""
    out = np.empty((len(records), projection.matrix.shape[1]), np.float32)
    wide = np.empty((COORDINATES + 3, MAX_COLORS), np.float32)
    for n in range(len(records)):
        widen(records[n], wide)
        vector, square = project(wide, records[n].profile.copy(), projection), 0.0
        for value in vector:
            square += value * value
        for at in range(len(vector)):
            out[n, at] = vector[at] * (1 / np.sqrt(square))
    return out


@kernel
def crowding(wide: Floats, profile: Profile, projection: Projection, out: Floats) -> float:
    """An estimate of how near a fixed bank of pictures lies to a widened record."""
    hidden = project(wide, profile, projection)
    log, least, most = out[-3], out[-2], out[-1]
    for unit in range(len(hidden)):
        log += out[unit] * (hidden[unit] + np.sqrt(hidden[unit] * hidden[unit] + _F(1)))
    return np.exp(min(max(log, least), most))


@kernel
def project(wide: Floats, profile: Profile, projection: Projection) -> Floats:
    near, length = landmark_matches(wide, profile, projection), projection.matrix.shape[1]
    vector = np.empty(length, np.float32)
    for at in range(0, length, LANES):
        sums = splat(_F(0), LANES)
        for f in range(len(near)):
            sums = muladd(load(projection.matrix, f * length + at, LANES), near[f], sums)
        store(vector, at, sums)
    return vector


@kernel
def landmark_matches(wide: Floats, profile: Profile, projection: Projection) -> Floats:
    """Σᵢ aᵢ k(xᵢ, l) for each landmark color l, a match with each landmark profile, and 1."""
    colors = len(projection.landmarks) * MAX_COLORS
    near = np.empty(colors + len(projection.profiles) + 1, np.float32)
    for block in range(len(projection.landmarks)):
        part = int(projection.parts[block])
        put(near, block, matches(wide, projection.landmarks[block], part))
    for n in range(len(projection.profiles)):
        near[colors + n] = profile_match(gap(profile, projection.profiles[n]))
    near[-1] = 1
    return near


@kernel
def profile_match(gap: np.float32) -> np.float32:
    """1 for equal profiles. It falls slowly, so that it still tells far profiles apart."""
    root = _F(20) / (_F(20) + gap)
    return root * root
