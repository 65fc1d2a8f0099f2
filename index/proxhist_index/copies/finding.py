"""From a store's rows to groups: of a whole collection, or of one picture."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from proxhist_index.copies.candidates import Candidate, GridPage, fetched, with_files
from proxhist_index.copies.forest import cluster_numbers
from proxhist_index.copies.grouping import copy_groups
from proxhist_index.copies.members import Member
from proxhist_index.copies.request import CopyRequest
from proxhist_index.copies.signatures import KEY, SIGNATURE, alike_to
from proxhist_index.copies.versions.grouping import aligned_with_first, version_groups
from proxhist_index.copies.versions.neighbors import Nearest, Views, views_of
from proxhist_index.inputs import clean_id
from proxhist_index.search.queries import Stored
from proxhist_plugin import UsageError
from proxhist_plugin.describing import Describer
from proxhist_plugin.descriptor import as_descriptor
from proxhist_plugin.errors import DamagedRowWarning
from proxhist_plugin.store import Row

Group = list[Member]
T = TypeVar("T")

_NO_ID = ""  # of a picture that was given without a path; no stored id is empty


def find_groups(request: CopyRequest, image: Any, edits: bool) -> list[Group]:
    """The largest group first. With an `image`, only the group that holds it."""
    groups = _of_collection(request, edits) if image is None else _of_image(request, image, edits)
    groups = [[replace(m, id=None) if m.id == _NO_ID else m for m in group] for group in groups]
    found = (group for group in groups if len(group) > 1)
    return sorted(found, key=lambda group: (-len(group), group[0].id or ""))


def propose_copies(request: CopyRequest) -> list[list[str]]:
    """Clusters of rows with alike signatures. No file is read."""
    ids: list[str] = []
    keys, signatures = bytearray(), bytearray()
    pages = _scan(request, "reading", lambda page: (page.rows, *page.signatures))
    for rows, page_keys, page_signatures in pages:
        ids += [row.id for row in rows]
        keys += page_keys.tobytes()
        signatures += page_signatures.tobytes()
    arrays = np.frombuffer(keys, np.float32).reshape(-1, KEY), np.frombuffer(signatures, SIGNATURE)
    request.tell("proposing", 0, None)
    numbers = cluster_numbers(*arrays, request.reach, request.workers)
    clusters: dict[int, list[str]] = {}
    for row in np.flatnonzero(np.bincount(numbers)[numbers] > 1).tolist():
        clusters.setdefault(numbers[row], []).append(ids[row])
    return list(clusters.values())


def verify_copies(request: CopyRequest, clusters: Sequence[Sequence[str]]) -> list[Group]:
    """The clusters' groups, of which some have one member."""

    def verify(cluster: list[Candidate]) -> list[Group]:
        return copy_groups(with_files(cluster, request.fex), request)

    total = sum(map(len, clusters))
    found = request.run("comparing", verify, fetched(request, clusters), total)
    return [group for groups in found for group in groups]


def _of_collection(request: CopyRequest, edits: bool) -> list[Group]:
    clusters = propose_copies(request)
    copies = verify_copies(request, clusters)
    if not edits:
        return copies
    # The first of a group stands for its copies, which would otherwise be its only neighbors.
    settled = {id_ for cluster in clusters for id_ in cluster} - {group[0].id for group in copies}
    views = Views.joined(_scan(request, "reading again", lambda page: views_of(page, settled)))
    return _merged(version_groups(request, views, views.neighbors(request)), copies)


def _of_image(request: CopyRequest, image: Any, edits: bool) -> list[Group]:
    page, source = _page_of(request, image)
    query = page.candidate(0, source)
    own, nearest = views_of(page), Nearest()

    def look(page: GridPage) -> tuple[list[Candidate], Views | None]:
        (alike,) = np.nonzero(alike_to(query.signature, page.signatures[1], request.reach))
        return [page.candidate(n) for n in alike.tolist()], views_of(
            page, {query.id}
        ) if edits else None

    cluster = [query]
    for alike, views in _scan(request, "reading", look):
        cluster += [candidate for candidate in alike if candidate.id != query.id]
        if views:
            nearest.offer(views, own)
    near, known = Views.joined([own, nearest.views]), {candidate.id for candidate in cluster}
    (related,) = fetched(request, [[id_ for id_ in aligned_with_first(near) if id_ not in known]])
    present = with_files(cluster + related, request.fex)
    # If the picture is a stored file under another name, then that name stands for it.
    query = next((c for c in present if c.identity == query.identity), query)
    if query not in present:
        raise UsageError(f"the file of {query.id!r} is gone or has changed: index it again")

    def is_wanted(group: Group) -> bool:
        return any(member.id == query.id for member in group)

    groups = copy_groups(present, request)
    if edits:
        by_id = {candidate.id: candidate for candidate in present}
        firsts = [by_id[group[0].id or _NO_ID] for group in sorted(groups, key=is_wanted)[::-1]]
        views = views_of(GridPage(request.fex, [candidate.row for candidate in firsts]))
        groups = _merged(version_groups(request, views, views.pairs_with_first(), by_id), groups)
    return list(filter(is_wanted, groups))


def _page_of(request: CopyRequest, image: Any) -> tuple[GridPage, Any]:
    """The picture as a page of one row, and where its pixels are if that row does not tell."""
    source = None
    if isinstance(image, Stored):
        (row,) = request.store.get([clean_id(image.id)])
        if row is None:
            raise UsageError(f"there is no picture {image.id!r} in the collection")
        request.fex.from_bytes(row.descriptor)  # raises if it is damaged
    elif descriptor := as_descriptor(image):
        request.fex.unpack([descriptor])
        row = Row(_NO_ID, descriptor.to_bytes(), {})
    else:
        source = image.read() if hasattr(image, "read") else image  # it is read several times
        is_path = isinstance(source, str | os.PathLike)
        source = os.path.abspath(source) if is_path else source  # noqa: PTH100
        told = Describer(request.fex).one(source)
        row = Row(source if is_path else _NO_ID, told.descriptor.to_bytes(), {}, None, told.facts)
    return GridPage(request.fex, [row]), source


def _scan(request: CopyRequest, stage: str, function: Callable[[GridPage], T]) -> Iterator[T]:
    def read(rows: list[Row]) -> tuple[int, T]:
        page = GridPage(request.fex, rows)
        return len(rows) - len(page.rows), function(page)

    total, damaged = request.store.count(request.where) if request.progress else None, 0
    for left_out, result in request.run(stage, read, request.store.scan(request.where), total):
        damaged += left_out
        yield result
    if damaged:
        message = f"left out {damaged:,} of the rows as damaged: index their files again"
        warnings.warn(message, DamagedRowWarning, stacklevel=1)


def _merged(versions: Iterable[Group], copies: Iterable[Group]) -> list[Group]:
    """Each version followed by its copies, and then the groups of copies that have no versions."""
    rest, groups = {group[0].id: group for group in copies}, []
    for group in versions:
        members = []
        for version in group:
            members.append(version)
            for copy in rest.pop(version.id, [])[1:]:
                if version.kind == "keep":
                    members.append(copy)
                else:
                    both = dict.fromkeys(version.differences + copy.differences)
                    told = tuple(d for d in both if d not in ("identical file", "same pixels"))
                    members.append(replace(copy, kind="version", differences=told, box=version.box))
        verified = all(member.verified for member in members)
        groups.append([replace(member, verified=verified) for member in members])
    return groups + list(rest.values())
