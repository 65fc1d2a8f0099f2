"""From pairs of neighbors to groups, in which every version was compared with the original."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxhist_index.copies.candidates import Candidate, fetched, with_files
from proxhist_index.copies.files import Files
from proxhist_index.copies.keeping import plain_rank
from proxhist_index.copies.members import Member
from proxhist_index.copies.planes import Planes, planes_of
from proxhist_index.copies.request import CopyRequest
from proxhist_index.copies.versions.alignment import Placement, resized
from proxhist_index.copies.versions.comparison import Scalable, find_edit
from proxhist_index.copies.versions.edits import INNER, OUTER, Edit
from proxhist_index.copies.versions.neighbors import Numbers, Views
from proxhist_index.copies.versions.proposals import align_pairs
from proxhist_plugin.composition import BRIGHTNESS_GRID

_LEAST_SIDE = 256  # pixels
_WORTH_READING = 0.55  # agreement of two stored grids
_WITHOUT_FILES = 0.72  # the same, where nothing but the grids can decide
_MOST_PARTNERS = 4  # of a row, so that look-alikes by the thousand take no quadratic time
_LEAST_OVERLAP = 0.2  # of two crops in one group; the parts of a collage are different pictures
_BATCH = 256  # pairs


class _Proposal(NamedTuple):
    agreement: float
    inner: str
    outer: str
    placement: Placement


def version_groups(
    request: CopyRequest,
    views: Views,
    pairs: Numbers,
    at_hand: Mapping[str, Candidate] | None = None,
) -> list[list[Member]]:
    """The rows are read from the store, unless they are `at_hand` with their files."""

    def align(batch: Numbers) -> list[_Proposal]:
        return _proposals(views, batch)

    batches = (pairs[start : start + _BATCH] for start in range(0, len(pairs), _BATCH))
    found = [p for batch in request.run("aligning", align, batches, len(pairs)) for p in batch]
    clusters = _clusters(_best_few(found))
    ids = [list(dict.fromkeys(id_ for p in c for id_ in (p.inner, p.outer))) for c in clusters]
    order = np.argsort(views.owners, kind="stable")
    spans = np.split(order, np.flatnonzero(np.diff(views.owners[order])) + 1)
    views_by_id = dict(zip(views.ids, spans, strict=False))

    def group(job: tuple[list[Candidate], list[_Proposal]]) -> list[list[Member]]:
        candidates, proposals = job
        candidates = candidates if at_hand else with_files(candidates, request.fex)
        return list(_Cluster(request, candidates, views, views_by_id).groups(proposals))

    rows = ([at_hand[id_] for id_ in each] for each in ids) if at_hand else fetched(request, ids)
    jobs = zip(rows, clusters, strict=True)
    total = sum(map(len, ids))
    results = request.run("comparing versions", group, jobs, total, lambda job: len(job[0]))
    return [members for groups in results for members in groups]


def aligned_with_first(views: Views) -> list[str]:
    """The rows whose grids fit the first row's well enough to read their files."""
    found = _proposals(views, views.pairs_with_first())
    return sorted({id_ for p in found for id_ in (p.inner, p.outer)} - {views.ids[0]})


def _proposals(views: Views, pairs: Numbers) -> list[_Proposal]:
    agreements, swapped, placements = align_pairs(views.grids, views.aspects, views.frames, pairs)
    found = []
    for n in np.flatnonzero(agreements >= _WORTH_READING):
        a, b = (views.ids[row] for row in views.owners[pairs[n, :: -1 if swapped[n] else 1]])
        placement = placements[n].copy()
        if abs(np.linalg.det(placement)) > 1:  # it grew while it was refined
            a, b, placement = b, a, np.linalg.inv(placement)
        found.append(_Proposal(float(agreements[n]), a, b, placement))
    return found


def _best_few(proposals: Iterable[_Proposal]) -> list[_Proposal]:
    """Those that are among the best of either of their rows, the best first."""
    partners: dict[str, set[str]] = defaultdict(set)
    kept = []
    for proposal in sorted(proposals, key=lambda p: -p.agreement):
        ours, theirs = partners[proposal.inner], partners[proposal.outer]
        if proposal.outer not in ours and min(len(ours), len(theirs)) < _MOST_PARTNERS:
            ours.add(proposal.outer)
            theirs.add(proposal.inner)
            kept.append(proposal)
    return kept


def _clusters(proposals: Sequence[_Proposal]) -> list[list[_Proposal]]:
    """The proposals of each set of rows that proposals connect."""
    sets: dict[str, list[str]] = {}
    for proposal in proposals:
        ends = (sets.setdefault(id_, [id_]) for id_ in (proposal.inner, proposal.outer))
        smaller, larger = sorted(ends, key=len)
        if smaller is not larger:
            larger += smaller
            sets |= dict.fromkeys(smaller, larger)
    clusters = defaultdict(list)
    for proposal in proposals:
        clusters[sets[proposal.inner][0]].append(proposal)
    return list(clusters.values())


class _Cluster:
    def __init__(
        self,
        request: CopyRequest,
        candidates: Iterable[Candidate],
        views: Views,
        views_by_id: dict[str, Numbers],
    ) -> None:
        self._candidates = {candidate.id: candidate for candidate in candidates}
        self._looseness, self._files = request.looseness, Files(_LEAST_SIDE)
        self._views, self._views_by_id = views, views_by_id
        # [a][b]: how b, as the inner picture, relates to a; None if they are different pictures.
        self._edits: dict[str, dict[str, Edit | None]] = defaultdict(dict)

    def groups(self, proposals: Iterable[_Proposal]) -> Iterator[list[Member]]:
        for proposal in proposals:
            if proposal.inner in self._candidates and proposal.outer in self._candidates:
                self._compare(proposal)
        linked = [id_ for id_, edits in self._edits.items() if any(edits.values())]
        free = set(linked)
        for first in sorted(linked, key=self._rank):
            if first in free:
                free.remove(first)
                if versions := self._versions_of(first, free):
                    free -= versions.keys()
                    yield self._members(first, versions)

    def _rank(self, id_: str) -> tuple[object, ...]:
        """An original has undergone nothing, beside any of its versions."""
        undergone = [bool(edit.undergone[OUTER]) for edit in self._edits[id_].values() if edit]
        candidate = self._candidates[id_]
        traits = self._files.traits(candidate)
        is_raw = bool(traits and traits.is_raw)
        return not traits, not is_raw, np.mean(undergone), plain_rank(candidate, traits)

    def _versions_of(self, first: str, free: set[str]) -> dict[str, Edit]:
        """Versions of its versions are tried too, but must be versions of the first itself."""
        found: dict[str, Edit] = {}
        reached, tried, windows = [first], {first}, np.zeros((0, 4))
        for id_ in reached:
            for other in [b for b, edit in self._edits[id_].items() if edit and b in free]:
                if other not in tried:
                    tried.add(other)
                    edit = self._edit(first, other)
                    if edit and _overlaps_all(edit.window, windows):
                        found[other] = edit
                        windows = windows if edit.shows_all else np.vstack([windows, edit.window])
                        reached.append(other)
        return found

    def _edit(self, first: str, other: str) -> Edit | None:
        if other not in self._edits[first]:
            pairs = [(a, b) for a in self._views_by_id[first] for b in self._views_by_id[other]]
            for proposal in _best_few(_proposals(self._views, np.array(pairs))):
                self._compare(proposal)
        return self._edits[first].get(other)

    def _compare(self, proposal: _Proposal) -> None:
        both = self._candidates[proposal.inner], self._candidates[proposal.outer]
        (ours, theirs), edit = map(self._files.traits, both), None
        if not (ours and theirs):
            if proposal.agreement >= _WITHOUT_FILES:
                inner, outer = map(_scalable_grids, both)
                edit = find_edit(inner, outer, proposal.placement, self._looseness)
        elif not (ours.has_more_frames or theirs.has_more_frames):
            is_developed = ours.is_raw != theirs.is_raw
            inner, outer = map(self._scalable_file, both)
            edit = find_edit(inner, outer, proposal.placement, self._looseness, is_developed)
            if edit and is_developed:
                edit.undergone[OUTER if ours.is_raw else INNER].insert(0, "developed from raw")
        self._edits[proposal.outer][proposal.inner] = edit
        self._edits[proposal.inner][proposal.outer] = edit and edit.reversed()

    def _scalable_file(self, candidate: Candidate) -> Scalable:
        pixels = self._files.pixels(candidate)
        if pixels is None:
            return _scalable_grids(candidate)
        height, width = pixels.shape[:2]
        return Scalable(partial(planes_of, pixels), height, width, width / height)

    def _members(self, first: str, versions: dict[str, Edit]) -> list[Member]:
        ids = [first, *sorted(versions, key=self._rank)]
        verified = all(self._files.traits(self._candidates[id_]) for id_ in ids)
        facts = {id_: self._files.facts(self._candidates[id_]) for id_ in ids}
        members = [Member(first, "keep", verified, facts[first])]
        size = [facts[first].get(side, 0) for side in ("width", "height")]
        for id_ in ids[1:]:
            edit, box = versions[id_], None
            if "cropped" in edit.undergone[INNER] and all(size):
                left, top, right, bottom = (round(edge) for edge in edit.window * (size * 2))
                box = left, top, right, bottom
            lacked = [f"first: {name}" for name in edit.undergone[OUTER]]
            told = (*edit.undergone[INNER], *edit.mutual, *lacked) or ("small differences",)
            members.append(Member(id_, "version", verified, facts[id_], told, box))
        return members


def _scalable_grids(candidate: Candidate) -> Scalable:
    def planes(height: int, width: int) -> Planes:
        each = np.ascontiguousarray(candidate.planes.transpose(2, 0, 1))
        return np.dstack([resized(plane, height, width) for plane in each])

    aspect = float(candidate.grids.aspect[0])
    return Scalable(planes, BRIGHTNESS_GRID, BRIGHTNESS_GRID, aspect if aspect > 0 else 1)


def _overlaps_all(window: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    """Whether it shares enough with each of the others, as a part of the smaller of the two."""
    shared = np.minimum(window[2:], others[:, 2:]) - np.maximum(window[:2], others[:, :2])
    areas = np.minimum((window[2:] - window[:2]).prod(), (others[:, 2:] - others[:, :2]).prod(1))
    return bool((np.maximum(shared, 0).prod(axis=1) >= _LEAST_OVERLAP * areas).all())
