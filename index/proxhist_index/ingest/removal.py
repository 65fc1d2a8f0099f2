"""`remove_paths`: take rows out of a collection by id, file or folder."""

import os
from collections.abc import Iterable

from proxhist_index.collection import Collection
from proxhist_index.ingest.report import RemoveReport
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.sources.folders.absence import below_any
from proxhist_index.ingest.sources.folders.listing import PathLike, absolute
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
    run, conditions = Run(collection, dry_run), parse_filter(where)
    store, notes = run.store, run.notes
    places: dict[str, str] = {}  # the targets that are no ids, by absolute path
    if targets is not None:
        given = [targets] if isinstance(targets, str | os.PathLike) else targets
        names = [os.fsdecode(target) for target in given]
        ids = {id_ for page in run.pages(names) for id_ in page}
        places = {absolute(name): name for name in names if name not in ids}
    elif conditions:
        ids = {row.id for row in store.scan_info(conditions)}
    else:
        raise UsageError("name the ids, files or folders to remove, or give a filter")
    below = list(below_any(store.files(), set(places))) if places else []
    hit, removed = {place for _, place in below}, []
    for found in run.pages(sorted({*ids, *places, *(path for path, _ in below)})):
        hit.update(found)
        rows = [r for r in found.values() if matches(conditions, r.id, fields(r.metadata, r.facts))]
        if forget:
            run.delete([row.id for row in rows])
        else:
            run.retire(rows)
        removed += [row.id for row in rows]
    if forget:
        named = {*ids, *places}
        for key, note in notes.of_kind("metadata").items():
            there = {place for _, place in below_any([note["path"]], named)}
            if (there or targets is None) and matches(conditions, note["path"], note["metadata"]):
                notes.set(key, None)
                hit |= there
        notes.save()
        if not dry_run:
            store.erase()
    return RemoveReport(removed, [target for place, target in places.items() if place not in hit])
