"""The fitted tables that ship with the package. `python -m tuning` makes them."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from proxhist_plugin.dominant_colors import Floats

TABLES = files(__package__) / "tables.npz"


class Placement(NamedTuple):
    """From a color's features to its place in each penalty's space. See `records.py`."""

    first: Floats  # (hidden, features)
    first_context: Floats  # (hidden, features + 1), applied to the picture's mean features and 1
    second: Floats  # (coordinates + 3, features + hidden); the last rows are each color's salience
    second_context: Floats  # (coordinates + 3, features + 1)
    exponents: Floats  # (3, 2): each penalty's α and γ
    mix: Floats  # (3,): the penalties' default weights


class Projection(NamedTuple):
    """From a record to its summary and its crowding. See `summary.py`."""

    landmarks: Floats  # (blocks, coordinates + 3, 16), each block laid out as a widened record
    parts: Floats  # (blocks,): the penalty whose space the block lies in
    matrix: Floats  # (blocks * 16 + 1, summary length); the last row is added


@cache
def tables() -> tuple[Placement, Projection]:
    with TABLES.open("rb") as file, np.load(file) as arrays:
        loaded = {name: arrays[name].astype(np.float32) for name in arrays}
    return (
        Placement(*(loaded[name] for name in Placement._fields)),
        Projection(*(loaded[name] for name in Projection._fields)),
    )
