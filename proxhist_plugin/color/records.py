"""What search by color keeps of a picture, ready to score."""

from typing import Any

import numpy as np

from proxhist_plugin.color.blends import true_areas
from proxhist_plugin.color.emphasis import emphasis
from proxhist_plugin.color.oklab import Floats, levels, point_bytes
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import GRID, MAX_COLORS, Compositions
from proxhist_plugin.extractor import Records
from proxhist_plugin.support.simd import convert, load, store, total

RECORD = np.dtype(
    [
        ("weight", "<u2", (MAX_COLORS,)),  # times 65535
        ("chroma_spread", "<u2"),  # the mean over the picture, times SPREAD_SCALE
        ("subject", "u1", (MAX_COLORS,)),  # the share of the color that is no backdrop, times 255
        ("emphasis", "u1", (MAX_COLORS,)),  # what its pixels weigh in the subject's name, times 255
        ("point", "u1", (3, MAX_COLORS)),  # see oklab.py
        ("rgb", "u1", (MAX_COLORS, 3)),
        # For each pair of colors j < i, 255 √(length of their common border / LONGEST_BORDER).
        ("border", "u1", (MAX_COLORS * (MAX_COLORS - 1) // 2,)),
    ]
)
LONGEST_BORDER = 20.0  # in picture sides: a checkerboard's
SPREAD_SCALE = 1000

_F = np.float32
_NEAR_BANDS = 3  # up to 4 blocks, so that a blurred edge or a thin outline does not part two colors
# What weight times proximity adds up to, over those bands, for a straight border one side long.
_STRAIGHT = 2.5 / GRID


def color_records(compositions: Compositions) -> Records:
    """(n, RECORD.itemsize) bytes."""
    n, colors = compositions.weight.shape
    out = np.zeros(n, RECORD)
    whole, subject = true_areas(compositions)
    out["weight"][:, :colors] = np.rint(whole * 65535)
    out["subject"][:, :colors] = levels(255 * subject / np.maximum(whole, 1e-9))
    out["rgb"][:, :colors] = levels(compositions.rgb)
    out["point"] = point_bytes(out["rgb"]).swapaxes(1, 2)
    out["emphasis"] = 255
    if compositions.place is not None:
        weight = emphasis(
            frozen(out["point"]), whole, subject, compositions.proximity, compositions.place
        )
        out["emphasis"][:, :colors] = levels(255 * weight)
    if compositions.chroma_spread is not None:
        spread = (compositions.weight * compositions.chroma_spread).sum(axis=1)
        out["chroma_spread"] = np.minimum(np.rint(spread * SPREAD_SCALE), 65535)
    _borders(frozen(compositions.weight), frozen(compositions.proximity), out)
    return out.view(np.uint8).reshape(n, RECORD.itemsize)


def fields(records: Records) -> Any:
    """The same bytes as n elements of `RECORD`."""
    return frozen(records).reshape(-1).view(RECORD)


@kernel
def _borders(weight: Floats, proximity: Floats, out: Any) -> None:
    """Fill each record's `border`. Colors that share a long border are often near each other."""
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


def areas(rows: Any, ignore_background: bool) -> Floats:
    """(n, MAX_COLORS) each color's share of the picture, or of what is not backdrop."""
    return _areas(rows, ignore_background, False)


def subject_areas(rows: Any) -> Floats:
    """(n, MAX_COLORS) shares of the subject, in which a model's skin and hair count for little."""
    return _areas(rows, True, True)


@kernel
def _areas(rows: Any, ignore_background: bool, emphasized: bool) -> Floats:
    out = np.empty((len(rows), MAX_COLORS), np.float32)
    for row in range(len(rows)):
        weight = convert(load(rows[row].weight, 0, MAX_COLORS), np.float32)
        subject = weight * convert(load(rows[row].subject, 0, MAX_COLORS), np.float32)
        if emphasized:
            subject *= convert(load(rows[row].emphasis, 0, MAX_COLORS), np.float32)
        if ignore_background and total(subject) > 0:
            weight = subject
        store(out, row * MAX_COLORS, weight / total(weight))
    return out
