"""The rerank: score candidates exactly, and fetch only the best of them."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from proxhist_index.search.mix import Mix, RecordsBySpace
from proxhist_plugin.extractor import Records
from proxhist_plugin.filters import fields
from proxhist_plugin.store import Candidates, RowInfo


class Found(NamedTuple):
    """A fetched candidate."""

    distance: float
    row: RowInfo
    group: object  # its id, unless hits are grouped by a key that it has
    records: tuple[Records, ...]  # in each of the mix's spaces


def best_rows(
    mix: Mix, pages: Iterable[Candidates], k: int, limit: float, group_by: str | None
) -> tuple[list[Found], int]:
    """The nearest row of each of the k nearest groups, and the most eligible rows in one page."""
    best: list[Found] = []
    eligible = 0
    for page in pages:
        if len(page.records[mix.spaces[0]]):
            found, count = _best_of_page(mix, page, k, limit, group_by)
            best = (_first_of_groups(best + found) if best else found)[:k]
            eligible = max(eligible, count)
            limit = best[-1].distance if len(best) == k else limit
    return best, eligible


def _best_of_page(
    mix: Mix, page: Candidates, k: int, limit: float, group_by: str | None
) -> tuple[list[Found], int]:
    """Rows are fetched nearest first, and more only if some have gone or share a group."""
    records, count = [page.records[space] for space in mix.spaces], k
    while True:
        distances = mix.distances(page.records, count)
        eligible = int(np.count_nonzero(distances < np.inf))
        last = min(count, eligible) - 1
        bound = float(np.partition(distances, last)[last]) if eligible else -1.0
        near = np.flatnonzero(distances <= np.float64(min(bound, limit)))
        rows = page.fetch(near.tolist()) if len(near) else []
        own = zip(*(each[near] for each in records), strict=True)  # copies, so the page can go
        found = _first_of_groups(
            Found(distance, row, row.id if group_by is None else group_of(row, group_by), kept)
            for distance, row, kept in zip(distances[near].tolist(), rows, own, strict=True)
            if row
        )
        if len(found) >= k or count >= eligible or bound > limit:
            return found, eligible
        count *= 4


def _first_of_groups(found: Iterable[Found]) -> list[Found]:
    firsts: dict[object, Found] = {}
    for each in sorted(found, key=by_distance):
        firsts.setdefault(each.group, each)
    return list(firsts.values())


def group_of(row: RowInfo, key: str | None) -> object:
    """A row without a value under `key` is a group of its own."""
    value = None if key is None else fields(row.metadata, row.facts).get(key)
    if value is None:
        return row.id
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return (json.dumps(whole, sort_keys=True),)


def records_of(mix: Mix, found: list[Found]) -> RecordsBySpace:
    return {space: np.array([f.records[n] for f in found]) for n, space in enumerate(mix.spaces)}


def by_distance(found: Found) -> tuple[float, str]:
    """Ties go by id, so that every store gives one order."""
    return found.distance, found.row.id
