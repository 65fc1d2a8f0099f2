"""One level of the tree of folders, from the counts of the folders that hold pictures."""

import os
from collections import Counter
from typing import Any

from proxhist_index import Facet

_MOST = 200


def folder_level(facets: list[Facet]) -> dict[str, Any]:
    """The deepest folder that holds them all, and the largest of the folders directly in it."""
    folders = [(value, count) for value, count in facets if isinstance(value, str)]
    shared = os.path.commonprefix([folder.rstrip(os.sep) + os.sep for folder, _ in folders])  # noqa: RUF071
    start = shared.rfind(os.sep) + 1  # of the next name; 0 if they are on several drives
    counts = Counter[str]()
    for folder, count in folders:
        if name := folder[start:].partition(os.sep)[0]:
            counts[shared[:start] + name] += count
    largest = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:_MOST]
    return {
        "folder": shared[:start].rstrip(os.sep) or shared[:start],
        "folders": [{"value": folder, "count": count} for folder, count in largest],
    }
