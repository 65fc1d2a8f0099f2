"""The fitted tables that ship with the package. `python -m tuning` makes them."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from proxhist_plugin.default.areas import Profile
from proxhist_plugin.dominant_colors import Floats

TABLES = Path(__file__).with_name("tables.npz")


class Placement(NamedTuple):
    """From a color's features to its coordinates and amplitude in each penalty (`records.py`)."""

    first: Floats  # (hidden, features)
    first_context: Floats  # (features + 1, hidden), for the picture's mean features and 1
    second: Floats  # (coordinates + 3, features + hidden); the last rows are each color's salience
    second_context: Floats  # (features + 1, coordinates + 3)
    gamma: Floats  # (3,): how far each penalty evens out large and small areas
    mix: Floats  # (3,): the penalties' default weights
    slope: Floats  # (1,): how fast two pictures' agreement in area falls (`areas.py`)


class Projection(NamedTuple):
    """From a record to a vector, by its matches with fixed colors and profiles (`landmarks.py`)."""

    landmarks: Floats  # (blocks, coordinates + 3, 16), each block laid out as a widened record
    parts: Floats  # (blocks,): the penalty whose coordinates the block holds
    profiles: Profile  # (profiles, directions, quantiles)
    matrix: Floats  # (blocks * 16 + profiles + 1, length), for the matches and 1


class Tables(NamedTuple):
    placement: Placement
    crowding: Projection  # gives the hidden units of the estimate of crowding
    crowding_out: Floats  # (hidden + 3,): their weights, an offset, and the least and most
    summary: Projection


@cache
def tables() -> Tables:
    with np.load(TABLES) as stored:
        arrays = [stored[f"arr_{n}"] for n in range(len(stored))]
    arrays = [a if a.dtype == np.uint8 else a.astype(np.float32) for a in arrays]
    return Tables(
        Placement(*arrays[:7]), Projection(*arrays[7:11]), arrays[11], Projection(*arrays[12:])
    )
