"""Search by example: shortlisted by the extractor's summary, and ordered by its distance."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from proxhist_index.search.spaces import Derived, Material, QueryKind
from proxhist_plugin import Descriptor, Extractor
from proxhist_plugin.extractor import Floats, HasPenalties, Records
from proxhist_plugin.penalties import Weights, resolve_weights
from proxhist_plugin.store import Space


def _space(fex: Extractor, embedding: Any) -> Space:
    record_size = fex.prepare(np.zeros(0, fex.layout)).shape[1]
    return Space(fex.summary_length, record_size, fex.summary_version)


def _derive(rows: Material, space: Space) -> Derived:
    return Derived(rows.summaries, rows.records)


KIND = QueryKind("summary", _space, _derive)


class ExampleScorer:
    """The extractor's own distance from one picture, or its mean from several."""

    space = KIND.name

    def __init__(
        self, fex: Extractor, examples: Sequence[Descriptor], weights: Weights | None
    ) -> None:
        self.fex, self.examples = fex, examples
        self._records = fex.records(examples)
        self._trio: HasPenalties | None = None
        self._reweighted = False
        if weights is not None or "penalties" in fex.capabilities():
            self._trio = trio = fex.require("penalties")
            self._weights = resolve_weights(weights, trio.default_weights)
            self._reweighted = weights is not None

    def vector(self) -> Floats:
        summaries = self.fex.summarize(self._records)
        if len(summaries) == 1:
            return summaries[0]
        mean = summaries.mean(axis=0)  # a mean of inner products is one, too
        return mean / max(float(np.linalg.norm(mean)), 1e-12)

    def shortlist_size(self, k: int) -> int:
        widening = 4.0 if self._reweighted or len(self._records) > 1 else 1.0
        if self._reweighted and self._trio:  # a summary says least of what weighs least by default
            raised = self._weights / np.maximum(self._trio.default_weights, 1e-6)
            widening = min(max(widening, 2 * raised.max()), 16)
        return int(widening * self.fex.shortlist_floor + min(widening, 4) * 3 * k)

    def trial_size(self, k: int) -> int:
        return self.shortlist_size(k) // 8 + 3 * k

    def records(self, descriptors: Sequence[Descriptor]) -> Records:
        return self.fex.records(descriptors)

    def distances(self, records: Records, k: int | None = None) -> Floats:
        return self._mean(lambda example: self.between(example, records))

    def penalties(self, records: Records) -> Floats | None:
        if self._trio is None:
            return None
        return self._mean(lambda example: self._parts(example, records))

    def vectors(self, records: Records) -> Floats:
        return self.fex.summarize(records)

    def between(self, record: Records, records: Records) -> Floats:
        """The distances from one row to others, weighted as this query's are."""
        if self._reweighted:
            return self._parts(record, records).sum(axis=1)
        return self.fex.score(record, records)

    def _parts(self, example: Records, records: Records) -> Floats:
        assert self._trio is not None
        return self._trio.score_penalties(example, records, self._weights)

    def _mean(self, score: Callable[[Records], Floats]) -> Floats:
        first, *others = map(score, self._records)
        return np.mean([first, *others], axis=0) if others else first
