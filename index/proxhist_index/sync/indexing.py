"""`index_paths`: list the files, read those that changed, and remove the rows of those gone."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from proxhist_index.adding import BY_PATH
from proxhist_index.collection import Collection
from proxhist_index.sync.absence import Absence
from proxhist_index.sync.labels import Labels, same_metadata
from proxhist_index.sync.listing import Listing, PathLike, list_paths, require_any
from proxhist_index.sync.notes import MOVING, Notes, key_of
from proxhist_index.sync.origins import Origins, left_behind
from proxhist_index.sync.reading import Failure, Reading, read
from proxhist_index.sync.report import Change, IndexReport, Skipped
from proxhist_index.sync.stamps import parse_stamp
from proxhist_index.sync.tables import PATH_COLUMNS, Table
from proxhist_index.sync.writer import BATCH, READER, Writer, count, in_batches, retire, rows_by_id
from proxhist_plugin.support.threads import map_in_order, worker_count

Progress = Callable[[int, int], None]

_BATCH_SECONDS = 2.0  # about as much work as a kill loses


def index_paths(
    collection: Collection,
    paths: PathLike | Iterable[PathLike],
    *,
    metadata: PathLike | None = None,
    metadata_key: str | None = None,
    exclude: str | Iterable[str] = (),
    workers: int | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> IndexReport:
    """Bring the collection in step with these files and folders. A file's id is its absolute path.

    `metadata` is a CSV or JSON Lines file with a column of paths, which `metadata_key` may name.
    `exclude` takes shell patterns. `progress` is called with the number of files read so far, and
    of files to read. With `dry_run` nothing is stored, and the report lists each change.
    """
    named = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    require_any(named)
    workers = worker_count(workers)
    store = collection.store if dry_run else collection.writable_store()
    # The rows are read first: a file that another run adds meanwhile must not look gone.
    stamps = store.files()
    listing = list_paths(named, [exclude] if isinstance(exclude, str) else exclude, store.location)
    labels = None
    if metadata is not None:
        table = Table(metadata, [metadata_key] if metadata_key else PATH_COLUMNS)
        labels = Labels(table, listing.files.keys() | stamps.keys(), listing.roots)
    return _Run(collection, listing, stamps, labels, dry_run).run(workers, progress)


class _Run:
    def __init__(
        self,
        collection: Collection,
        listing: Listing,
        stamps: dict[str, str],
        labels: Labels | None,
        dry_run: bool,
    ) -> None:
        self._collection, self._store = collection, collection.store
        self._listing, self._stamps, self._labels, self._dry_run = listing, stamps, labels, dry_run
        self._notes = Notes(self._store, dry_run)
        self._report = IndexReport(skipped=list(listing.skipped))

    def run(self, workers: int, progress: Progress | None) -> IndexReport:
        report = self._report
        if self._store.read_notes([MOVING]):
            self._finish_moves()
        absence = Absence(self._listing, self._stamps, self._notes)
        unread = self._unread()
        if unread or absence.gone:
            absence.remember_folders()
        written, vacated = set[str](), set[str]()
        if unread:
            origins = Origins(self._listing, self._stamps, absence.gone, self._notes, unread)
            writer = Writer(
                self._collection, self._notes, origins, self._labels, report, self._dry_run
            )
            _write_while_reading(writer, self._read(origins, workers, progress))
            writer.finish()
            written, vacated = writer.written, writer.vacated
        self._remove(sorted(absence.gone - vacated))
        if self._labels:
            self._relabel(self._labels, written, absence.gone | vacated)
        self._notes.save()
        report.kept = absence.kept(vacated)
        report.skipped.sort(key=lambda skipped: skipped.path)
        return report

    def _finish_moves(self) -> None:
        for batch in in_batches(left_behind(self._stamps, self._listing)):
            rows = list(rows_by_id(self._store, batch).values())
            retire(self._store, self._notes, rows, self._dry_run)
            for path in batch:
                del self._stamps[path]
        self._notes.set(MOVING, None)

    def _unread(self) -> list[str]:
        """The files that need reading. The others are counted here."""
        files, stamp_of, report = self._listing.files, self._stamps.get, self._report
        changed = [
            path for path, state in files.items() if not stamp_of(path, "").startswith(state)
        ]
        report.unchanged = len(files) - len(changed)
        if not changed:
            return []
        skipped = {note["path"]: note for note in self._notes.of_kind("skipped").values()}
        unread = []
        for path in changed:
            note, stamp = skipped.pop(path, None), stamp_of(path, BY_PATH)
            if note and (note["state"], note["by"]) == (files[path], READER):
                report.skipped.append(Skipped(path, note["reason"]))
            elif stamp == BY_PATH or parse_stamp(stamp):
                unread.append(path)
            else:  # another kind of sync, such as a manifest, looks after this row
                report.unchanged += 1
        roots = tuple(root.rstrip(os.sep) + os.sep for root in self._listing.roots)
        for path in skipped:
            if path.startswith(roots):
                self._notes.set(key_of("skipped", path), None)
        return unread

    def _read(
        self, origins: Origins, workers: int, progress: Progress | None
    ) -> Iterator[Reading | Failure]:
        fex, files, paths = self._collection.extractor, self._listing.files, origins.in_order()
        if progress:
            progress(0, len(paths))
        results = map_in_order(
            lambda path: read(fex, path, files[path], origins.holders), paths, workers
        )
        for done, result in enumerate(results, 1):
            yield result
            if progress:
                progress(done, len(paths))

    def _remove(self, gone: list[str]) -> None:
        for batch in in_batches(gone):
            found = rows_by_id(self._store, batch).values()
            rows = [row for row in found if row.file == self._stamps[row.id]]
            retire(self._store, self._notes, rows, self._dry_run)
            for row in rows:
                count(self._report, Change("removed", row.id), self._dry_run)

    def _relabel(self, labels: Labels, written: set[str], gone: set[str]) -> None:
        """Apply the table to the rows that this run has not written."""
        report, without_row = self._report, []
        counted = self._listing.files.keys() - {skipped.path for skipped in report.skipped}
        for batch in in_batches([id_ for id_ in labels.values if id_ not in written]):
            rows = rows_by_id(self._store, (id_ for id_ in batch if id_ not in gone))
            without_row += [id_ for id_ in batch if id_ not in rows]
            changed = {
                id_: metadata
                for id_, row in rows.items()
                if not same_metadata(metadata := labels.applied(id_, row.metadata), row.metadata)
            }
            if changed and not self._dry_run:
                self._store.update(list(changed), metadata=list(changed.values()))
            for id_ in changed:
                report.unchanged -= id_ in counted
                count(report, Change("updated", id_), self._dry_run)
        report.unmatched, report.warnings = labels.unmatched(without_row), labels.warnings


def _write_while_reading(writer: Writer, results: Iterator[Reading | Failure]) -> None:
    """One batch is written while the next is read. After Ctrl-C, what was read is still stored."""
    batch: list[Reading | Failure] = []
    writing: Future[None] | None = None
    started = time.monotonic()
    with ThreadPoolExecutor(1, thread_name_prefix="proxhist-writer") as pool:
        try:
            for result in results:
                batch.append(result)
                if len(batch) == BATCH or time.monotonic() - started > _BATCH_SECONDS:
                    if writing:
                        writing.result()
                    full, batch, started = batch, [], time.monotonic()
                    writing = pool.submit(writer.write, full)
        finally:
            if writing:
                writing.result()
            pool.submit(writer.write, batch).result()
