"""`import_collection` and `copy_collection`: pages of rows flow into a collection."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pluggy

from proxhist_index.collection import Collection
from proxhist_index.formats import extractor_of, require_compatible
from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.pipeline import Progress, ingest
from proxhist_index.ingest.report import IndexReport
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.sources.archives.contents import Page, checked
from proxhist_index.ingest.sources.archives.export_file import read_export, signature_of
from proxhist_index.ingest.workers import Workers
from proxhist_plugin import (
    CollectionError,
    Extractor,
    MissingExtraError,
    ProxhistError,
    UsageError,
    plugin_manager,
)
from proxhist_plugin.settings import measuring_values
from proxhist_plugin.store import Header, Store

Manager = pluggy.PluginManager | None

_PARQUET_SIGNATURE = b"PAR1"
_SNAPSHOT_TRIES = 10


def import_collection(
    path: str | os.PathLike[str],
    target: Any,
    *,
    progress: Progress | None = None,
    manager: Manager = None,
) -> IndexReport:
    """Put the rows of an export, or of the Ray stage's Parquet, into `target`.

    All of the input is checked before the target is opened. Rows with the same ids are replaced,
    and the target's other rows stay.
    """
    with ExitStack() as stack:
        try:
            read = _reader(os.fspath(path), stack)
            header, pages = read()
            if isinstance(target, Collection):
                fex = _extractor_in(target, header, "it")
            else:
                fex = extractor_of(header, "it", manager := manager or plugin_manager())
            total = sum(len(page.rows) for page in checked(fex, header, pages))
        except (ProxhistError, OSError) as error:
            if isinstance(error, MissingExtraError):
                raise
            raise CollectionError(f"nothing was imported from {path}: {error}") from error
        with _open_target(target, fex, manager) as collection:
            if header.embedding:
                collection.use_embedding(header.embedding)
            return store_pages(collection, read()[1], total, progress)


def copy_collection(
    source: Any, target: Any, *, progress: Progress | None = None, manager: Manager = None
) -> IndexReport:
    """Put the rows of `source` into `target`. A second run writes only what is still missing."""
    with open_source(source, manager) as origin:
        fex, header, store = origin.extractor, origin.schema.header, origin.store
        with _open_target(target, fex, manager or origin.manager) as collection:
            if store.location == collection.store.location:
                raise UsageError(f"cannot copy {store.location} onto itself")
            _extractor_in(collection, header, store.location)
            if header.embedding:
                collection.use_embedding(header.embedding)
            pages = checked(fex, header, snapshot(store))
            return store_pages(collection, pages, store.count() if progress else None, progress)


def store_pages(
    collection: Collection,
    pages: Iterable[Page],
    total: int | None = None,
    progress: Progress | None = None,
) -> IndexReport:
    """Write the rows that the collection does not hold already."""
    run = Run(collection)

    def jobs() -> Iterator[Job]:
        for page in reported(pages, total, progress):
            if page.notes:
                run.store.write_notes(page.notes)
            run.report.skipped += page.skipped
            stored = run.rows(row.id for row in page.rows)
            yield from (Job(row, old=stored.get(row.id)) for row in page.rows)

    ingest(run, jobs(), Workers(run, None), run.write)
    return run.report


def reported(pages: Iterable[Page], total: int | None, progress: Progress | None) -> Iterator[Page]:
    done = 0
    for page in pages:
        yield page
        done += len(page.rows)
        if progress:
            progress(done, total)


def snapshot(store: Store) -> Iterator[Page]:
    # Notes that are the same before and after the scan began belong to its snapshot. Under a
    # writer that never rests, one note too many is better than one too few.
    notes = store.read_notes()
    for _ in range(_SNAPSHOT_TRIES):
        before, scan = notes, store.scan()
        first, notes = next(scan, []), store.read_notes()
        if notes == before:
            break
    yield Page(first, before | notes)
    yield from map(Page, scan)


def open_source(source: Any, manager: Manager) -> AbstractContextManager[Collection]:
    """A caller's own collection stays open."""
    if isinstance(source, Collection):
        return nullcontext(source)
    return Collection.open(source, read_only=True, manager=manager)


def _open_target(db: Any, fex: Extractor, manager: Manager) -> AbstractContextManager[Collection]:
    if isinstance(db, Collection):
        return nullcontext(db)
    return Collection.open(db, extractor=fex, manager=manager)


def _extractor_in(target: Collection, header: Header, location: str) -> Extractor:
    """The target's extractor, if it reads these rows. It may have its own settings for scoring."""
    fex = target.extractor
    measuring = measuring_values(fex.settings)
    own = {key: value for key, value in fex.setting_values().items() if key not in measuring}
    stored = replace(header, settings=header.settings | own)
    require_compatible(fex, target.embedding or header.embedding, stored, location)
    return fex


def _reader(source: str, stack: ExitStack) -> Callable[[], tuple[Header, Iterator[Page]]]:
    if not source.startswith("s3://"):
        path = Path(source).expanduser()
        if not (path.is_file() or path.is_dir()):
            raise CollectionError("there is no such file or folder")
        if path.is_file() and not signature_of(path).startswith(_PARQUET_SIGNATURE):
            # One handle serves both readings, so a new export may replace the file meanwhile.
            return partial(read_export, stack.enter_context(path.open("rb")))
    from proxhist_index.ingest.sources.archives.parquet import read_parquet

    return partial(read_parquet, source)
