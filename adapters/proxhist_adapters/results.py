"""Results as JSON data, the same on the command line and over HTTP."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from proxhist_index import Collection, Explanation, Hit, Swatch, palette

PENALTY_MEANINGS = {
    "mismatch": "colors that find no match",
    "global": "each color's own properties",
    "spatial": "which color lies near which",
}


def hit_data(hit: Hit) -> dict[str, Any]:
    penalties = None if hit.penalties is None else dict(hit.penalties)
    return {
        "id": hit.id,
        "distance": hit.distance,
        "penalties": penalties,
        "metadata": hit.metadata,
    }


def palette_data(swatches: Iterable[Swatch]) -> list[dict[str, Any]]:
    return [
        {"hex": swatch.hex, "weight": swatch.weight, "name": swatch.name} for swatch in swatches
    ]


def explanation_data(why: Explanation) -> dict[str, Any]:
    def side(swatches: Iterable[Swatch], unmatched: Iterable[float]) -> list[dict[str, Any]]:
        pairs = zip(palette_data(swatches), unmatched, strict=True)
        return [swatch | {"unmatched": left} for swatch, left in pairs]

    return {
        "distance": why.distance,
        "penalties": None if why.penalties is None else dict(why.penalties),
        "query": side(why.query, why.unmatched_query),
        "picture": side(why.picture, why.unmatched_picture),
        "matches": [asdict(match) for match in why.matches],
    }


def collection_data(collection: Collection) -> dict[str, Any]:
    fex = collection.extractor
    return {
        "count": collection.count(),
        "extractor": fex.name,
        "settings": fex.setting_values(),
        "capabilities": list(fex.capabilities()),
        "format_version": fex.format_version,
        "summary_version": fex.summary_version,
        "summary_length": fex.summary_length,
    }


def stored_palettes(collection: Collection, ids: list[str]) -> list[list[Swatch]]:
    """Each row's palette. It is empty if the row has gone or the extractor knows no colors."""
    fex = collection.extractor
    if "colors" not in fex.capabilities():
        return [[] for _ in ids]
    return [palette(item.descriptor, fex) if item else [] for item in collection.get(ids)]
