"""Shortlist vectors for search by color: high inner products go with low `ColorMatcher` distances.

A picture's vector has these parts, in order:

- for the whole picture, a soft histogram over `BINS` fixed colors, which serves any query color,
  and the coverage of each everyday name;
- the same for its subject;
- one slot for each everyday name, which together say which pairs of names lie apart;
- one number that brings the norm to 1.

It holds roots of the shares, which favors pictures that have a little of all of a query's colors.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.names import EVERYDAY, Color, everyday_names, regions
from proxhist_plugin.color.oklab import (
    ALIKE,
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
from proxhist_plugin.color.scoring import AT_A_BORDER, PRESENT, TOUCHING
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.extractor import Records
from proxhist_plugin.support.checksums import checksum_of
from proxhist_plugin.support.simd import convert, load, muladd, splat, store, total

VERSION = f"5-{checksum_of([TABLES])}"  # raise the number when vectors, records or facts change
BINS = 38

_F = np.float32
_NAMES = len(EVERYDAY)
_BLOCK = BINS + _NAMES
_APART = 2 * _BLOCK
DIMENSION = _APART + _NAMES + 1  # the last number brings the norm to 1

_BIN_WIDTH = 20.0
_SCALE = 0.35  # leaves nearly every vector room for its last number
_ROOT = 1 / 3  # of a name's coverage: near enough to a logarithm to follow a geometric mean
_APART_SCALE = 0.5  # so that a vector index groups pictures by color, and not by these slots
_NEAR_MISS = 0.02  # the weight of a pair that lies apart, if one of its colors is only a trace
# Weights in a query's vector, beside about 1 for its wanted colors.
_PULL_APART, _PUSH_EXCLUDED = 12.0, 0.5
_PUSH_OTHER_BINS, _PUSH_OTHER_NAMES = 0.4, 0.7


def color_vectors(records: Records) -> Floats:
    """(n, DIMENSION) unit vectors."""
    rows = fields(records)
    out = np.zeros((len(rows), DIMENSION), np.float32)
    _describe(rows, areas(rows, False), subject_areas(rows), _bins(), regions(), out)
    for start in (0, _BLOCK):
        out[:, start : start + BINS] **= 0.5
        out[:, start + BINS : start + _BLOCK] **= _ROOT
    out[:, _APART:] = _APART_SCALE * out[:, _APART:] ** _ROOT
    out *= _SCALE
    out[:, -1] = np.sqrt(np.maximum(1 - np.square(out).sum(axis=1), 0))
    return out / np.linalg.norm(out, axis=1, keepdims=True)


def query_vector(query: ColorQuery) -> Floats:
    """The unit vector to shortlist by."""
    vector = np.zeros(DIMENSION, np.float32)
    block = vector[_BLOCK * query.ignore_background :][:_BLOCK]
    if query.mode == "within":
        block += _within([color for color, _ in query.colors])
    else:
        for color, share in query.wanted:
            if query.mode == "contains":
                share = 1 / len(query.wanted)  # the exact score weighs all colors alike
            block += share * _features(color)
            if query.mode == "consists" and color.region:  # its cost also grows with the plain gap
                block += share * _features(replace(color, region=None))
        block[:BINS] **= 0.5
        block[BINS:] **= 1 - _ROOT
    for color in query.exclude:
        block -= _PUSH_EXCLUDED * np.sqrt(_features(color))
    for pair in query.apart_from:
        a, b = map(_name_of, pair)
        vector[_APART + (a + b) % _NAMES] += _PULL_APART * (a != b) / len(query.apart_from)
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def _within(colors: list[Color]) -> Floats:
    """Weights that reward the bins and names inside a palette, and punish all others."""
    bins, names = np.zeros(BINS, np.float32), np.zeros(_NAMES, np.float32)
    cells = tuple(_bins().astype(np.intp).T >> CELL_BITS)
    for color in colors:
        names[_name_of(color)] = 1
        like = regions()[cells][:, _name_of(color)] if color.region else _features(color)[:BINS]
        bins = np.maximum(bins, like / like.max())
    named = sum(color.region is not None for color in colors) / len(colors)
    weights = [(1 - named) * (bins - _PUSH_OTHER_BINS), named * (names - _PUSH_OTHER_NAMES)]
    return np.concatenate(weights, dtype=np.float32)


def _features(color: Color) -> Floats:
    """Where one color shows in a block: as its name, or else spread over the bins around it."""
    block = np.zeros(_BLOCK, np.float32)
    if color.region:
        block[BINS + _name_of(color)] = 1
    else:
        like = likeness(gaps(point_bytes([color.rgb]), _bins())[0], STEPS * _BIN_WIDTH)
        block[:BINS] = like / like.sum()
    return block


def _name_of(color: Color) -> int:
    """The number of the everyday name that fits best."""
    if color.region:
        return EVERYDAY.index(color.region)
    return int(everyday_names(color.rgb))


@cache
def _bins() -> Floats:
    return table("bins") * _F(STEPS) + ORIGIN


@kernel
def _describe(
    rows: Any, whole: Floats, subject: Floats, bins: Floats, regions: NDArray[np.uint8], out: Floats
) -> None:
    like = np.empty((_BLOCK, MAX_COLORS), np.float32)
    borders, sizes = np.zeros((MAX_COLORS, MAX_COLORS), np.float32), np.empty(_NAMES, np.float32)
    for row in range(len(rows)):
        _memberships(rows[row].point, bins, regions, like)
        for feature in range(_BLOCK):
            member = load(like, feature * MAX_COLORS, MAX_COLORS)
            out[row, feature] = total(member * load(whole, row * MAX_COLORS, MAX_COLORS))
            out[row, _BLOCK + feature] = total(member * load(subject, row * MAX_COLORS, MAX_COLORS))
        _apart(rows[row].border, whole[row], like[BINS:], borders, sizes, out[row])


@kernel
def _memberships(point: Any, bins: Floats, regions: NDArray[np.uint8], like: Floats) -> None:
    """Fill like[bin or name, color]. A color's shares of the bins add up to 1, and fall steeply
    with distance. Its likeness to each name comes from the name's region.
    """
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
        for name in range(_NAMES):
            like[BINS + name, c] = (_F(regions[x, y, z, name]) * _F(1 / 255)) ** 2


@kernel
def _apart(
    border: Any, area: Floats, like: Floats, borders: Floats, sizes: Floats, out: Floats
) -> None:
    """Score every pair of names for lying apart, as `ColorMatcher` would, into the pair's slot.

    There are 136 pairs and 17 slots. Names a and b use slot (a + b) mod 17, which keeps the best
    score of its 8 pairs. No two of those have a name in common, so a query that also asks for both
    names' coverage finds the pair that it means.
    """
    pair = 0
    for i in range(MAX_COLORS):
        for j in range(i):
            borders[i, j] = borders[j, i] = _F(border[pair + j]) ** 2 * _F(LONGEST_BORDER / 255**2)
        pair += i
    for name in range(_NAMES):
        for c in range(MAX_COLORS):
            like[name, c] = min(like[name, c] * _F(1 / AT_A_BORDER), _F(1))
        sizes[name] = total(load(like, name * MAX_COLORS, MAX_COLORS) * load(area, 0, MAX_COLORS))
    for a in range(_NAMES):
        met = splat(_F(0), MAX_COLORS)
        for i in range(MAX_COLORS):
            met = muladd(load(borders, i * MAX_COLORS, MAX_COLORS), like[a, i], met)
        for b in range(a):
            length = total(met * load(like, b * MAX_COLORS, MAX_COLORS))
            room = _F(TOUCHING**2) * min(sizes[a], sizes[b]) + _F(1e-9)
            apart = (room - length * length) / (room + length * length)
            ours = max(out[BINS + a], out[_BLOCK + BINS + a])
            theirs = max(out[BINS + b], out[_BLOCK + BINS + b])
            if apart > 0:
                present = np.sqrt(min(ours + ours, _F(1)) * min(theirs + theirs, _F(1)))
                if min(ours, theirs) < PRESENT * ALIKE:  # a near miss must not hide a real match
                    present *= _F(_NEAR_MISS)
                at = _APART + (a + b) % _NAMES
                out[at] = max(out[at], present * apart)
