"""`export_collection`: a snapshot in one file, which appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pluggy

from proxhist_index.ingest.pipeline import Progress
from proxhist_index.ingest.report import ExportReport
from proxhist_index.ingest.sources.archives.contents import checked
from proxhist_index.ingest.sources.archives.export_file import SIGNATURE, signature_of, write_export
from proxhist_index.ingest.sources.archives.transfer import open_source, reported, snapshot
from proxhist_plugin import CollectionError, UsageError


def export_collection(
    source: Any,
    path: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    manager: pluggy.PluginManager | None = None,
) -> ExportReport:
    """Write a snapshot of `source`, a `Collection` or whatever `Collection.open` takes.

    The file replaces an earlier export, and nothing else.
    """
    path = Path(path).expanduser().resolve()
    if path.exists() and not (path.is_file() and SIGNATURE.startswith(signature_of(path))):
        raise UsageError(f"{path} exists and is not an export: name a new file")
    with open_source(source, manager) as collection, _replacing(path) as file:
        header = collection.schema.header
        pages = checked(collection.extractor, header, snapshot(collection.store))
        total = collection.count() if progress else None
        rows = write_export(file, header, reported(pages, total, progress))
        return ExportReport(rows, file.tell())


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
