"""Shortlist, then rerank: written once, above all stores."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from proxhist_plugin import Extractor, Penalties
from proxhist_plugin.extractor import Floats, Records
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Candidates


@dataclass(frozen=True, slots=True)
class Hit:
    """One result. `penalties` is None if the extractor or the kind of query has none."""

    id: str
    distance: float
    penalties: Penalties | None
    metadata: Metadata


class Scorer(Protocol):
    """A query, ready to run."""

    def distances(self, records: Records) -> Floats: ...

    def penalties(self, records: Records) -> Floats | None: ...


@dataclass(frozen=True)
class ExampleScorer:
    """The extractor's own distance from one picture. `weights` is None if it has no penalties."""

    fex: Extractor
    record: Records
    weights: Floats | None

    def distances(self, records: Records) -> Floats:
        parts = self.penalties(records)
        return self.fex.score(self.record, records) if parts is None else parts.sum(axis=1)

    def penalties(self, records: Records) -> Floats | None:
        if self.weights is None:
            return None
        return self.fex.require("penalties").score_penalties(self.record, records, self.weights)


def best_hits(scorer: Scorer, pages: Iterable[Candidates], k: int) -> list[Hit]:
    """The k nearest candidates. Equal distances go by id, so every store gives one order."""
    hits: list[Hit] = []
    for page in pages:
        distances = scorer.distances(page.records)
        limit = np.partition(distances, k - 1)[k - 1] if len(distances) > k else np.inf
        limit = min(limit, hits[-1].distance) if len(hits) == k else limit
        near = np.flatnonzero(distances <= limit)
        parts = scorer.penalties(page.records[near])
        for n, (position, row) in enumerate(zip(near, page.fetch(near.tolist()), strict=True)):
            if row is not None:
                penalties = None if parts is None else Penalties(*parts[n].tolist())
                hits.append(Hit(row[0], float(distances[position]), penalties, row[1]))
        hits = sorted(hits, key=lambda hit: (hit.distance, hit.id))[:k]
    return hits
