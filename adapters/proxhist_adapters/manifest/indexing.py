"""Bring a collection up to date with a manifest. Nothing here removes a row."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from proxhist_adapters.manifest.describing import Describer
from proxhist_adapters.manifest.entries import Entry, Manifest
from proxhist_index import Collection
from proxhist_index.backup.transfer import Progress
from proxhist_index.sync import Change, IndexReport, Skipped
from proxhist_index.sync.labels import same_metadata
from proxhist_plugin import ImageError
from proxhist_plugin.store import Row

_BATCH = 1024

Job = tuple[Entry, Row | None]  # with the row that has its id now


def index_manifest(
    collection: Collection,
    manifest: str | os.PathLike[str],
    *,
    workers: int | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
    storage_options: dict[str, Any] | None = None,
) -> IndexReport:
    """Describe the new and changed pictures, and apply the metadata to all.

    A picture that cannot be fetched or read is skipped, and its row stays as it is. If a whole
    bucket cannot be reached, the rest is stored before an `ImageError` says so.
    `storage_options` go to `s3fs.S3FileSystem`.
    """
    listing, done = Manifest(manifest), 0
    run = _Run(collection, Describer(collection.extractor, workers, storage_options), dry_run)
    entries = iter(listing)
    while batch := list(islice(entries, _BATCH)):
        run.describe(list(run.sift(batch)))
        done += len(batch)
        if progress:
            progress(done, None)
    objects = run.describer.objects
    for bucket, reason in objects.given_up.items() if objects else ():
        raise ImageError(f"s3://{bucket}", f"{reason}; nothing is lost, run the same command again")
    run.report.warnings = listing.table.warnings
    return run.report


class _Run:
    def __init__(self, collection: Collection, describer: Describer, dry_run: bool) -> None:
        self.collection, self.describer, self.dry_run = collection, describer, dry_run
        self.store = collection.store if dry_run else collection.writable_store()
        self.report = IndexReport()

    def sift(self, batch: list[Entry]) -> Iterator[Job]:
        """Settle the entries whose pictures need no fetching, and give the others."""
        self.report.skipped += [Skipped(e.uri, e.error) for e in batch if e.error]
        sound = [entry for entry in batch if not entry.error]
        jobs = list(zip(sound, self.store.get([entry.id for entry in sound]), strict=True))
        yield from ((entry, row) for entry, row in jobs if row is None)
        known = [(entry, row) for entry, row in jobs if row is not None]
        stamps = self.describer.stamps([entry for entry, _ in known])
        revised = {}
        for (entry, row), stamp in zip(known, stamps, strict=True):
            if isinstance(stamp, ImageError):
                self.report.skipped.append(Skipped(entry.uri, stamp.reason))
            elif stamp != row.file:
                yield entry, row
            elif same_metadata(metadata := entry.metadata(row.metadata), row.metadata):
                self.report.unchanged += 1
            else:
                revised[entry.id] = metadata
                self._count(entry, row)
        if revised and not self.dry_run:
            self.store.update(list(revised), metadata=list(revised.values()))

    def describe(self, jobs: list[Job]) -> None:
        if self.dry_run:
            for job in jobs:
                self._count(*job)
            return
        rows, results = [], self.describer.rows([entry for entry, _ in jobs])
        for (entry, old), result in zip(jobs, results, strict=True):
            if isinstance(result, ImageError):
                self.report.skipped.append(Skipped(entry.uri, result.reason))
            else:
                rows.append(
                    replace(result, metadata=entry.metadata(old.metadata)) if old else result
                )
                self._count(entry, old)
        self.collection.put(rows)

    def _count(self, entry: Entry, old: Row | None) -> None:
        self.report.added += old is None
        self.report.updated += old is not None
        if self.dry_run:
            self.report.changes.append(Change("updated" if old else "added", entry.uri))
