"""Pictures that tests make for themselves."""

import numpy as np
from PIL import Image


def flat(color, size=(64, 64)):
    """One color; `size` is height and width."""
    return np.full((*size, len(color)), color, np.uint8)


def photo(seed, size=(96, 128)):
    """Smooth patches of a few related colors under fine grain, different for every seed."""
    rng = np.random.default_rng(seed)
    palette = rng.integers(0, 256, (rng.integers(3, 7), 3))
    patches = palette[rng.integers(0, len(palette), rng.integers(3, 8, 2))].astype(np.uint8)
    smooth = np.asarray(Image.fromarray(patches).resize(size[::-1], Image.Resampling.BICUBIC))
    grain = rng.normal(0, rng.uniform(1, 10), (*size, 1))
    return np.clip(smooth + grain, 0, 255).astype(np.uint8)
