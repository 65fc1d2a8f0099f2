"""Turn the files that a run reads into rows, in an order that a kill at any point cannot hurt.

Metadata goes into a note before its row is overwritten or deleted, and leaves the note only after
its new row is stored. A moved row is stored under its new id before the old one is deleted.
"""

from collections.abc import Mapping

import PIL

from proxhist_index.ingest.describing import Job, describe
from proxhist_index.ingest.metadata.merging import merged
from proxhist_index.ingest.notes import MOVING, Aside, key_of
from proxhist_index.ingest.report import Skipped
from proxhist_index.ingest.run import Run, action_for
from proxhist_index.ingest.sources.folders.origins import Origin, Origins
from proxhist_index.ingest.stamps import PINNED, Stamp, mark_after, place_hash
from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading import LOADER_VERSION
from proxhist_plugin.store import Row

READER = f"{LOADER_VERSION}/{PIL.__version__}"  # what one skipped, another tries again


class FolderWriter:
    """Takes the place of `Run.write`. `holders` has a row's id for each known digest."""

    def __init__(
        self, run: Run, holders: dict[str, str], origins: Origins, cells: Mapping[str, Metadata]
    ) -> None:
        self._run, self._notes = run, run.notes
        self._holders, self._origins, self._cells = holders, origins, cells
        self._awaited = {  # the digests of removed rows that had metadata, by path
            note["path"]: note["digest"]
            for note in run.notes.of_kind("metadata").values()
            if note["why"] == Aside.REMOVED
        }
        self.written: set[str] = set()
        self.vacated: set[str] = set()

    def write(self, jobs: list[Job]) -> None:
        run, origins = self._run, self._origins
        holders = (self._holders.get(job.stamp.digest) for job in jobs if job.stamp)
        rows = run.rows([*(job.row.id for job in jobs), *holders])
        described = {job.row.id: pair for job in jobs if (pair := self._described(job, rows))}
        digests = {path: stamp.digest for path, (_, stamp) in described.items()}
        claims = {
            path: origin
            for path, digest in digests.items()
            if _digest(rows.get(path)) != digest and (origin := origins.claim(path, digest))
        }
        successors = (origins.successor(path, digest) for path, digest in digests.items())
        rows |= run.rows({*(origin.path for origin in claims.values()), *successors} - rows.keys())
        new = [self._row(path, *pair, claims.get(path), rows) for path, pair in described.items()]
        vacated = [origin.path for origin in claims.values() if origin.is_vacated]
        if vacated:
            self._notes.set(MOVING, {})
        self._notes.save()
        run.save(Job(row, old=rows.get(row.id)) for row in new)
        run.delete([path for path in vacated if _is_ours(rows.get(path))])
        self.written.update(described)
        self.vacated.update(vacated)
        for path, digest in digests.items():
            self._clear_notes(path, digest, claims.get(path), rows.get(path))
        self._notes.save()

    def finish(self) -> None:
        """Every file has been read, so no content is on its way any more."""
        for key, note in self._notes.of_kind("metadata").items():
            if note["why"] == Aside.EDITED:
                self._notes.set(key, None)
            elif note["why"] == Aside.DISPLACED:
                self._notes.set(key, {**note, "why": Aside.SUPERSEDED.value})
        self._notes.set(MOVING, None)
        self._notes.save()

    def _described(self, job: Job, rows: dict[str, Row]) -> tuple[Row, Stamp] | None:
        """A row that describes the file's content, and the file's stamp. None if it is skipped."""
        path, collection = job.row.id, self._run.collection
        assert job.stamp
        if not (job.error or job.row.descriptor):
            for holder in map(rows.get, (path, self._holders[job.stamp.digest])):
                stamp = Stamp.of(holder) or Stamp()
                is_current = stamp.is_current(collection.extractor.format_version)
                if holder and is_current and stamp.digest == job.stamp.digest and not stamp.uri:
                    return holder, job.stamp
            job.picture, job.known = path, ()  # its holder has been overwritten meanwhile
            describe(collection.describer(), "rgb", [job])
        if not job.error:
            return job.row, job.stamp
        self._run.report.skipped.append(Skipped(path, job.error.reason))
        note = {"path": path, "state": job.stamp.state, "reason": job.error.reason, "by": READER}
        self._notes.set(key_of("skipped", path), note if job.is_refused else None)
        return None

    def _row(
        self, path: str, content: Row, stamp: Stamp, origin: Origin | None, rows: dict[str, Row]
    ) -> Row:
        old = rows.get(path)
        metadata = self._inherited(path, stamp.digest, origin, rows)
        is_edited = _digest(old) not in ("", stamp.digest)
        if old and is_edited:
            why = Aside.EDITED if metadata is old.metadata else Aside.DISPLACED
            self._notes.set_aside(old, _digest(old), why)
        mark, moved_from = mark_after(old), origin.path if origin and origin.is_vacated else None
        if moved_from and mark != PINNED:
            mark = place_hash(moved_from, stamp.digest)
        if cells := self._cells.get(path):
            metadata = merged(metadata, cells)
        file = str(stamp._replace(mark=mark) if mark else stamp)
        row = Row(path, content.descriptor, metadata, file, content.facts, content.embedding)
        action = "updated" if is_edited else action_for(row, old)
        self._run.count("moved" if moved_from else action, path, moved_from)
        return row

    def _inherited(
        self, path: str, digest: str, origin: Origin | None, rows: dict[str, Row]
    ) -> Metadata:
        """Metadata follows content that moved, and else stays with the path."""
        old = rows.get(path)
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
        return self._metadata_at(path, self._awaited[path], {}) if path in self._awaited else {}

    def _metadata_at(self, path: str, digest: str, rows: dict[str, Row]) -> Metadata:
        if path in rows and _digest(rows[path]) == digest:
            return rows[path].metadata
        note = self._notes.get(key_of("metadata", path, digest))
        return note["metadata"] if note else {}

    def _clear_notes(self, path: str, digest: str, origin: Origin | None, old: Row | None) -> None:
        notes = self._notes
        notes.set(key_of("skipped", path), None)
        if origin:
            notes.set(key_of("metadata", origin.path, digest), None)
            if not self._run.dry_run and digest in self._holders:
                self._holders[digest] = path
        if (path, _digest(old)) in self._origins.claimed:
            notes.set(key_of("metadata", path, _digest(old)), None)
        if path in self._awaited:
            key = key_of("metadata", path, self._awaited.pop(path))
            notes.set(key, (note := notes.get(key)) and {**note, "why": Aside.SUPERSEDED.value})


def _digest(row: Row | None) -> str:
    stamp = Stamp.of(row)
    return stamp.digest if stamp else ""


def _is_ours(row: Row | None) -> bool:
    return row is not None and mark_after(row) != PINNED
