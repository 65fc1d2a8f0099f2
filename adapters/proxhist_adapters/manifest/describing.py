"""From a manifest's entries to rows, wherever their pictures are."""

import hashlib
import os
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from proxhist_adapters.manifest.entries import S3, Entry
from proxhist_plugin import Extractor, ImageError
from proxhist_plugin.store import Row
from proxhist_plugin.support.threads import map_in_order, worker_count

if TYPE_CHECKING:
    from proxhist_adapters.manifest.s3 import Objects

CONNECTIONS = 32


class Describer:
    """Fetches many pictures at a time, and decodes as many as there are workers."""

    def __init__(
        self, fex: Extractor, workers: int | None, storage_options: dict[str, Any] | None
    ) -> None:
        self._fex, self._options = fex, storage_options
        self._workers = worker_count(workers)
        self._cores = threading.Semaphore(self._workers)
        self.objects: Objects | None = None

    def rows(self, entries: list[Entry]) -> Iterator[Row | ImageError]:
        """For each entry its row, or why there is none."""
        return map_in_order(self._row, entries, self._connect(entries))

    def stamps(self, entries: list[Entry]) -> Iterator[str | ImageError]:
        """For each entry the `Row.file` that it would get now. No picture is fetched."""
        threads = self._connect(entries)
        remote = [entry.uri for entry in entries if entry.uri.startswith(S3)]
        listed = self.objects.listed_etags(remote) if self.objects else {}

        def stamp(entry: Entry) -> str | ImageError:
            try:
                return _stamp(entry.uri, listed.get(entry.uri) or self._version(entry.uri))
            except ImageError as error:
                return error

        return map_in_order(stamp, entries, threads if len(remote) > len(listed) else 1)

    def _connect(self, entries: list[Entry]) -> int:
        """Get ready for these entries, and say how many threads they deserve."""
        if not any(entry.uri.startswith(S3) for entry in entries):
            return self._workers
        threads = max(CONNECTIONS, 2 * self._workers)
        if self.objects is None:
            from proxhist_adapters.manifest.s3 import Objects

            self.objects = Objects(threads, self._options)
        return threads

    def _version(self, uri: str) -> str:
        if self.objects and uri.startswith(S3):
            return self.objects.etag(uri)
        try:
            status = os.stat(uri)  # noqa: PTH116 (making a Path takes longer than the call)
        except (OSError, ValueError) as error:
            raise ImageError(uri, getattr(error, "strerror", str(error))) from error
        return f"{status.st_size}:{status.st_mtime_ns}"

    def _row(self, entry: Entry) -> Row | ImageError:
        if entry.error:
            return ImageError(entry.uri, entry.error)
        try:
            source: str | bytes
            if self.objects and entry.uri.startswith(S3):
                version, source = self.objects.read(entry.uri)
            else:
                version, source = self._version(entry.uri), entry.uri
            with self._cores:
                descriptor = self._fex.extract(source)
        except ImageError as error:
            return ImageError(entry.uri, error.reason)
        return Row(entry.id, descriptor.to_bytes(), entry.metadata(), _stamp(entry.uri, version))


def _stamp(uri: str, version: str) -> str:
    text = f"{version} {uri}".encode(errors="surrogatepass")
    return f"uri:1:{hashlib.blake2b(text, digest_size=12).hexdigest()}"
