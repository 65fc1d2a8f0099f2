"""Shortlist, then rerank: written once, above all stores."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from proxhist_index.inputs import whole_number
from proxhist_index.search.scorers import Scorer
from proxhist_plugin import Penalties, UsageError
from proxhist_plugin.filters import Filter, Metadata, Where, parse_filter
from proxhist_plugin.store import Candidates, Store

MAX_HITS = 10_000  # of a search through the shortlist

_LEAST_REACH = 25


@dataclass(frozen=True, slots=True)
class Hit:
    """One result. `penalties` is None if the extractor or the kind of query has none."""

    id: str
    distance: float
    penalties: Penalties | None
    metadata: Metadata


@dataclass(frozen=True, slots=True)
class Request:
    """Which of a query's hits are wanted."""

    k: int
    offset: int
    where: Filter
    exact: bool
    max_distance: float

    @classmethod
    def checked(
        cls, k: int, offset: int, where: Where, exact: bool, max_distance: float | None
    ) -> "Request":
        k, offset = whole_number(k, "k", 1), whole_number(offset, "offset", 0)
        if offset + k > MAX_HITS and not exact:
            raise UsageError(f"k plus offset is at most {MAX_HITS:,}, unless the search is exact")
        limit = math.inf if max_distance is None else max_distance
        if not (isinstance(limit, Real) and limit >= 0):
            raise UsageError(f"max_distance must be a number of at least 0, not {max_distance!r}")
        return cls(k, offset, parse_filter(where), exact, float(limit))


def find_hits(store: Store, scorer: Scorer, request: Request) -> list[Hit]:
    """One page of hits, nearest first.

    A longer shortlist can hold a row that a shorter one missed, which would shift every later
    page. So hits are dealt in tiers: each has its own shortlist, whatever the offset, and passes
    over the rows of the tiers before it. The first page needs the first tier alone.
    """
    end, limit = request.offset + request.k, request.max_distance
    if request.exact:
        pages = store.scan_records(scorer.space, request.where)
        return best_hits(scorer, pages, end, limit)[request.offset :]
    reach = _LEAST_REACH
    while reach < request.k:
        reach *= 2
    hits: list[Hit] = []
    vector = scorer.vector()
    while True:
        size = scorer.shortlist_size(min(reach, MAX_HITS))
        shortlist = store.shortlist(scorer.space, vector, size, request.where)
        taken, wanted = {hit.id for hit in hits}, min(reach, end)
        tier = [hit for hit in best_hits(scorer, [shortlist], wanted, limit) if hit.id not in taken]
        hits += tier[: wanted - len(hits)]
        if reach >= end or len(hits) < reach:
            return sorted(hits[request.offset :], key=_order)
        reach *= 4


def best_hits(
    scorer: Scorer, pages: Iterable[Candidates], k: int, limit: float = math.inf
) -> list[Hit]:
    """The k nearest candidates. Ties go by id, so every store gives one order."""
    hits: list[Hit] = []
    for page in pages:
        hits = sorted(hits + _nearest(scorer, page, k, limit), key=_order)[:k]
        limit = hits[-1].distance if len(hits) == k else limit
    return hits


def _nearest(scorer: Scorer, page: Candidates, k: int, limit: float) -> list[Hit]:
    """The page's k nearest within `limit`, and whatever ties with the last of them."""
    if not len(page.records):
        return []
    gone = 0
    while True:
        distances, last = scorer.distances(page.records, k + gone), k + gone - 1
        bound = np.partition(distances, last)[last] if last < len(distances) else limit
        near = np.flatnonzero(distances <= np.float64(min(float(bound), limit)))
        if not len(near):
            return []
        rows = page.fetch(near.tolist())
        if rows.count(None) <= gone:
            break
        gone = rows.count(None)  # deleted since the shortlist was made: the next ones move up
    parts = scorer.penalties(page.records[near])
    penalties = [None] * len(near) if parts is None else [Penalties(*p) for p in parts.tolist()]
    found = zip(rows, distances[near].tolist(), penalties, strict=True)
    return [Hit(row[0], distance, trio, row[1]) for row, distance, trio in found if row]


def _order(hit: Hit) -> tuple[float, str]:
    return hit.distance, hit.id
