"""Brightness keys: unit vectors that are near for two versions with the same frame.

They find what the summary cannot, because it describes colors: gray versions, and those where a
border or a backdrop adds a color.
"""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.composition import BRIGHTNESS_GRID
from proxhist_plugin.extractor import Floats

Brightness = NDArray[np.uint8]  # (n, BRIGHTNESS_GRID, BRIGHTNESS_GRID)

_WAVES = np.arange(8, dtype=np.float32)
KEY = len(_WAVES) ** 2
# Photos have far more of the slow waves than of the quick ones. This evens them out in part.
_GAINS = np.sqrt(np.hypot(_WAVES, _WAVES[:, None]))
MIRRORED = np.tile((-1) ** _WAVES, len(_WAVES))  # a key times this is the mirrored picture's
WHOLE = np.array([[0, 0, BRIGHTNESS_GRID, BRIGHTNESS_GRID]], np.float32)

_CENTERS = np.arange(BRIGHTNESS_GRID, dtype=np.float32) + 0.5
_PLAIN = 4  # levels by which a border's cells may differ from its corner
_LEAST_CONTENT = 6  # cells


def brightness_keys(grids: Brightness, frames: Floats = WHOLE) -> Floats:
    """(n, KEY) keys of what lies within the frames."""
    waves = _cosines(frames[:, 1::2]) @ grids.astype(np.float32) @ _cosines(frames[:, ::2]).mT
    keys = (waves * _GAINS).reshape(-1, KEY)
    return keys / (np.linalg.norm(keys, axis=1, keepdims=True) + np.float32(1))


def content_frames(grids: Brightness) -> Floats:
    """(n, 4) left, top, right and bottom, in cells, of what a plain border or bars enclose.

    `WHOLE` for a grid that has none.
    """
    offsets = np.subtract(grids, grids[:, :1, :1], dtype=np.float32)
    spans = np.stack([_content(offsets.mT), _content(offsets)], axis=2)  # n, start or stop, x or y
    enclosed = (spans[:, 0] >= 1) & (spans[:, 1] <= BRIGHTNESS_GRID - 1)
    large = (spans[:, 1] - spans[:, 0] >= _LEAST_CONTENT).all(axis=1)
    return np.where(np.reshape(enclosed.any(axis=1) & large, (-1, 1)), spans.reshape(-1, 4), WHOLE)


def _content(offsets: Floats) -> Floats:
    """(n, 2): where the rows that differ from the corner start and stop, in fractions of a cell."""
    edges, n = [], np.arange(len(offsets))
    busy = np.abs(offsets).max(axis=2) > _PLAIN
    for rows, is_busy in ((offsets, busy), (offsets[:, ::-1], busy[:, ::-1])):
        first = np.minimum(is_busy.argmax(axis=1), BRIGHTNESS_GRID - 2)
        # The first such row is a blend of the border and of something like the next row.
        blend, inside = rows[n, first], rows[n, first + 1]
        covered = np.clip(np.vecdot(blend, inside) / (np.vecdot(inside, inside) + 1), 0, 1)
        edges.append(first + np.where(covered < 0.85, 1 - covered, 0))
    return np.stack([edges[0], BRIGHTNESS_GRID - edges[1]], axis=1).astype(np.float32)


def _cosines(spans: Floats) -> Floats:
    """(n, waves, cells) over the cells wholly within each span. All but the first sum to 0."""
    start, stop = spans[:, :1, None], spans[:, 1:, None]
    inside = (start <= _CENTERS - 0.5) & (stop >= _CENTERS + 0.5)
    cosines = np.cos(np.pi * _WAVES[:, None] * (_CENTERS - start) / (stop - start)) * inside
    means = cosines[:, 1:].sum(axis=2, keepdims=True) / inside.sum(axis=2, keepdims=True)
    cosines[:, 1:] -= means.astype(np.float32) * inside
    return cosines
