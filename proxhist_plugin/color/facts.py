"""What a picture's color record says in words: its colors' names, and whether it is monochrome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.monochrome import is_monochrome
from proxhist_plugin.color.names import EVERYDAY, regions
from proxhist_plugin.color.oklab import CELL_BITS, Floats
from proxhist_plugin.color.records import fields, subject_areas
from proxhist_plugin.compiled import kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.extractor import Records

_GOOD_PART = 0.15  # of the subject: a name that covers this much is one of its `colors`


def color_facts(records: Records) -> list[dict[str, Any]]:
    """For each color record, the facts `color`, `colors` and `monochrome`.

    `color` is the everyday name that covers most of the subject, as a search by that name counts
    it. `colors` starts with it, and goes on with the other names that cover a good part.
    """
    rows = fields(records)
    coverage, share = _by_name(rows, subject_areas(rows), regions())
    listed = share >= _GOOD_PART
    listed[np.arange(len(rows)), coverage.argmax(axis=1)] = True
    order = np.argsort(np.where(listed, -coverage, 1), axis=1, stable=True)
    counts, monochrome = listed.sum(axis=1), is_monochrome(rows)
    return [
        {"color": EVERYDAY[names[0]], "colors": [EVERYDAY[n] for n in names[:k]], "monochrome": one}
        for names, k, one in zip(order.tolist(), counts.tolist(), monochrome.tolist(), strict=True)
    ]


@kernel
def _by_name(rows: Any, area: Floats, regions: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    """(n, names) each name's coverage, and the share of the colors that it fits best."""
    coverage = np.zeros((len(rows), regions.shape[3]), np.float32)
    share = np.zeros_like(coverage)
    for row in range(len(rows)):
        point = rows[row].point
        for c in range(MAX_COLORS):
            x, y, z = point[0, c] >> CELL_BITS, point[1, c] >> CELL_BITS, point[2, c] >> CELL_BITS
            roots, best = regions[x, y, z], 0
            for name in range(len(roots)):
                coverage[row, name] += area[row, c] * np.float32(roots[name]) ** 2
                best = name if roots[name] > roots[best] else best
            share[row, best] += area[row, c]
    return coverage, share
