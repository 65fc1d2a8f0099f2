"""A summary for distances that match colors by a hard threshold.

Such a distance is no inner product, so nothing derives a vector from it. A small network, fitted
by tuning/paper_summaries.py, learns to put a picture near those that the distance ranks first. It
passes each color through two layers, adds the results up, and passes the sum through two more.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from proxhist_plugin.extractor import Floats
from proxhist_plugin.support.checksums import checksum_of

_CHUNK = 1024  # pictures; bounds the hidden layers' memory


def color_inputs(palettes: Floats) -> Floats:
    """(pictures, colors, 6) values of about unit size. The first is 1 for a color in use."""
    light, u, v, weight = np.moveaxis(palettes, 2, 0)
    inputs = [
        weight > 0,
        (light - 50) / 20,
        u / 20,
        v / 20,
        5 * weight - 1,
        np.log(weight + 0.01) + 2,
    ]
    return np.stack(inputs, axis=2, dtype=np.float32)


def forward(layers: Sequence[Any], inputs: Any) -> Any:
    """The network, on numpy arrays or torch tensors. `layers` alternates weights and biases."""

    def layer(number: int, values: Any) -> Any:
        return values @ layers[2 * number] + layers[2 * number + 1]

    pictures, colors, width = inputs.shape
    each = layer(1, layer(0, inputs.reshape(-1, width)).clip(min=0)).clip(min=0)
    pooled = (each.reshape(pictures, colors, -1) * inputs[..., :1]).sum(1)
    vectors = layer(3, layer(2, pooled).clip(min=0))
    return vectors / (vectors * vectors).sum(1)[:, None] ** 0.5


def embed(extractor: str, inputs: Floats) -> Floats:
    """Unit vectors, by the network that was fitted to this extractor."""
    layers = _layers(extractor)
    vectors = np.empty((len(inputs), len(layers[-1])), np.float32)
    for start in range(0, len(inputs), _CHUNK):
        vectors[start : start + _CHUNK] = forward(layers, inputs[start : start + _CHUNK])
    return vectors


def network_file(extractor: str) -> Path:
    return Path(__file__).with_name(f"{extractor}.npz")


def network_version(extractor: str) -> str:
    """A `summary_version` that changes with every fit."""
    return f"1-{checksum_of([network_file(extractor)])}"


@cache
def _layers(extractor: str) -> tuple[Floats, ...]:
    with np.load(network_file(extractor)) as arrays:
        return tuple(arrays[name].astype(np.float32) for name in arrays.files)
