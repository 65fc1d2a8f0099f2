"""Fetch a manifest's objects, many at a time. A manifest of files needs no library for S3."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.sources.manifests import S3, ObjectStorage
from proxhist_index.ingest.stamps import text_hash
from proxhist_plugin import ImageError
from proxhist_plugin.support.threads import map_in_order, worker_count

if TYPE_CHECKING:
    from proxhist_adapters.manifest.s3 import Objects

CONNECTIONS = 32


class Fetcher(ObjectStorage):
    def __init__(self, workers: int | None, storage_options: dict[str, Any] | None) -> None:
        self._threads, self._options = max(CONNECTIONS, 2 * worker_count(workers)), storage_options
        self._objects: Objects | None = None

    def look_up(self, jobs: list[Job]) -> None:
        if uris := [job.picture for job in jobs if _is_remote(job)]:
            objects = self._connected()
            listed = objects.listed_etags(uris)
            threads = self._threads if len(uris) > len(listed) else 1
            list(_each(lambda uri: (listed.get(uri) or objects.etag(uri), uri), jobs, threads))

    def download(self, jobs: list[Job]) -> Iterable[Job]:
        is_needed = any(map(_is_remote, jobs))
        return _each(self._connected().read, jobs, self._threads) if is_needed else jobs

    def require_all_buckets(self) -> None:
        for bucket, reason in self._objects.given_up.items() if self._objects else ():
            raise ImageError(S3 + bucket, f"{reason}; nothing is lost, run the same command again")

    def _connected(self) -> "Objects":
        from proxhist_adapters.manifest.s3 import Objects

        self._objects = self._objects or Objects(self._threads, self._options)
        return self._objects


def _is_remote(job: Job) -> bool:
    return job.picture is not None and job.picture.startswith(S3)


def _each(
    request: Callable[[str], tuple[str, Any]], jobs: list[Job], threads: int
) -> Iterable[Job]:
    """`request` gives an object's ETag, and what becomes the job's picture."""

    def attempt(job: Job) -> Job:
        try:
            if job.stamp and _is_remote(job):
                etag, job.picture = request(job.picture)
                job.stamp = job.stamp._replace(state=text_hash(etag))
        except ImageError as error:
            job.fail(error)
        return job

    return map_in_order(attempt, jobs, threads)
