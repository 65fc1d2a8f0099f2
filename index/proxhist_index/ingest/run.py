"""The changes that one call makes to a collection, and the report of them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.metadata.merging import same_metadata
from proxhist_index.ingest.notes import Aside, Notes
from proxhist_index.ingest.report import Action, Change, IndexReport, Skipped
from proxhist_index.ingest.stamps import Stamp
from proxhist_plugin.store import Row
from proxhist_plugin.support.threads import in_batches

if TYPE_CHECKING:
    from proxhist_index.collection import Collection


class Run:
    """A dry run stores nothing, and lists each change in its report."""

    def __init__(self, collection: "Collection", dry_run: bool = False) -> None:
        self.collection, self.dry_run = collection, dry_run
        self.store = collection.store if dry_run else collection.writable_store()
        self.notes, self.report = Notes(self.store, dry_run), IndexReport()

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

    def write(self, jobs: list[Job]) -> None:
        """Report and store described jobs."""
        for job in jobs:
            if job.error:
                self.report.skipped.append(Skipped(job.name, job.error.reason))
            else:
                self.count(action_for(job.row, job.old), job.name)
        self.save(jobs)

    def save(self, jobs: Iterable[Job]) -> None:
        """Store no more than what differs from the old rows."""
        whole, metadata, files = [], {}, {}
        for row, old in () if self.dry_run else ((j.row, j.old) for j in jobs if not j.error):
            if not (
                old and (row.facts is old.facts or row.file == old.file) and _same_picture(row, old)
            ):
                whole.append(row)
                continue
            if not same_metadata(row.metadata, old.metadata):
                metadata[row.id] = row.metadata
            if row.file != old.file:
                files[row.id] = row.file
        if metadata:
            self.store.update(list(metadata), metadata=list(metadata.values()))
        if files:
            self.store.update(list(files), files=list(files.values()))
        if whole:
            self.collection.put(whole)

    def delete(self, ids: Sequence[str]) -> None:
        if ids and not self.dry_run:
            self.store.delete(ids)

    def retire(self, rows: Sequence[Row]) -> None:
        """Delete rows so that their metadata returns with their files."""
        for row in rows:
            if (stamp := Stamp.of(row)) and not stamp.uri:
                self.notes.set_aside(row, stamp.digest, Aside.REMOVED)
        self.notes.save()
        self.delete([row.id for row in rows])


def action_for(row: Row, old: Row | None) -> Action:
    """What storing `row` does. A new stamp alone is no change."""
    if old is None:
        return "added"
    is_same = _same_picture(row, old) and same_metadata(row.metadata, old.metadata)
    return "unchanged" if is_same else "updated"


def _same_picture(row: Row, old: Row) -> bool:
    """A row gets its derived facts only as it is stored, so `old` may have more."""
    is_same = (row.descriptor, row.embedding) == (old.descriptor, old.embedding)
    return is_same and row.facts.items() <= old.facts.items()
