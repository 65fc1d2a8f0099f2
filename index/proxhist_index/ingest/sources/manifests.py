"""Manifests: tables of id, URI and metadata. Nothing here removes a row."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.metadata.merging import merged
from proxhist_index.ingest.metadata.tables import TableFile, TableRow
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.stamps import Stamp, mark_after, state_of
from proxhist_index.inputs import clean_id, clean_metadata
from proxhist_plugin import ImageError, UsageError
from proxhist_plugin.embedder import STORED, embedding_bytes
from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading.sources import image_error
from proxhist_plugin.store import Row
from proxhist_plugin.support.threads import in_batches

S3 = "s3://"


class ManifestLine(NamedTuple):
    id: str
    uri: str  # s3://bucket/key, or an absolute path
    cells: Metadata  # None for a blank one
    error: str | None = None  # why it cannot be indexed, if the manifest alone shows that
    embedding: bytes | None = None

    def job(self, old: Row | None = None) -> Job:
        """The job of reading its picture. `old` is the row that has its id now."""
        row = Row(
            self.id, b"", merged(old.metadata if old else {}, self.cells), embedding=self.embedding
        )
        uri = "" if self.uri == self.id else self.uri
        job = Job(row, self.uri, Stamp(uri=uri), old=old)
        if self.error:
            job.fail(ImageError(self.uri, self.error))
        elif job.stamp and not self.uri.startswith(S3):
            try:
                job.stamp = job.stamp._replace(state=state_of(os.stat(self.uri)))  # noqa: PTH116
            except (OSError, ValueError) as error:
                job.fail(image_error(self.uri, error))
        return job


class ObjectStorage(Protocol):
    """It acts on the jobs whose pictures are s3:// addresses, and fails those that it must."""

    def look_up(self, jobs: list[Job]) -> None:
        """Put each object's state in its stamp, without fetching it."""

    def download(self, jobs: list[Job]) -> Iterable[Job]:
        """All the jobs in order, with each object's bytes as its picture, and its state."""


class Manifest:
    """CSV or JSON Lines with the column `uri`, and perhaps `id`, `embedding` and others."""

    def __init__(self, path: str | os.PathLike[str], dimension: int | None = None) -> None:
        self.dimension = dimension  # of its vectors; unless it is given, the first one decides
        self.table = TableFile(path, keys=["uri"], text=["id"])
        self._folder = str(self.table.path.absolute().parent)

    def __iter__(self) -> Iterator[ManifestLine]:
        numbers: dict[str, int] = {}
        for row in self.table:
            try:
                line = self._line(row)
                if (first := numbers.setdefault(line.id, row.line)) != row.line:
                    raise UsageError(f"the id {line.id!r} is taken by line {first}")
            except ValueError as error:
                line = ManifestLine("", _without_secrets(row.key), {}, f"line {row.line}: {error}")
            yield line

    def _line(self, row: TableRow) -> ManifestLine:
        uri, cells = self._resolve(row.key), dict(row.values)
        column = next((name for name in cells if name.lower() == "id"), None)
        id_ = uri if column is None else cells.pop(column)
        if id_ is None:
            raise UsageError("its id is blank")
        vector = self._take_vector(cells)
        return ManifestLine(clean_id(id_), uri, clean_metadata(cells) | {"uri": uri}, None, vector)

    def _take_vector(self, cells: Metadata) -> bytes | None:
        """A list, or text in brackets, under `embedding`. Anything else there is metadata."""
        column = next((name for name in cells if name.lower() == "embedding"), "")
        cell = cells.get(column) if column else None
        if isinstance(cell, str) and cell.startswith("["):
            cell = [float(number) for number in cell.strip("[]").replace(",", " ").split()]
        if not isinstance(cell, list):
            return None
        del cells[column]
        vector = embedding_bytes(cell, self.dimension)
        self.dimension = len(vector) // STORED.itemsize
        return vector

    def _resolve(self, uri: str) -> str:
        scheme, separator, rest = uri.partition("://")
        if not uri:
            raise UsageError("its URI is blank")
        if not separator:
            return os.path.normpath(os.path.join(self._folder, uri))  # noqa: PTH118
        if scheme.lower() in ("s3", "s3a") and "@" not in rest.partition("/")[0]:
            return S3 + rest
        if scheme.lower() == "file" and urlsplit(uri).netloc in ("", "localhost"):
            return url2pathname(urlsplit(uri).path)
        raise UsageError("a URI is s3://bucket/key, file:///path or a path")


def listed_jobs(run: Run, manifest: Manifest, objects: ObjectStorage) -> Iterator[Job]:
    """The new and changed pictures are to be read, and the cells apply to all."""
    for lines in in_batches(manifest, run.store.batch_size):
        if vector := next((line.embedding for line in lines if line.embedding), None):
            run.accept_own(vector)
        stored = run.rows(line.id for line in lines)
        jobs = [line.job(stored.get(line.id)) for line in lines]
        objects.look_up([job for job in jobs if job.old])
        for job in jobs:
            row, old, now, then = job.row, job.old, job.stamp, Stamp.of(job.old)
            is_untouched = now and then and (now.state, now.uri) == (then.state, then.uri)
            if old and is_untouched and run.is_current(old, then):
                vector, job.picture = row.embedding or old.embedding, None
                job.row = Row(old.id, old.descriptor, row.metadata, old.file, old.facts, vector)
            elif run.dry_run:
                job.picture = None
            elif old and now:
                job.stamp = now._replace(mark=mark_after(old))
        yield from objects.download(jobs)


def _without_secrets(uri: str) -> str:
    """A URL that we do not read may hold a password or a signature, which no report should."""
    scheme, separator, rest = uri.partition("://")
    return scheme + separator + rest.partition("?")[0].rpartition("@")[2]
