"""What a picture's color record says in words: its colors' names, and whether it is monochrome."""

from typing import Any

import numpy as np

from proxhist_plugin.color.names import EVERYDAY
from proxhist_plugin.color.oklab import CELL_BITS, ORIGIN, STEPS, table
from proxhist_plugin.color.records import areas, fields
from proxhist_plugin.extractor import Records

_GOOD_PART = 0.15  # of the subject: a name that covers this much is one of its `colors`
_ONE_CAST = 4.0  # how far, in the mean, a monochrome picture's colors stray from its mean cast


def color_facts(records: Records) -> list[dict[str, Any]]:
    """For each color record, the facts `color`, `colors` (largest first) and `monochrome`."""
    rows = fields(records)
    cells = tuple(np.moveaxis(rows["point"] >> CELL_BITS, 1, 0))
    named = np.stack([table(name)[cells] for name in EVERYDAY], axis=-1).argmax(axis=-1)
    shares = np.zeros((len(rows), len(EVERYDAY)), np.float32)
    np.add.at(shares, (np.arange(len(rows))[:, None], named), areas(rows, True))
    order = np.argsort(-shares, axis=1, stable=True)
    counts = np.maximum((shares >= _GOOD_PART).sum(axis=1), 1)

    area = areas(rows, False)[:, None]
    chroma = (rows["point"][:, 1:] - ORIGIN[1]) / STEPS
    stray = np.linalg.norm(chroma - (chroma * area).sum(axis=2, keepdims=True), axis=1)
    monochrome = (stray * area[:, 0]).sum(axis=1) < _ONE_CAST
    return [
        {"color": EVERYDAY[ns[0]], "colors": [EVERYDAY[n] for n in ns[:count]], "monochrome": one}
        for ns, count, one in zip(order.tolist(), counts.tolist(), monochrome.tolist(), strict=True)
    ]
