"""What search by color keeps of a picture, ready to score."""

from typing import Any

import numpy as np

from proxhist_plugin.color.blends import dissolve_blends
from proxhist_plugin.color.oklab import Floats, levels, point_bytes
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import GRID, MAX_COLORS, Compositions
from proxhist_plugin.extractor import Records
from proxhist_plugin.support.simd import convert, load, store, total

RECORD = np.dtype(
    [
        ("weight", "<u2", (MAX_COLORS,)),  # times 65535
        ("subject", "u1", (MAX_COLORS,)),  # the share of the color that is no backdrop, times 255
        ("point", "u1", (3, MAX_COLORS)),
        ("rgb", "u1", (MAX_COLORS, 3)),
        # For each pair of colors j < i, 255 √(length of their common border / LONGEST_BORDER).
        ("border", "u1", (MAX_COLORS * (MAX_COLORS - 1) // 2,)),
    ]
)
LONGEST_BORDER = 20.0  # in picture sides: a checkerboard's

_F = np.float32
_NEAR_BANDS = 3  # up to 4 blocks, so that a blurred edge or a thin outline does not part two colors
_STRAIGHT = 2.5 / GRID  # weight times proximity, over those bands, of a border one side long


def color_records(compositions: Compositions) -> Records:
    n, colors = compositions.weight.shape
    out = np.zeros(n, RECORD)
    whole, subject = _true_areas(compositions)
    out["weight"][:, :colors] = np.rint(whole * 65535)
    out["subject"][:, :colors] = levels(255 * subject / np.maximum(whole, 1e-9))
    out["rgb"][:, :colors] = levels(compositions.rgb)
    out["point"] = point_bytes(out["rgb"]).swapaxes(1, 2)
    _borders(frozen(compositions.weight), frozen(compositions.proximity), out)
    return out.view(np.uint8).reshape(n, RECORD.itemsize)


def fields(records: Records) -> Any:
    return frozen(records).reshape(-1).view(RECORD)


def _true_areas(compositions: Compositions) -> tuple[Floats, Floats]:
    """Each color's share of the picture, and the part of that which is not backdrop."""
    whole = np.array(compositions.weight, np.float32, order="C")
    subject = whole * (1 - compositions.backdrop)
    _dissolve_all(frozen(compositions.rgb), frozen(compositions.proximity), whole, subject)
    return whole, subject


@kernel
def _dissolve_all(rgb: Floats, proximity: Floats, whole: Floats, subject: Floats) -> None:
    for row in range(len(rgb)):
        dissolve_blends(rgb[row], proximity[row, 0], whole[row], subject[row])


@kernel
def _borders(weight: Floats, proximity: Floats, out: Any) -> None:
    for row in range(len(out)):
        pair = 0
        for i in range(weight.shape[1]):
            for j in range(i):
                met = _F(0)
                for band in range(_NEAR_BANDS):
                    met += weight[row, i] * proximity[row, band, i, j]
                    met += weight[row, j] * proximity[row, band, j, i]
                length = min(met * _F(0.5 / _STRAIGHT / LONGEST_BORDER), _F(1))
                out[row].border[pair] = np.int32(_F(255) * np.sqrt(length) + _F(0.5))
                pair += 1


@kernel
def areas(records: Any, ignore_background: bool) -> Floats:
    """(n, MAX_COLORS) each color's share of the picture, or of what is not backdrop."""
    out = np.empty((len(records), MAX_COLORS), np.float32)
    for row in range(len(records)):
        weight = convert(load(records[row].weight, 0, MAX_COLORS), np.float32)
        subject = weight * convert(load(records[row].subject, 0, MAX_COLORS), np.float32)
        if ignore_background and total(subject) > 0:
            weight = subject
        store(out, row * MAX_COLORS, weight / total(weight))
    return out
