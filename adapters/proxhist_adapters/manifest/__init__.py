"""Index the pictures that a manifest lists: a table of id, URI and metadata."""

import os
from typing import Any

from proxhist_adapters.manifest.fetching import Fetcher
from proxhist_index import Collection, IndexReport
from proxhist_index.ingest.pipeline import Progress, ingest
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.sources.manifests import Manifest, listed_jobs
from proxhist_index.ingest.workers import Workers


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
    run, fetcher = Run(collection, dry_run), Fetcher(workers, storage_options)
    lines = Manifest(manifest, run.own_dimension)
    ingest(run, listed_jobs(run, lines, fetcher), Workers(run, workers), run.write, progress)
    fetcher.require_all_buckets()
    run.report.warnings += lines.table.warnings
    return run.report
