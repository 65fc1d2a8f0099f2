"""Shortlist, then rerank: written once, above all stores."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from proxhist_index.inputs import whole_number
from proxhist_index.search.context import CONTEXT_SIZE, Measure, Pairwise, context_order
from proxhist_index.search.hits import Hit
from proxhist_index.search.mix import Mix
from proxhist_index.search.rerank import Found, best_rows, by_distance, group_of, records_of
from proxhist_index.search.trial import TRIAL_TIER, trial_shortlist
from proxhist_plugin import UsageError
from proxhist_plugin.filters import Filter, Where, parse_filter
from proxhist_plugin.store import Store

MAX_HITS = 10_000  # of a search through the shortlist
_FIRST_TIER = 25  # hits
_LONGEST_SHORTLIST = 50_000  # a search that needs more scores every row


@dataclass(frozen=True, slots=True)
class Request:
    """Which of a query's hits are wanted."""

    k: int
    offset: int
    where: Filter
    exact: bool
    max_distance: float
    context: bool = False
    group_by: str | None = None

    @classmethod
    def checked(
        cls,
        k: int,
        offset: int,
        where: Where,
        exact: bool,
        max_distance: float | None,
        context: bool = False,
        group_by: str | None = None,
    ) -> "Request":
        k, offset = whole_number(k, "k", 1), whole_number(offset, "offset", 0)
        if offset + k > MAX_HITS and not exact:
            raise UsageError(f"k plus offset is at most {MAX_HITS:,}, unless the search is exact")
        limit = math.inf if max_distance is None else max_distance
        if not (isinstance(limit, Real) and limit >= 0):
            raise UsageError(f"max_distance must be a number of at least 0, not {max_distance!r}")
        if not (group_by is None or isinstance(group_by, str)):
            raise UsageError(f"group_by is one key, as in 'sku', not {group_by!r:.60}")
        return cls(k, offset, parse_filter(where), exact, float(limit), bool(context), group_by)


def find_hits(store: Store, mix: Mix, request: Request) -> list[Hit]:
    """One page of hits, best first.

    A longer shortlist can hold a row that a shorter one missed, which would shift every later
    page. So hits are dealt in tiers: each has its own shortlist, whatever the offset, and passes
    over the rows of the tiers before it. The first page needs the first tier alone.
    """
    end = request.offset + request.k
    dealt: dict[object, Found] = {}  # by group, in their order
    for found in _in_context(store, mix, request) if request.context else ():
        dealt.setdefault(found.group, found)
    first = list(dealt.values())
    tier = end if request.exact else TRIAL_TIER if store.ordered_shortlists else _FIRST_TIER
    while tier < request.k:
        tier *= 2
    while len(dealt) < end:
        if tier > len(dealt):
            wanted = min(tier, end)
            for found in _nearest(store, mix, request, tier, wanted, request.max_distance):
                if len(dealt) < wanted:
                    dealt.setdefault(found.group, found)
            if len(dealt) < wanted:
                break
        tier *= 4
    ordered = list(dealt.values())
    later = sorted(ordered[max(request.offset, len(first)) : end], key=by_distance)
    return _hits(mix, first[request.offset : end] + later)


def _in_context(store: Store, mix: Mix, request: Request) -> list[Found]:
    """The nearest rows, reordered by their own neighborhoods. `max_distance` then thins them."""
    scorers = [part.scorer for part in mix.parts if isinstance(part.scorer, Pairwise)]
    if len(scorers) < len(mix.parts):
        raise UsageError("context reorders a search by example, not one by colors or by a sketch")
    plain = Request(CONTEXT_SIZE, 0, request.where, request.exact, math.inf)
    # Only the first of them need be the true nearest: the others just lend their neighborhoods.
    nearest = _nearest(store, mix, plain, CONTEXT_SIZE // 4, CONTEXT_SIZE, math.inf)
    if not nearest:
        return []
    distances = np.array([found.distance for found in nearest], np.float32)
    weights, records = [part.weight for part in mix.parts], records_of(mix, nearest).values()
    measures = list(map(Measure, weights, scorers, records))
    ordered = (nearest[n] for n in context_order(distances, measures))
    return [
        found._replace(group=group_of(found.row, request.group_by))
        for found in ordered
        if found.distance <= request.max_distance
    ]


def _nearest(
    store: Store, mix: Mix, request: Request, tier: int, wanted: int, limit: float
) -> list[Found]:
    """The `wanted` nearest rows, or groups, in a shortlist that is long enough for `tier` of them.

    Rows that the query rules out, and further rows of one group, use a shortlist up. It is then
    made longer, which must not depend on `wanted`, or pages would draw on different shortlists.
    """
    if not (request.exact or request.group_by) and (
        page := trial_shortlist(store, mix, request.where, max(tier, wanted))
    ):
        return best_rows(mix, [page], wanted, limit, None)[0]
    sizes = [lead.scorer.shortlist_size(min(tier, MAX_HITS)) for lead in mix.leads]
    while not request.exact:
        pages = [
            store.shortlist(scorer.space, vector, size, request.where, mix.spaces_beside(scorer))
            for (scorer, vector), size in zip(mix.leads, sizes, strict=True)
        ]
        if request.group_by is None:
            found, eligible = best_rows(mix, pages, wanted, limit, None)
        else:
            found = best_rows(mix, pages, tier, math.inf, request.group_by)[0]
            found, eligible = [f for f in found if f.distance <= limit][:wanted], len(found)
        lengths = (len(page.records[mix.spaces[0]]) for page in pages)
        holds_every_row = any(length < size for length, size in zip(lengths, sizes, strict=True))
        if eligible >= min(tier, MAX_HITS) or holds_every_row:
            return found
        sizes = [4 * size for size in sizes]
        if max(sizes) > _LONGEST_SHORTLIST:
            break
    scan = store.scan_records(mix.spaces, request.where)
    return best_rows(mix, scan, wanted, limit, request.group_by)[0]


def _hits(mix: Mix, found: list[Found]) -> list[Hit]:
    details = mix.details(records_of(mix, found)) if found else []
    return [
        Hit(f.row.id, f.distance, penalties, f.row.metadata, f.row.facts, parts)
        for f, (penalties, parts) in zip(found, details, strict=True)
    ]
