"""A collection's embedding: what its header says of it, and the plugin that makes it."""

from typing import Any

import numpy as np
from PIL import Image

from proxhist_plugin import Embedder
from proxhist_plugin.settings import measuring_values

_PROBE = 12  # numbers


def own_embedding(dimension: int) -> dict[str, Any]:
    """`Header.embedding` for vectors that the user brings."""
    return {"name": None, "dimension": dimension, "settings": {}}


def plugin_embedding(embedder: Embedder) -> dict[str, Any]:
    """`Header.embedding` for a plugin's vectors. This loads its model.

    A model's name or folder does not say which weights it has. So the header keeps the start of
    its vector for a fixed picture, the probe, which tells one model from another.
    """
    embedder.ensure_set_up()
    ramps = [Image.linear_gradient("L"), Image.radial_gradient("L")]
    picture = Image.merge("RGB", [*ramps, ramps[0].rotate(90)])
    (vector,) = np.asarray(embedder.embed([picture.resize((embedder.side,) * 2)]), np.float64)
    return {
        "name": embedder.name,
        "dimension": len(vector),
        "settings": measuring_values(embedder.settings),
        "probe": np.round(vector[:_PROBE] / np.linalg.norm(vector), 3).tolist(),
    }
