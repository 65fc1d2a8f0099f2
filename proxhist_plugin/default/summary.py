"""The fixed-length summary: a record's matches with fixed landmark colors, projected.

The trio is an inner product in a kernel space, so these few features approximate it (Nyström).
"""

from typing import Any

import numpy as np

from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.default.features import put
from proxhist_plugin.default.model import Projection
from proxhist_plugin.default.penalty_trio import COORDINATES, matches, widen
from proxhist_plugin.dominant_colors import Floats
from proxhist_plugin.simd import load, muladd, splat, store, total

SUMMARY_LENGTH = 128

_LANES = 64


@kernel
def summaries(records: Any, model: Projection) -> Floats:
    """(n, SUMMARY_LENGTH) unit vectors, from an array of `RECORD`."""
    out = np.empty((len(records), SUMMARY_LENGTH), np.float32)
    wide = np.empty((COORDINATES + 3, MAX_COLORS), np.float32)
    near = np.ones(len(model.matrix), np.float32)
    for n in range(len(records)):
        widen(records[n], wide)
        for block in range(len(model.landmarks)):
            put(near, block, matches(wide, model.landmarks[block], np.intp(model.parts[block])))
        square = np.float32(0)
        for at in range(0, SUMMARY_LENGTH, _LANES):
            sums = splat(np.float32(0), _LANES)
            for f in range(len(near)):
                sums = muladd(load(model.matrix, f * SUMMARY_LENGTH + at, _LANES), near[f], sums)
            store(out[n], at, sums)
            square += total(sums * sums)
        for at in range(SUMMARY_LENGTH):
            out[n, at] /= np.sqrt(square)
    return out
