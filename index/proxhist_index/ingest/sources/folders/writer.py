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
from proxhist_index.ingest.stamps import PINNED, Stamp, mark_after, mark_of, place_hash
from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading import LOADER_VERSION
from proxhist_plugin.store import Row


def reader() -> str:
    """A file that one reader has skipped is tried again by any other."""
    return f"{LOADER_VERSION}/{PIL.__version__}"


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
        self._skipped = {note["path"] for note in run.notes.of_kind("skipped").values()}
        self.written: set[str] = set()
        self.vacated: set[str] = set()

    def write(self, jobs: list[Job]) -> None:
        run, origins = self._run, self._origins
        holders = (self._holders.get(job.stamp.digest) for job in jobs if job.stamp)
        rows = run.rows([*(job.row.id for job in jobs), *holders])
        jobs = [job for job in jobs if self._is_described(job, rows)]
        digests = {job.row.id: job.stamp.digest for job in jobs if job.stamp}
        claims = {
            path: origin
            for path, digest in digests.items()
            if _digest(rows.get(path)) != digest and (origin := origins.claim(path, digest))
        }
        successors = (origins.successor(path, digest) for path, digest in digests.items())
        rows |= run.rows({*(origin.path for origin in claims.values()), *successors} - rows.keys())
        for job in jobs:
            self._inherit(job, claims.get(job.row.id), rows)
        vacated = [origin.path for origin in claims.values() if origin.is_vacated]
        if vacated:
            self._notes.set(MOVING, {})
        self._notes.save()
        run.save(jobs)
        run.delete([path for path in vacated if _is_ours(rows.get(path))])
        self.written.update(digests)
        self.vacated.update(vacated)
        for path, digest in digests.items():
            if path in rows or path in claims or path in self._awaited or path in self._skipped:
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

    def _is_described(self, job: Job, rows: dict[str, Row]) -> bool:
        """Content that is known takes its description from a row. Failures are reported here."""
        run, path = self._run, job.row.id
        assert job.stamp
        if not (job.error or job.row.descriptor):
            for holder in map(rows.get, (path, self._holders[job.stamp.digest])):
                stamp = Stamp.of(holder) or Stamp()
                if (
                    holder
                    and (stamp.digest, stamp.uri) == (job.stamp.digest, "")
                    and run.is_current(holder, stamp)
                ):
                    vector = holder.embedding if run.makes_embeddings else None
                    job.row = Row(path, holder.descriptor, {}, str(job.stamp), holder.facts, vector)
                    return True
            job.picture = path  # its holder has been overwritten meanwhile
            describe(run.collection.describer(), [job])
        if job.error:
            run.report.skipped.append(Skipped(path, job.error.reason))
            note = {
                "path": path,
                "state": job.stamp.state,
                "reason": job.error.reason,
                "by": reader(),
            }
            self._notes.set(key_of("skipped", path), note if job.is_refused else None)
        return not job.error

    def _inherit(self, job: Job, origin: Origin | None, rows: dict[str, Row]) -> None:
        """Give the job's row its metadata, its mark and its own vector, and count it."""
        assert job.stamp
        run, row, path, digest = self._run, job.row, job.row.id, job.stamp.digest
        old = job.old = rows.get(path)
        before = self._row_at(origin.path, digest, rows) if origin else None
        giver = self._giver(job, origin, before, rows)
        is_edited = _digest(old) not in ("", digest)
        if old and is_edited:
            why = Aside.EDITED if giver is old else Aside.DISPLACED
            self._notes.set_aside(old, _digest(old), why, not run.makes_embeddings)
        moved_from = origin.path if origin and origin.is_vacated else None
        # A successor's places stay its own: that row has not moved here.
        has_come = giver and giver in (old, before)
        places = (Stamp.of(giver) or Stamp()).places if has_come else []
        if moved_from:
            places.append(place_hash(moved_from, digest))
        mark = PINNED if old and not _is_ours(old) else mark_of(places)
        metadata = giver.metadata if giver else {}
        if cells := self._cells.get(path):
            metadata = merged(metadata, cells)
        if metadata or mark:
            file = str(job.stamp._replace(mark=mark))
            job.row = Row(path, row.descriptor, metadata, file, row.facts, row.embedding)
        run.keep_embedding(job, (before, giver))
        action = "updated" if is_edited else action_for(job.row, old)
        run.count("moved" if moved_from else action, path, moved_from)

    def _giver(
        self, job: Job, origin: Origin | None, before: Row | None, rows: dict[str, Row]
    ) -> Row | None:
        """Whose metadata it gets. That follows content that moved, and else stays with the path."""
        assert job.stamp
        path, old, brought = job.row.id, job.old, bool(before and before.metadata)
        if old and old.metadata:
            is_replaced = origin and origin.is_move and _is_ours(old)
            return before if is_replaced and (brought or self._origins.has_moved_on(path)) else old
        if brought or old:
            return before or old
        if successor := rows.get(self._origins.successor(path, job.stamp.digest) or ""):
            return successor
        awaited = path in self._awaited and self._notes.row_aside(path, self._awaited[path])
        return awaited or before

    def _row_at(self, path: str, digest: str, rows: dict[str, Row]) -> Row | None:
        """The row that had this content at this path, from the store or from its note."""
        is_stored = _digest(rows.get(path)) == digest
        return rows[path] if is_stored else self._notes.row_aside(path, digest)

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
