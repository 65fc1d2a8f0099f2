"""Turn what a run has read into rows, in an order that a kill at any point cannot hurt.

Metadata goes into a note before its row is overwritten or deleted, and leaves the note only after
its new row is stored. A moved row is stored under its new id before the old one is deleted.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import PIL

from proxhist_index.collection import Collection
from proxhist_index.sync.labels import Labels, same_metadata
from proxhist_index.sync.notes import MOVING, Notes, Shelved, key_of
from proxhist_index.sync.origins import Origin, Origins
from proxhist_index.sync.reading import Failure, Reading, read
from proxhist_index.sync.report import Action, Change, IndexReport, Skipped
from proxhist_index.sync.stamps import PINNED, Stamp, name_hash, parse_stamp
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Row, Store

BATCH = 512
READER = f"1/{PIL.__version__}"  # a file that one reader skipped is tried again by another


def rows_by_id(store: Store, ids: Iterable[str | None]) -> dict[str, Row]:
    wanted = [id_ for id_ in dict.fromkeys(ids) if id_]
    return {row.id: row for row in store.get(wanted) if row} if wanted else {}


def in_batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))


def retire(store: Store, notes: Notes, rows: Sequence[Row], dry_run: bool) -> None:
    """Delete rows so that their metadata returns with their files."""
    for row in rows:
        if stamp := parse_stamp(row.file):
            notes.shelve(row.id, stamp.digest, row.metadata, Shelved.REMOVED)
    notes.save()
    if rows and not dry_run:
        store.delete([row.id for row in rows])


def count(report: IndexReport, change: Change, dry_run: bool) -> None:
    setattr(report, change.action, getattr(report, change.action) + 1)
    if dry_run and change.action != "unchanged":
        report.changes.append(change)


class Writer:
    """Stores batches of readings. One thread at a time uses it."""

    def __init__(
        self,
        collection: Collection,
        notes: Notes,
        origins: Origins,
        labels: Labels | None,
        report: IndexReport,
        dry_run: bool,
    ) -> None:
        self._collection, self._store, self._notes = collection, collection.store, notes
        self._origins, self._labels, self._report, self._dry_run = origins, labels, report, dry_run
        self._awaited = {  # the digests of removed rows that had metadata, by path
            note["path"]: note["digest"]
            for note in notes.of_kind("metadata").values()
            if note["why"] == Shelved.REMOVED
        }
        self.written: set[str] = set()
        self.vacated: set[str] = set()

    def write(self, batch: Sequence[Reading | Failure]) -> None:
        origins = self._origins
        holders = (origins.holders.get(r.digest) for r in batch if isinstance(r, Reading))
        rows = rows_by_id(self._store, [*(result.path for result in batch), *holders])
        readings = [r for result in batch if (r := self._described(result, rows))]
        claims = {
            r.path: origins.claim(r.path, r.digest)
            for r in readings
            if _digest(rows.get(r.path)) != r.digest
        }
        sources = [origin.path for origin in claims.values() if origin]
        successors = (origins.successor(r.path, r.digest) for r in readings)
        rows |= rows_by_id(self._store, {*sources, *successors} - rows.keys())
        new = [self._row(r, claims.get(r.path), rows) for r in readings]
        vacated = [origin.path for origin in claims.values() if origin and origin.is_vacated]
        if vacated:
            self._notes.set(MOVING, {})
        self._notes.save()
        if not self._dry_run:
            self._store_rows(new, rows, [path for path in vacated if _is_ours(rows.get(path))])
        self.vacated.update(vacated)
        for reading in readings:
            self._clear_notes(reading, claims.get(reading.path), rows.get(reading.path))
        self._notes.save()

    def finish(self) -> None:
        """Every file has been read, so no content is on its way any more."""
        for key, note in self._notes.of_kind("metadata").items():
            if note["why"] == Shelved.EDITED:
                self._notes.set(key, None)
            elif note["why"] == Shelved.DISPLACED:
                self._notes.set(key, {**note, "why": Shelved.SUPERSEDED.value})
        self._notes.set(MOVING, None)
        self._notes.save()

    def _described(self, result: Reading | Failure, rows: dict[str, Row]) -> Reading | None:
        """The reading with a descriptor, or None if the file is skipped."""
        if isinstance(result, Reading) and result.descriptor is None:
            for path in (result.path, self._origins.holders[result.digest]):
                if _digest(rows.get(path)) == result.digest:
                    return replace(result, descriptor=rows[path].descriptor)
            result = read(self._collection.extractor, result.path, result.state, ())
        if isinstance(result, Reading):
            return result
        self._report.skipped.append(Skipped(result.path, result.reason))
        note = {"path": result.path, "state": result.state, "reason": result.reason, "by": READER}
        self._notes.set(key_of("skipped", result.path), note if result.is_lasting else None)
        return None

    def _row(self, reading: Reading, origin: Origin | None, rows: dict[str, Row]) -> Row:
        path, old = reading.path, rows.get(reading.path)
        metadata = self._inherited(reading, origin, rows)
        stamp = parse_stamp(old.file) if old else None
        if old and stamp and stamp.digest != reading.digest:
            why = Shelved.EDITED if metadata is old.metadata else Shelved.DISPLACED
            self._notes.shelve(path, stamp.digest, old.metadata, why)
        mark = stamp.mark if stamp else PINNED if old else ""
        moved_from = origin.path if origin and origin.is_vacated else None
        if moved_from and mark != PINNED:
            mark = name_hash(moved_from)
        metadata = self._labels.applied(path, metadata) if self._labels else metadata
        assert reading.descriptor is not None
        row = Row(
            path, reading.descriptor, metadata, str(Stamp(reading.state, reading.digest, mark))
        )
        action: Action = "moved" if moved_from else "updated" if old else "added"
        is_edited = stamp and stamp.digest != reading.digest
        if action == "updated" and not is_edited and _differs_in_stamp_alone(row, old):
            action = "unchanged"
        count(self._report, Change(action, path, moved_from), self._dry_run)
        self.written.add(path)
        return row

    def _inherited(self, reading: Reading, origin: Origin | None, rows: dict[str, Row]) -> Metadata:
        """Metadata follows content that moved, and else stays with the path."""
        path, digest, old = reading.path, reading.digest, rows.get(reading.path)
        brought = self._metadata_at(origin.path, digest, rows) if origin else {}
        if old and old.metadata:
            is_replaced = origin and origin.is_move and _is_ours(old)
            if is_replaced and (brought or self._origins.has_moved_on(path)):
                return brought
            return old.metadata
        if brought or old:
            return brought
        if successor := rows.get(self._origins.successor(path, digest) or ""):
            return successor.metadata
        awaited = self._awaited.get(path)
        return self._metadata_at(path, awaited, rows) if awaited else {}

    def _metadata_at(self, path: str, digest: str, rows: dict[str, Row]) -> Metadata:
        if _digest(rows.get(path)) == digest:
            return rows[path].metadata
        note = self._notes.get(key_of("metadata", path, digest))
        return note["metadata"] if note else {}

    def _store_rows(self, new: list[Row], rows: dict[str, Row], vacated: list[str]) -> None:
        touched = {
            row.id: row.file for row in new if _differs_in_stamp_alone(row, rows.get(row.id))
        }
        if touched:
            self._store.update(list(touched), files=list(touched.values()))
        self._collection.put([row for row in new if row.id not in touched])
        if vacated:
            self._store.delete(vacated)

    def _clear_notes(self, reading: Reading, origin: Origin | None, old: Row | None) -> None:
        notes, path = self._notes, reading.path
        notes.set(key_of("skipped", path), None)
        if origin:
            notes.set(key_of("metadata", origin.path, reading.digest), None)
            if not self._dry_run and reading.digest in self._origins.holders:
                self._origins.holders[reading.digest] = path
        if (digest := _digest(old)) and (path, digest) in self._origins.claimed:
            notes.set(key_of("metadata", path, digest), None)
        if awaited := self._awaited.pop(path, None):
            notes.shelve(path, awaited, self._metadata_at(path, awaited, {}), Shelved.SUPERSEDED)


def _digest(row: Row | None) -> str | None:
    stamp = parse_stamp(row.file) if row else None
    return stamp.digest if stamp else None


def _is_ours(row: Row | None) -> bool:
    stamp = parse_stamp(row.file) if row else None
    return stamp is not None and stamp.mark != PINNED


def _differs_in_stamp_alone(row: Row, old: Row | None) -> bool:
    if old is None or old.descriptor != row.descriptor:
        return False
    return same_metadata(old.metadata, row.metadata)
