"""The fitted tables that ship with the package. `python -m tuning` makes them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from proxhist_plugin.dominant_colors import Floats

TABLES = Path(__file__).with_name("tables.npz")


class Placement(NamedTuple):
    """From a color's features to its place in each penalty's space. See `records.py`."""

    first: Floats  # (hidden, features)
    first_context: Floats  # (features + 1, hidden), for the picture's mean features and 1
    second: Floats  # (coordinates + 3, features + hidden); the last rows are each color's salience
    second_context: Floats  # (features + 1, coordinates + 3)
    gamma: Floats  # (3,): how far each penalty evens out large and small areas
    mix: Floats  # (3,): the penalties' default weights


class Projection(NamedTuple):
    """From a record to a vector, through its matches with fixed colors. See `landmarks.py`."""

    landmarks: Floats  # (blocks, coordinates + 3, 16), each block laid out as a widened record
    parts: Floats  # (blocks,): the penalty in whose space the block lies
    matrix: Floats  # (blocks * 16 + 1, length), for the matches and 1


class Tables(NamedTuple):
    placement: Placement
    crowding: Projection  # gives the hidden units of the estimate of crowding
    crowding_out: Floats  # (hidden + 3,): their weights, an offset, and the least and most
    summary: Projection


@cache
def tables() -> Tables:
    with np.load(TABLES) as stored:
        arrays = [stored[f"arr_{n}"].astype(np.float32) for n in range(len(stored))]
    return Tables(
        Placement(*arrays[:6]), Projection(*arrays[6:9]), arrays[9], Projection(*arrays[10:])
    )
