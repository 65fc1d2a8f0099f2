"""Shortlist, then rerank: written once, above all stores."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from proxhist_index.inputs import whole_number
from proxhist_index.search.context import CONTEXT_SIZE, Measure, Pairwise, context_order
from proxhist_index.search.hits import Hit
from proxhist_index.search.mix import Mix
from proxhist_index.search.trial import TRIAL_TIER, trial_shortlist
from proxhist_plugin import UsageError
from proxhist_plugin.filters import Filter, Where, fields, parse_filter
from proxhist_plugin.store import Candidates, RowInfo, Store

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


class _Found(NamedTuple):
    """A fetched candidate. They sort by distance, then by id, so every store gives one order."""

    distance: float
    row: RowInfo
    group: object
    records: tuple[np.ndarray, ...]  # in each of the mix's spaces


def find_hits(store: Store, mix: Mix, request: Request) -> list[Hit]:
    """One page of hits, best first.

    A longer shortlist can hold a row that a shorter one missed, which would shift every later
    page. So hits are dealt in tiers: each has its own shortlist, whatever the offset, and passes
    over the rows of the tiers before it. The first page needs the first tier alone.
    """
    end = request.offset + request.k
    first = _in_context(store, mix, request) if request.context else []
    dealt = {found.group: found for found in reversed(first)}  # the first of each group stays
    first = [found for found in first if dealt[found.group] is found]
    dealt = {found.group: found for found in first}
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
    later = sorted(ordered[max(request.offset, len(first)) : end], key=_order)
    return _hits(mix, first[request.offset : end] + later)


def _in_context(store: Store, mix: Mix, request: Request) -> list[_Found]:
    """The nearest rows, reordered by their own neighborhoods. `max_distance` then thins them."""
    scorers = [part.scorer for part in mix.parts if isinstance(part.scorer, Pairwise)]
    if len(scorers) < len(mix.parts):
        raise UsageError("context reorders a search by example, not one by colors or by a sketch")
    plain = Request(CONTEXT_SIZE, 0, request.where, request.exact, math.inf)
    nearest = _nearest(store, mix, plain, CONTEXT_SIZE // 4, CONTEXT_SIZE, math.inf)
    if not nearest:
        return []
    distances = np.array([found.distance for found in nearest], np.float32)
    weights, records = [part.weight for part in mix.parts], _records(mix, nearest).values()
    measures = list(map(Measure, weights, scorers, records))
    ordered = (nearest[n] for n in context_order(distances, measures))
    return [
        found._replace(group=_group(found.row, request.group_by))
        for found in ordered
        if found.distance <= request.max_distance
    ]


def _nearest(
    store: Store, mix: Mix, request: Request, tier: int, wanted: int, limit: float
) -> list[_Found]:
    """The `wanted` nearest rows, or groups, in a shortlist that is long enough for `tier` of them.

    Rows that the query rules out, and further rows of one group, use a shortlist up. It is then
    made longer, which must not depend on `wanted`, or pages would draw on different shortlists.
    """
    if not (request.exact or request.group_by) and (
        page := trial_shortlist(store, mix, request.where, max(tier, wanted))
    ):
        return _best(mix, [page], wanted, limit, None)[0]
    sizes = [lead.scorer.shortlist_size(min(tier, MAX_HITS)) for lead in mix.leads]
    while not request.exact:
        pages = [
            store.shortlist(lead.scorer.space, lead.vector, size, request.where, others)
            for lead, size in zip(mix.leads, sizes, strict=True)
            for others in [[space for space in mix.spaces if space != lead.scorer.space]]
        ]
        if request.group_by is None:
            found, eligible = _best(mix, pages, wanted, limit, None)
        else:
            found = _best(mix, pages, tier, math.inf, request.group_by)[0]
            found, eligible = [f for f in found if f.distance <= limit][:wanted], len(found)
        lengths = (len(page.records[mix.spaces[0]]) for page in pages)
        if eligible >= min(tier, MAX_HITS) or any(map(int.__lt__, lengths, sizes)):
            return found
        sizes = [4 * size for size in sizes]
        if max(sizes) > _LONGEST_SHORTLIST:
            break
    scan = store.scan_records(mix.spaces, request.where)
    return _best(mix, scan, wanted, limit, request.group_by)[0]


def _best(
    mix: Mix, pages: Iterable[Candidates], k: int, limit: float, group_by: str | None
) -> tuple[list[_Found], int]:
    """The nearest row of each of the k nearest groups, and the most eligible rows in one page."""
    best: list[_Found] = []
    eligible = 0
    for page in pages:
        if len(page.records[mix.spaces[0]]):
            found, count = _best_of_page(mix, page, k, limit, group_by)
            best, eligible = _first_of_groups(best + found)[:k], max(eligible, count)
            limit = best[-1].distance if len(best) == k else limit
    return best, eligible


def _best_of_page(
    mix: Mix, page: Candidates, k: int, limit: float, group_by: str | None
) -> tuple[list[_Found], int]:
    """Rows are fetched nearest first, and more only if some have gone or share a group."""
    records, count = [page.records[space] for space in mix.spaces], k
    while True:
        distances = mix.distances(page.records, count)
        eligible = int(np.count_nonzero(distances < np.inf))
        last = min(count, eligible) - 1
        bound = float(np.partition(distances, last)[last]) if eligible else -1.0
        near = np.flatnonzero(distances <= np.float64(min(bound, limit))).tolist()
        rows = zip(near, page.fetch(near) if near else [], strict=True)
        found = _first_of_groups(
            _Found(float(distances[n]), row, _group(row, group_by), tuple(r[n] for r in records))
            for n, row in rows
            if row
        )
        if len(found) >= k or count >= eligible or bound > limit:
            return found, eligible
        count *= 4


def _first_of_groups(found: Iterable[_Found]) -> list[_Found]:
    firsts: dict[object, _Found] = {}
    for each in sorted(found, key=_order):
        firsts.setdefault(each.group, each)
    return list(firsts.values())


def _group(row: RowInfo, key: str | None) -> object:
    """A row without a value under `key` is a group of its own."""
    value = None if key is None else fields(row.metadata, row.facts).get(key)
    if value is None:
        return row.id
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return (json.dumps(whole, sort_keys=True),)


def _records(mix: Mix, found: list[_Found]) -> dict[str, np.ndarray]:
    return {space: np.array([f.records[n] for f in found]) for n, space in enumerate(mix.spaces)}


def _hits(mix: Mix, found: list[_Found]) -> list[Hit]:
    details = mix.details(_records(mix, found)) if found else []
    return [
        Hit(f.row.id, f.distance, penalties, f.row.metadata, f.row.facts, parts)
        for f, (penalties, parts) in zip(found, details, strict=True)
    ]


def _order(found: _Found) -> tuple[float, str]:
    return found.distance, found.row.id
