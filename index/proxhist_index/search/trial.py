"""A short shortlist, for a store that pays for each row that it sends.

The full shortlist is long enough for the hardest queries. For most, the best rows come early in it.
If they all lie well before the end of a short one, a better row is unlikely to lie beyond that end.
"""

from typing import Protocol, runtime_checkable

import numpy as np

from proxhist_index.search.mix import Mix
from proxhist_plugin.filters import Filter
from proxhist_plugin.store import Candidates, Store

TRIAL_TIER = 10  # hits that the first shortlist of such a store must hold
_WELL_BEFORE = 0.75  # of the shortlist's length


@runtime_checkable
class HasTrial(Protocol):
    """A scorer whose vector orders rows nearly as its distance does."""

    def trial_size(self, k: int) -> int:
        """How many rows near the vector hold the best k, for most queries."""


def trial_shortlist(store: Store, mix: Mix, where: Filter, k: int) -> Candidates | None:
    """A short shortlist that seems to hold the best k rows, or None if the full one is needed."""
    scorer, vector = mix.leads[0]
    if not (store.ordered_shortlists and len(mix.parts) == 1 and isinstance(scorer, HasTrial)):
        return None
    size = scorer.trial_size(k)
    if 2 * size > scorer.shortlist_size(k):
        return None
    page = store.shortlist(scorer.space, vector, size, where)
    if len(page.records[scorer.space]) < size:  # all the rows that match
        return page
    distances = mix.distances(page.records, k)
    best = np.argsort(distances, stable=True)[:k]
    return page if best.max() < _WELL_BEFORE * size and distances[best[-1]] < np.inf else None
