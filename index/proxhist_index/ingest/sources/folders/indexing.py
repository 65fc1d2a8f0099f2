"""`index_paths`: list the files, read those that changed, and remove the rows of those gone."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from proxhist_index.collection import Collection
from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.metadata.matching import MatchedTable
from proxhist_index.ingest.metadata.merging import merged
from proxhist_index.ingest.metadata.tables import PATH_COLUMNS, TableFile
from proxhist_index.ingest.notes import MOVING, key_of
from proxhist_index.ingest.pipeline import Progress, ingest
from proxhist_index.ingest.report import IndexReport, Skipped
from proxhist_index.ingest.run import Run, action_for
from proxhist_index.ingest.sources.folders.absence import Absence
from proxhist_index.ingest.sources.folders.listing import Listing, PathLike, list_paths, require_any
from proxhist_index.ingest.sources.folders.origins import Origins, left_behind
from proxhist_index.ingest.sources.folders.writer import FolderWriter, reader
from proxhist_index.ingest.stamps import OLD_MANIFEST, PINNED, Stamp, current_prefix, size_in
from proxhist_index.ingest.workers import Workers
from proxhist_index.search import embedding
from proxhist_plugin.store import Row, lacks
from proxhist_plugin.support.threads import worker_count

# Threads keep up with a few cores, and with any number on large files. A process takes about a
# second to start.
_LEAST_PROCESSES, _FILES_A_PROCESS, _SMALL_FILE = 3, 1500, 1_000_000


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
    processes: bool = False,
) -> IndexReport:
    """Bring the collection in step with these files and folders. A file's id is its absolute path.

    `metadata` is a CSV or JSON Lines file with a column of paths, which `metadata_key` may name.
    `exclude` takes shell patterns. `progress` is called with the number of files read so far, and
    of files to read. With `dry_run` nothing is stored, and the report lists each change.
    `processes` lets a large run use worker processes, which import the program's main module.
    """
    named = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    require_any(named)
    run, workers = Run(collection, dry_run), worker_count(workers)
    with ThreadPoolExecutor(1) as beside:
        checking, table = beside.submit(_flawed, run), None
        texts = _stamp_texts(run)  # first, or a file that another run adds would look gone
        patterns = [exclude] if isinstance(exclude, str) else exclude
        listing, flawed = list_paths(named, patterns, run.store.location), checking.result()
    if metadata is not None:
        file = TableFile(metadata, [metadata_key] if metadata_key else PATH_COLUMNS)
        table = MatchedTable(file, listing, texts.keys())
    run.report.skipped += listing.skipped
    if run.store.read_notes([MOVING]):
        _finish_moves(run, listing, texts)
    absence, unread = Absence(listing, texts, run.notes), _unread(run, listing, texts, flawed)
    if unread or absence.gone:
        absence.remember_folders()
    written, vacated = set[str](), set[str]()
    if unread:
        stamps, version = _parsed(texts), collection.extractor.format_version
        origins = Origins(listing, stamps, absence.gone, run.notes, unread)
        holders = {
            digest: path
            for digest, paths in origins.paths_by_digest.items()
            for path in paths
            if path not in flawed and stamps[path].is_current(version)
        }
        writer = FolderWriter(run, holders, origins, table.values if table else {})
        states = {path: listing.files[path] for path in origins.in_order()}
        jobs = (Job(Row(path, b"", {}), path, Stamp(state=state)) for path, state in states.items())
        as_processes = processes and _pays_for_processes(run, states, workers)
        if progress:
            progress(0, len(states))
        pool = Workers(run, workers, known=holders, as_processes=as_processes)
        ingest(run, jobs, pool, writer.write, progress, len(states))
        writer.finish()
        written, vacated = writer.written, writer.vacated
    _remove(run, sorted(absence.gone - vacated), texts)
    if table:
        _apply(run, table, listing, written, absence.gone | vacated)
    run.notes.save()
    run.report.kept = absence.kept(vacated)
    run.report.skipped.sort(key=lambda skipped: skipped.path)
    return run.report


def _stamp_texts(run: Run) -> dict[str, str]:
    """By id. Only the row of an older manifest's stamp shows whether its id is its file."""
    texts = run.store.files()
    older = [id_ for id_, text in texts.items() if text.startswith(OLD_MANIFEST)]
    for rows in run.pages(filter(os.path.isabs, older)):
        texts.update({id_: str(stamp) for id_, row in rows.items() if (stamp := Stamp.of(row))})
    return texts


def _flawed(run: Run) -> set[str]:
    """The rows to read again whatever their stamps say: damaged, or without a plugin's vector."""
    without = (lacks(embedding.KIND.name),)
    lacking = run.store.scan_info(without) if run.makes_embeddings else ()
    return {*run.store.damaged(), *(row.id for row in lacking)}


def _pays_for_processes(run: Run, states: dict[str, str], workers: int) -> bool:
    """A model that works in batches is too large to load in each, and needs no help."""
    if run.dry_run or run.makes_embeddings or run.collection.extractor.batch_size > 1:
        return False
    is_small = sum(int(size_in(state)) for state in states.values()) < _SMALL_FILE * len(states)
    return is_small and workers >= _LEAST_PROCESSES and len(states) >= _FILES_A_PROCESS * workers


def _parsed(texts: dict[str, str]) -> dict[str, Stamp]:
    """The stamps of the rows whose ids are the paths of their files."""
    return {id_: s for id_, text in texts.items() if (s := Stamp.parse(text)) and not s.uri}


def _finish_moves(run: Run, listing: Listing, texts: dict[str, str]) -> None:
    for rows in run.pages(left_behind(_parsed(texts), listing)):
        run.retire(list(rows.values()))
        for path in rows:
            del texts[path]
    run.notes.set(MOVING, None)


def _unread(run: Run, listing: Listing, texts: dict[str, str], flawed: set[str]) -> list[str]:
    """The files that need reading. The others are counted here."""
    files, report = listing.files, run.report
    prefix, text_of = current_prefix(run.collection.extractor.format_version), texts.get
    changed = [
        path
        for path, state in files.items()
        if not text_of(path, "").startswith(f"{prefix}{state}:") or path in flawed
    ]
    report.unchanged = len(files) - len(changed)
    if not changed:
        return []
    skipped = {note["path"]: note for note in run.notes.of_kind("skipped").values()}
    unread = []
    for path in changed:
        note = skipped.pop(path, None)
        stamp = Stamp.parse(texts[path]) if path in texts else Stamp()
        if note and (note["state"], note["by"]) == (files[path], reader()):
            report.skipped.append(Skipped(path, note["reason"]))
        elif stamp and (not stamp.uri or stamp.mark == PINNED):
            unread.append(path)
        else:  # a manifest gave this id to another picture
            report.unchanged += 1
    roots = tuple(root.rstrip(os.sep) + os.sep for root in listing.roots)
    for path in skipped:
        if path.startswith(roots):
            run.notes.set(key_of("skipped", path), None)
    return unread


def _remove(run: Run, gone: list[str], texts: dict[str, str]) -> None:
    """A row stays if another run has written it meanwhile."""
    for found in run.pages(gone):
        rows = [row for row in found.values() if Stamp.of(row) == Stamp.parse(texts[row.id])]
        run.retire(rows)
        for row in rows:
            run.count("removed", row.id)


def _apply(
    run: Run, table: MatchedTable, listing: Listing, written: set[str], gone: set[str]
) -> None:
    """Apply the table to the rows that this run has not written."""
    report, used = run.report, set(written)
    counted = listing.files.keys() - {skipped.path for skipped in report.skipped}
    for rows in run.pages(id_ for id_ in table.values if id_ not in written and id_ not in gone):
        jobs = [
            Job(replace(row, metadata=merged(row.metadata, table.values[id_])), old=row)
            for id_, row in rows.items()
        ]
        run.save(jobs)
        used.update(rows)
        for job in jobs:
            if action_for(job.row, job.old) == "updated":
                report.unchanged -= job.name in counted
                run.count("updated", job.name)
    report.unmatched = table.unmatched(table.values.keys() - used)
    report.warnings += table.warnings
