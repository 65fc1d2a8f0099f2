"""`remove_paths`: take rows out of a collection by id, file or folder."""

import os
from collections.abc import Iterable

from proxhist_index.collection import Collection
from proxhist_index.sync.absence import below_any
from proxhist_index.sync.listing import PathLike, absolute
from proxhist_index.sync.notes import Notes
from proxhist_index.sync.report import RemoveReport
from proxhist_index.sync.writer import in_batches, retire, rows_by_id
from proxhist_plugin import UsageError
from proxhist_plugin.filters import Where, fields, matches, parse_filter


def remove_paths(
    collection: Collection,
    targets: PathLike | Iterable[PathLike] | None = None,
    *,
    where: Where = None,
    forget: bool = False,
    dry_run: bool = False,
) -> RemoveReport:
    """Remove the rows that `targets` name, that `where` matches, or that both do. No file goes.

    A target is an id or else a path, which need not exist any more; a folder stands for every
    file indexed below it. A row's metadata returns if its file is indexed again, unless `forget`
    is true, which also erases what was kept of rows removed from there before.
    """
    store = collection.store if dry_run else collection.writable_store()
    conditions, notes = parse_filter(where), Notes(store, dry_run)
    places: dict[str, str] = {}  # the targets that are no ids, by absolute path
    if targets is not None:
        given = [targets] if isinstance(targets, str | os.PathLike) else targets
        ids, places = _resolve(collection, [os.fsdecode(target) for target in given])
    elif conditions:
        ids = [row.id for page in store.scan(conditions) for row in page]
    else:
        raise UsageError("name the ids, files or folders to remove, or give a filter")
    below = list(below_any(store.files(), set(places))) if places else []
    hit, removed = {place for _, place in below}, []
    for batch in in_batches(sorted({*ids, *places, *(path for path, _ in below)})):
        found = rows_by_id(store, batch)
        hit.update(found)
        rows = [
            row
            for row in found.values()
            if matches(conditions, row.id, fields(row.metadata, row.facts))
        ]
        if not forget:
            retire(store, notes, rows, dry_run)
        elif rows and not dry_run:
            store.delete([row.id for row in rows])
        removed += [row.id for row in rows]
    if forget:
        named = {*ids, *places}
        for key, note in notes.of_kind("metadata").items():
            there = {place for _, place in below_any([note["path"]], named)}
            if (there or targets is None) and matches(conditions, note["path"], note["metadata"]):
                notes.set(key, None)
                hit |= there
        notes.save()
    return RemoveReport(removed, [target for place, target in places.items() if place not in hit])


def _resolve(collection: Collection, targets: list[str]) -> tuple[list[str], dict[str, str]]:
    ids = [id_ for batch in in_batches(targets) for id_ in rows_by_id(collection.store, batch)]
    known = set(ids)
    return ids, {absolute(target): target for target in targets if target not in known}
