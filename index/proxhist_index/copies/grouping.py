"""Split a cluster into groups, in which every member was compared with the one to keep.

So a chain of near pairs joins nothing: its ends are each compared with the same picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from proxhist_index.copies.candidates import Candidate
from proxhist_index.copies.files import Files
from proxhist_index.copies.judging import Judge, Match, grid_gaps
from proxhist_index.copies.keeping import is_better, plain_rank
from proxhist_index.copies.members import Member
from proxhist_index.copies.planes import orientation_names
from proxhist_index.copies.request import CopyRequest
from proxhist_index.copies.signatures import KEY, SIGNATURE, alike_to

_LEAST_SIDE = 768  # pixels: enough to read small print on a scanned page
# A row is compared with few groups, so that thousands of similar pages take no quadratic time.
_BY_KEY, _BY_GRID = 32, 3


@dataclass
class _Group:
    first: Candidate
    others: dict[Candidate, Match] = field(default_factory=dict)


def copy_groups(cluster: Sequence[Candidate], request: CopyRequest) -> list[list[Member]]:
    """Every row of the cluster once. One without a copy is a group by itself."""
    judge = Judge(Files(_LEAST_SIDE), request)
    groups, rest = [], list(cluster)
    while rest:
        found, rest = _around_the_largest(rest, judge, request.reach), []
        for group in found:
            rest += _put_best_first(group, judge)
        groups += found
    return [_members(group, judge.files) for group in groups]


def _around_the_largest(cluster: Sequence[Candidate], judge: Judge, reach: float) -> list[_Group]:
    """Each row, the largest first, joins the nearest group that it is a copy of, or starts one."""
    groups: list[_Group] = []
    keys, signatures = np.empty((len(cluster), KEY), np.float32), np.empty(len(cluster), SIGNATURE)
    for candidate in sorted(cluster, key=lambda c: (c.source is None, plain_rank(c, None))):
        offsets = keys[: len(groups)] - candidate.key
        near = np.arange(len(groups))
        if len(groups) > _BY_KEY:
            near = np.argpartition(np.vecdot(offsets, offsets), _BY_KEY)[:_BY_KEY]
        alike = [groups[n] for n in near[alike_to(candidate.signature, signatures[near], reach)]]
        if len(alike) > 1:
            alike.sort(key=lambda group: grid_gaps(group.first, candidate).min())
        for group in alike[:_BY_GRID]:
            if match := judge.match(group.first, candidate):
                group.others[candidate] = match
                break
        else:
            keys[len(groups)], signatures[len(groups)] = candidate.key, candidate.signature[0]
            groups.append(_Group(candidate))
    return groups


def _put_best_first(group: _Group, judge: Judge) -> list[Candidate]:
    """Reorder the group. Gives the rows that had to leave it, as no copies of its new first."""
    if not group.others:
        return []
    files, before = judge.files, group.first
    known: dict[tuple[Candidate, Candidate], Match | None] = {}
    for other, found in group.others.items():
        known[before, other], known[other, before] = found, found.reversed()

    def match(first: Candidate, other: Candidate) -> Match | None:
        if (first, other) not in known:
            known[first, other] = judge.match(first, other)
        return known[first, other]

    def is_beaten(place: int) -> bool:
        own = ranked[place]
        later = ((other, match(own, other)) for other in ranked[place + 1 :])
        return any(m and is_better(other, own, m, files) for other, m in later)

    files.share_traits(before, [other for other, m in group.others.items() if m.identical])
    ranked = sorted([before, *group.others], key=lambda c: plain_rank(c, files.traits(c)))
    best = ranked[next(place for place in range(len(ranked)) if not is_beaten(place))]
    matches = {other: match(best, other) for other in ranked if other is not best}
    group.first, group.others = best, {other: m for other, m in matches.items() if m}
    return [other for other, found in matches.items() if not found]


def _members(group: _Group, files: Files) -> list[Member]:
    first = group.first
    if not group.others:
        return [Member(first.id, "keep", first.source is not None, first.row.facts)]
    verified = all(files.traits(c) for c in (first, *group.others))
    return [Member(first.id, "keep", verified, files.facts(first))] + [
        Member(other.id, "copy", verified, files.facts(other), _differences(first, other, m, files))
        for other, m in group.others.items()
    ]


def _differences(first: Candidate, other: Candidate, match: Match, files: Files) -> tuple[str, ...]:
    if match.identical:
        return ("identical file",)
    found = ["same pixels"] if match.same_pixels else []
    ours, theirs = (
        f.get("width", 0) * f.get("height", 0) for f in map(files.facts, (first, other))
    )
    if ours and theirs and ours != theirs:
        found = ["smaller" if theirs < ours else "enlarged"]
    a, b = files.traits(first), files.traits(other)
    if a and b and not match.same_pixels and (b.loss > a.loss or not found):
        found.append("more compressed" if b.loss > a.loss else "saved again")
    return (*found, *orientation_names(match.orientation))
