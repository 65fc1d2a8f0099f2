"""The changes that one call makes to a collection, and the report of them."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from proxhist_index.embeddings import own_embedding
from proxhist_index.formats import require_same_embedding
from proxhist_index.ingest.describing import Job, same_picture
from proxhist_index.ingest.local_files import same_content
from proxhist_index.ingest.metadata.merging import same_metadata
from proxhist_index.ingest.notes import Aside, Notes
from proxhist_index.ingest.report import Action, Change, IndexReport, Skipped
from proxhist_index.ingest.stamps import Stamp
from proxhist_plugin import Descriptor, DescriptorError
from proxhist_plugin.embedder import STORED
from proxhist_plugin.store import Batch, Row, Schema, SpaceData, lacks_descriptor
from proxhist_plugin.support.threads import in_batches

if TYPE_CHECKING:
    from proxhist_index.collection import Collection


class Run:
    """A dry run stores nothing, and lists each change in its report."""

    def __init__(self, collection: "Collection", dry_run: bool = False) -> None:
        self.collection, self.dry_run = collection, dry_run
        self.store = collection.store if dry_run else collection.writable_store()
        self.notes, self.report = Notes(self.store, dry_run), IndexReport()
        self._writing = threading.Lock()

    def rows(self, ids: Iterable[str | None]) -> dict[str, Row]:
        """Those of the rows that are stored, by id."""
        wanted = [id_ for id_ in dict.fromkeys(ids) if id_]
        return {row.id: row for row in self.store.get(wanted) if row} if wanted else {}

    def pages(self, ids: Iterable[str]) -> Iterator[dict[str, Row]]:
        """As `rows`, for any number of ids."""
        return map(self.rows, in_batches(ids, self.store.batch_size))

    def count(self, action: Action, path: str, origin: str | None = None) -> None:
        setattr(self.report, action, getattr(self.report, action) + 1)
        if self.dry_run and action != "unchanged":
            self.report.changes.append(Change(action, path, origin))

    def is_current(self, row: Row, stamp: Stamp | None) -> bool:
        """Whether reading the row's picture again would add nothing to it, and mend nothing."""
        if not (stamp and stamp.is_current(self.collection.extractor.format_version)):
            return False
        if lacks_descriptor(row) or (self.makes_embeddings and not row.embedding):
            return False
        try:
            return bool(Descriptor.from_bytes(row.descriptor)) and row.embedding != b""
        except DescriptorError:
            return False

    @property
    def makes_embeddings(self) -> bool:
        """Whether a plugin makes the collection's vectors. Otherwise any are the user's own."""
        return bool((embedding := self.collection.embedding) and embedding["name"])

    @property
    def own_dimension(self) -> int | None:
        """The length of the user's own vectors, if the collection keeps any."""
        embedding = self.collection.embedding
        return embedding["dimension"] if embedding and not embedding["name"] else None

    def accept_own(self, vector: bytes) -> None:
        """Have the collection keep vectors like this one, also in the midst of a run."""
        ours = own_embedding(len(vector) // STORED.itemsize)
        require_same_embedding(ours, self.collection.embedding, self.store.location)
        if not (self.collection.embedding or self.dry_run):
            with self._writing:
                self.collection.use_embedding(ours)

    def keep_embedding(self, job: Job, others: Iterable[Row | None] = ()) -> None:
        """A row without a vector takes that of the same picture, or else the loss is reported."""
        if job.row.embedding or not (job.row.descriptor and self.collection.embedding):
            return
        for row in (job.old, *others):
            if row and row.embedding and same_content(self.collection.extractor, row, job.row):
                job.row, job.spaces = replace(job.row, embedding=row.embedding), None
                return
        if job.old and job.old.embedding is not None and not self.makes_embeddings:
            self.report.dropped_embeddings.append(job.row.id)

    def write(self, jobs: list[Job]) -> None:
        """Report and store described jobs."""
        for job in jobs:
            if job.error:
                self.report.skipped.append(Skipped(job.name, job.error.reason))
            else:
                self.keep_embedding(job)
                self.count(action_for(job.row, job.old), job.name)
        self.save(jobs)

    def save(self, jobs: Iterable[Job]) -> None:
        """Store no more than what differs from the old rows. The last job of one id wins."""
        whole, metadata, files = {}, {}, {}
        for job in () if self.dry_run else jobs:
            if job.has_new_picture:
                whole[job.row.id] = job
            elif job.old and not job.error:
                if not same_metadata(job.row.metadata, job.old.metadata):
                    metadata[job.row.id] = job.row.metadata
                if job.row.file != job.old.file:
                    files[job.row.id] = job.row.file
        if metadata:
            self.store.update(list(metadata), metadata=list(metadata.values()))
        if files:
            self.store.update(list(files), files=list(files.values()))
        if whole:
            with self._writing:
                self.store.upsert(_batch_of(self.collection.schema, list(whole.values())))

    def delete(self, ids: Sequence[str]) -> None:
        if ids and not self.dry_run:
            self.store.delete(ids)

    def retire(self, rows: Sequence[Row]) -> None:
        """Delete rows so that their metadata returns with their files."""
        for row in rows:
            if (stamp := Stamp.of(row)) and not stamp.uri:
                self.notes.set_aside(row, stamp.digest, Aside.REMOVED, not self.makes_embeddings)
        self.notes.save()
        self.delete([row.id for row in rows])


def action_for(row: Row, old: Row | None) -> Action:
    """What storing `row` does. A new stamp alone is no change."""
    if old is None:
        return "added"
    is_same = same_picture(row, old) and same_metadata(row.metadata, old.metadata)
    return "unchanged" if is_same else "updated"


def derive(schema: Schema, jobs: list[Job]) -> None:
    """Give the jobs their rows' derived facts, vectors and records."""
    if jobs:
        batch = schema.derive([job.row for job in jobs])
        for position, (job, row) in enumerate(zip(jobs, batch.rows, strict=True)):
            job.row, job.spaces, job.position = row, batch.spaces, position


def _batch_of(schema: Schema, jobs: list[Job]) -> Batch:
    """Most jobs have been derived by the workers, a group at a time."""
    derive(schema, [job for job in jobs if len(job.spaces or ()) != len(schema.spaces)])
    groups = [list(group) for _, group in groupby(jobs, lambda job: id(job.spaces))]
    parts = [(group[0].spaces or {}, np.array([j.position for j in group])) for group in groups]
    spaces = {
        name: SpaceData(
            np.concatenate([data[name].vectors[positions] for data, positions in parts]),
            np.concatenate([data[name].records[positions] for data, positions in parts]),
        )
        for name in schema.spaces
    }
    return Batch([job.row for job in jobs], spaces)
