"""Pages flow from a collection or a file, to a collection or a file."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from proxhist_index.backup.archive import SIGNATURE, read_archive, write_archive
from proxhist_index.backup.contents import Page, check_descriptors
from proxhist_index.collection import Collection
from proxhist_index.sync import Skipped
from proxhist_index.sync.labels import same_metadata
from proxhist_plugin import CollectionError, Extractor, MissingExtraError, ProxhistError, UsageError
from proxhist_plugin.settings import measuring_values
from proxhist_plugin.store import Row

Progress = Callable[[int, int | None], None]  # rows done, and rows in all
Reader = Callable[[], tuple[Extractor, Iterator[Page]]]

_PARQUET_SIGNATURE = b"PAR1"
_SNAPSHOT_TRIES = 10


@dataclass(frozen=True)
class ExportReport:
    rows: int
    bytes: int


@dataclass
class TransferReport:
    """What became of the rows. `skipped` lists the pictures that a Ray stage could not read."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def export_collection(
    source: Any, path: str | os.PathLike[str], *, progress: Progress | None = None
) -> ExportReport:
    """Write a snapshot of `source`, a `Collection` or whatever `Collection.open` takes.

    The file appears whole or not at all. It replaces an earlier export, and nothing else.
    """
    path = Path(path).expanduser().resolve()
    if path.exists() and not (path.is_file() and SIGNATURE.startswith(_signature(path))):
        raise UsageError(f"{path} exists and is not an export: name a new file")
    rows = 0

    def checked(fex: Extractor, pages: Iterable[Page]) -> Iterator[Page]:
        nonlocal rows
        for page in pages:
            check_descriptors(fex, page.rows)  # or the damage would show only at the restore
            rows += len(page.rows)
            yield page

    with _open_source(source) as collection, _replacing(path) as file:
        fex = collection.extractor
        write_archive(file, fex, checked(fex, _snapshot(collection, progress)))
        return ExportReport(rows, file.tell())


def import_collection(
    path: str | os.PathLike[str], target: Any, *, progress: Progress | None = None
) -> TransferReport:
    """Put the rows of an export, or of the Ray stage's Parquet, into `target`.

    All of the input is checked before the target is opened. Rows with the same ids are replaced,
    and the target's other rows stay.
    """
    with ExitStack() as stack:
        try:
            read = _reader(os.fspath(path), stack)
            total = _verify(*read())
        except (ProxhistError, OSError) as error:
            if isinstance(error, MissingExtraError):
                raise
            raise CollectionError(f"nothing was imported from {path}: {error}") from error
        fex, pages = read()
        with _open_target(target, fex) as collection:
            return store_pages(collection, _reporting(pages, total, progress))


def copy_collection(
    source: Any, target: Any, *, progress: Progress | None = None
) -> TransferReport:
    """Put the rows of `source` into `target`. A second run writes only what is still missing."""
    with _open_source(source) as origin, _open_target(target, origin.extractor) as destination:
        if origin.store.location == destination.store.location:
            raise UsageError(f"cannot copy {origin.store.location} onto itself")
        return store_pages(destination, _snapshot(origin, progress))


def _open_target(target: Any, fex: Extractor) -> AbstractContextManager[Collection]:
    """The collection that is to take this extractor's descriptors; a caller's own stays open."""
    if not isinstance(target, Collection):
        return Collection.open(target, extractor=fex)
    theirs, ours = ((f.name, measuring_values(f.settings)) for f in (target.extractor, fex))
    if theirs != ours:
        raise CollectionError(
            f"{target.store.location} holds descriptors of {theirs[0]} {theirs[1]}, "
            f"not of {ours[0]} {ours[1]}"
        )
    return nullcontext(target)


def store_pages(collection: Collection, pages: Iterable[Page]) -> TransferReport:
    """Write the rows that the collection does not hold already."""
    report = TransferReport()
    for page in pages:
        held = collection.store.get([row.id for row in page.rows]) if page.rows else []
        news = [row for row, old in zip(page.rows, held, strict=True) if not _same(row, old)]
        collection.put(news)
        if page.notes:
            collection.writable_store().write_notes(page.notes)
        added = sum(old is None for old in held)
        report.added += added
        report.updated += len(news) - added
        report.unchanged += len(page.rows) - len(news)
        report.skipped += page.skipped
    return report


def _same(row: Row, old: Row | None) -> bool:
    return old is not None and row == old and same_metadata(row.metadata, old.metadata)


def _open_source(source: Any) -> AbstractContextManager[Collection]:
    if isinstance(source, Collection):
        return nullcontext(source)
    return Collection.open(source, read_only=True)


def _snapshot(collection: Collection, progress: Progress | None) -> Iterator[Page]:
    store = collection.store

    def pages() -> Iterator[Page]:
        # Notes that are the same before and after the scan began belong to its snapshot. Under
        # a writer that never rests, one note too many is better than one too few.
        notes = store.read_notes()
        for _ in range(_SNAPSHOT_TRIES):
            before, scan = notes, store.scan()
            first, notes = next(scan, []), store.read_notes()
            if notes == before:
                break
        yield Page(first, before | notes)
        yield from map(Page, scan)

    return _reporting(pages(), store.count() if progress else None, progress)


def _reporting(
    pages: Iterable[Page], total: int | None, progress: Progress | None
) -> Iterator[Page]:
    done = 0
    for page in pages:
        yield page
        done += len(page.rows)
        if progress:
            progress(done, total)


def _verify(fex: Extractor, pages: Iterable[Page]) -> int:
    total = 0
    for page in pages:
        check_descriptors(fex, page.rows)
        total += len(page.rows)
    return total


def _reader(source: str, stack: ExitStack) -> Reader:
    if not source.startswith("s3://"):
        path = Path(source).expanduser()
        if not (path.is_file() or path.is_dir()):
            raise CollectionError("there is no such file or folder")
        if path.is_file() and not _signature(path).startswith(_PARQUET_SIGNATURE):
            # One handle serves both readings, so a new export may replace the file meanwhile.
            return partial(read_archive, stack.enter_context(path.open("rb")))
    from proxhist_index.backup.parquet import read_parquet

    return partial(read_parquet, source)


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE))


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole and on the disk."""
    try:
        with tempfile.TemporaryDirectory(".part", f".{path.name[:50]}.", path.parent) as folder:
            draft = Path(folder, "export")
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
        if os.name == "posix":
            parent = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(parent)
            finally:
                os.close(parent)
    except OSError as error:
        raise CollectionError(f"cannot write {path}: {error.strerror}") from error
