"""Results as JSON data, the same on the command line and over HTTP."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_index import Collection, Explanation, Hit, Swatch, palette
from proxhist_plugin import DescriptorError, Penalties
from proxhist_plugin.penalties import MEANINGS
from proxhist_plugin.store import Row


def hit_data(hit: Hit) -> dict[str, Any]:
    penalties = _penalties_data(hit.penalties)
    return {
        "id": hit.id,
        "distance": hit.distance,
        "penalties": penalties,
        "metadata": hit.metadata,
        "picture": hit.picture,
    } | _parts_data(hit.parts)


def _penalties_data(parts: Penalties | None) -> dict[str, float] | None:
    """Quicker than `dict(parts)`, which shows in a server's rate."""
    if parts is None:
        return None
    return {"mismatch": parts.mismatch, "global": parts.global_, "spatial": parts.spatial}


def _parts_data(parts: dict[str, float] | None) -> dict[str, Any]:
    """JSON has no infinity."""
    return (
        {"parts": {k: v if math.isfinite(v) else None for k, v in parts.items()}} if parts else {}
    )


def palette_data(swatches: Iterable[Swatch]) -> list[dict[str, Any]]:
    return [
        {"hex": swatch.hex, "weight": swatch.weight, "name": swatch.name} for swatch in swatches
    ]


def explanation_data(why: Explanation) -> dict[str, Any]:
    def side(swatches: Iterable[Swatch], unmatched: Iterable[float]) -> list[dict[str, Any]]:
        pairs = zip(palette_data(swatches), unmatched, strict=True)
        return [swatch | {"unmatched": left} for swatch, left in pairs]

    why = untangled(why)
    return {
        "distance": why.distance if math.isfinite(why.distance) else None,
        "penalties": _penalties_data(why.penalties),
        "matched": why.matched,
        "query": side(why.query, why.unmatched_query),
        "picture": side(why.picture, why.unmatched_picture),
        "matches": [asdict(match) for match in why.matches],
        "conditions": [
            asdict(each) | {"colors": list(each.colors), "text": str(each)}
            for each in why.conditions
        ],
    } | _parts_data(why.parts)


def untangled(why: Explanation) -> Explanation:
    """The same explanation, with both palettes ordered so that matching colors lie opposite."""
    flow = np.zeros((len(why.query), len(why.picture)))
    for match in why.matches:
        flow[match.query, match.picture] = match.weight
    ours = sorted(range(len(flow)), key=lambda i: -sum(bytes.fromhex(why.query[i].hex[1:])))
    for _ in range(3):
        theirs = _by_mean_place(flow[ours])
        ours = _by_mean_place(flow.T[theirs])
    matches = (
        replace(m, query=ours.index(m.query), picture=theirs.index(m.picture)) for m in why.matches
    )
    return replace(
        why,
        query=tuple(why.query[i] for i in ours),
        picture=tuple(why.picture[j] for j in theirs),
        matches=tuple(matches),
        unmatched_query=tuple(why.unmatched_query[i] for i in ours),
        unmatched_picture=tuple(why.unmatched_picture[j] for j in theirs),
    )


def _by_mean_place(flow: NDArray[np.float64]) -> list[int]:
    """The columns, in the order of the mean row that each draws from. Empty ones come last."""
    total = flow.sum(axis=0)
    mean = np.arange(len(flow)) @ flow / np.where(total > 0, total, np.nan)
    return np.argsort(mean, stable=True).tolist()


def collection_data(collection: Collection) -> dict[str, Any]:
    fex = collection.extractor
    return {
        "count": collection.count(),
        "extractor": fex.name,
        "settings": fex.setting_values(),
        "capabilities": list(fex.capabilities()),
        "penalties": dict(MEANINGS) if "penalties" in fex.capabilities() else {},
        "format_version": fex.format_version,
        "summary_version": fex.summary_version,
        "summary_length": fex.summary_length,
    }


def stored_palettes(collection: Collection, ids: list[str]) -> list[list[Swatch]]:
    """Each row's palette. Empty if the row has gone or is damaged, or the extractor has none."""
    fex = collection.extractor

    def of(row: Row | None) -> list[Swatch]:
        with suppress(DescriptorError):
            return palette(fex.from_bytes(row.descriptor), fex) if row else []
        return []

    if "colors" not in fex.capabilities():
        return [[] for _ in ids]
    distinct = list(dict.fromkeys(ids))
    palettes = dict(zip(distinct, map(of, collection.store.get(distinct)), strict=True))
    return [palettes[id_] for id_ in ids]
