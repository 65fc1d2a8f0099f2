"""Shortlist vectors for search by color: high inner products go with low `ColorMatcher` distances.

A vector holds the same block twice, for the whole picture and for its subject: the roots of a soft
histogram over fixed bins, which serve any color, and of each everyday name's coverage. Roots favor
pictures that have all of a query's colors. Then come `_TERMS` numbers for colors that lie apart.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.names import EVERYDAY, Color, regions
from proxhist_plugin.color.oklab import (
    CELL_BITS,
    ORIGIN,
    STEPS,
    TABLES,
    Floats,
    gaps,
    likeness,
    point_bytes,
    table,
)
from proxhist_plugin.color.query import ColorQuery
from proxhist_plugin.color.records import LONGEST_BORDER, areas, fields, subject_areas
from proxhist_plugin.color.scoring import TOUCHING
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.extractor import Records
from proxhist_plugin.support.checksums import checksum_of
from proxhist_plugin.support.simd import convert, load, muladd, splat, store, total

VERSION = f"3-{checksum_of([TABLES])}"  # raise the number when vectors, records or facts change
BINS = 38

_F = np.float32
_TERMS = len(EVERYDAY)
_BLOCK = BINS + _TERMS
_APART = 2 * _BLOCK
DIMENSION = _APART + _TERMS + 1  # the last number brings the norm to 1

_BIN_WIDTH = 20.0
_SCALE = 0.35  # leaves nearly every vector room for its last number
_ROOT = 1 / 3  # of a name's coverage: near enough to a logarithm to follow a geometric mean
_PULL_APART, _PUSH_EXCLUDED = 0.5, 0.5


def color_vectors(records: Records) -> Floats:
    """(n, DIMENSION) unit vectors."""
    rows = fields(records)
    out = np.zeros((len(rows), DIMENSION), np.float32)
    _describe(rows, areas(rows, False), subject_areas(rows), _bins(), regions(), out)
    for start in (0, _BLOCK):
        out[:, start : start + BINS] **= 0.5
        out[:, start + BINS : start + _BLOCK] **= _ROOT
    out[:, _APART:] **= 0.5
    out *= _SCALE
    out[:, -1] = np.sqrt(np.maximum(1 - np.square(out).sum(axis=1), 0))
    return out / np.linalg.norm(out, axis=1, keepdims=True)


def query_vector(query: ColorQuery) -> Floats:
    """The unit vector to shortlist by."""
    vector = np.zeros(DIMENSION, np.float32)
    block = vector[_BLOCK * query.ignore_background :][:_BLOCK]
    for color, share in query.wanted:
        block += share * _features(color)
        if query.mode == "consists" and color.region:  # its cost also grows with the plain gap
            block += share * _features(replace(color, region=None))
    block[:BINS] **= 0.5
    block[BINS:] **= 1 - _ROOT
    for color in query.exclude:
        block -= _PUSH_EXCLUDED * np.sqrt(_features(color))
    for pair in query.apart_from:
        a, b = map(_term, pair)
        vector[_APART + (a + b) % _TERMS] += _PULL_APART * (a != b) / len(query.apart_from)
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def _features(color: Color) -> Floats:
    block = np.zeros(_BLOCK, np.float32)
    if color.region:
        block[BINS + _term(color)] = 1
    else:
        like = likeness(gaps(point_bytes([color.rgb]), _bins())[0], STEPS * _BIN_WIDTH)
        block[:BINS] = like / like.sum()
    return block


def _term(color: Color) -> int:
    """The number of the everyday name that fits best."""
    if color.region:
        return EVERYDAY.index(color.region)
    return int(regions()[tuple(point_bytes(color.rgb) >> CELL_BITS)].argmax())


@cache
def _bins() -> Floats:
    return table("bins") * _F(STEPS) + ORIGIN


@kernel
def _describe(
    rows: Any, whole: Floats, subject: Floats, bins: Floats, regions: NDArray[np.uint8], out: Floats
) -> None:
    like = np.empty((_BLOCK, MAX_COLORS), np.float32)
    borders = np.zeros((MAX_COLORS, MAX_COLORS), np.float32)
    for row in range(len(rows)):
        _memberships(rows[row].point, bins, regions, like)
        for feature in range(_BLOCK):
            member = load(like, feature * MAX_COLORS, MAX_COLORS)
            out[row, feature] = total(member * load(whole, row * MAX_COLORS, MAX_COLORS))
            out[row, _BLOCK + feature] = total(member * load(subject, row * MAX_COLORS, MAX_COLORS))
        _apart(rows[row].border, like[BINS:], borders, out[row])


@kernel
def _memberships(point: Any, bins: Floats, regions: NDArray[np.uint8], like: Floats) -> None:
    """like[feature, color]: a color is shared among the bins, and is in a region by degree."""
    shared = splat(_F(0), MAX_COLORS)
    for b in range(BINS):
        square = splat(_F((STEPS * _BIN_WIDTH) ** 2), MAX_COLORS)
        for axis in range(3):
            step = convert(load(point, axis * MAX_COLORS, MAX_COLORS), np.float32) - bins[b, axis]
            square = muladd(step, step, square)
        near = _F(1) / (square * square)
        store(like, b * MAX_COLORS, near * near)
        shared += near * near
    for at in range(0, BINS * MAX_COLORS, MAX_COLORS):
        store(like, at, load(like, at, MAX_COLORS) / shared)
    for c in range(MAX_COLORS):
        x, y, z = point[0, c] >> CELL_BITS, point[1, c] >> CELL_BITS, point[2, c] >> CELL_BITS
        for term in range(_TERMS):
            like[BINS + term, c] = (_F(regions[x, y, z, term]) * _F(1 / 255)) ** 2


@kernel
def _apart(border: Any, like: Floats, borders: Floats, out: Floats) -> None:
    """Keep, in number (a + b) mod `_TERMS`, the best score of terms a and b apart.

    The pairs that share a number have no term in common, so coverage tells which one is meant.
    """
    pair = 0
    for i in range(MAX_COLORS):
        for j in range(i):
            borders[i, j] = borders[j, i] = _F(border[pair + j]) ** 2 * _F(LONGEST_BORDER / 255**2)
        pair += i
    for a in range(_TERMS):
        met = splat(_F(0), MAX_COLORS)
        for i in range(MAX_COLORS):
            met = muladd(load(borders, i * MAX_COLORS, MAX_COLORS), like[a, i], met)
        for b in range(a):
            length = total(met * load(like, b * MAX_COLORS, MAX_COLORS))
            ours, theirs = out[BINS + a], out[BINS + b]
            room = _F(TOUCHING**2) * min(ours, theirs) + _F(1e-9)
            ours, theirs = max(ours, out[_BLOCK + BINS + a]), max(theirs, out[_BLOCK + BINS + b])
            present = np.sqrt(min(ours + ours, _F(1)) * min(theirs + theirs, _F(1)))
            at = _APART + (a + b) % _TERMS
            out[at] = max(out[at], present * room / (room + length * length))
