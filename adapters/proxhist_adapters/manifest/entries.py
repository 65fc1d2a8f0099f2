"""What a manifest says."""

import os
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from proxhist_index.inputs import clean_id, clean_metadata
from proxhist_index.sync.tables import Table, TableRow
from proxhist_plugin import UsageError
from proxhist_plugin.filters import Metadata

S3 = "s3://"


class Entry(NamedTuple):
    """A row of a manifest."""

    id: str
    uri: str  # s3://bucket/key, or an absolute path
    cells: Metadata  # None for a blank one
    error: str | None = None  # why it cannot be indexed, if the manifest alone shows that

    def metadata(self, stored: Metadata | None = None) -> Metadata:
        """Cells replace what is stored, a blank one removes it, and other keys stay."""
        merged = (stored or {}) | self.cells
        return {key: v for key, v in merged.items() if v is not None or key not in self.cells}


class Manifest:
    """CSV or JSON Lines with the column `uri`, and perhaps `id` and others. Iterate it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.table = Table(path, keys=["uri"], text=["id"])
        self._folder = str(self.table.path.absolute().parent)

    def __iter__(self) -> Iterator[Entry]:
        lines: dict[str, int] = {}
        for row in self.table:
            try:
                entry = self._entry(row)
                if (first := lines.setdefault(entry.id, row.line)) != row.line:
                    raise UsageError(f"the id {entry.id!r} is taken by line {first}")
            except ValueError as error:
                entry = Entry("", _without_secrets(row.key), {}, f"line {row.line}: {error}")
            yield entry

    def _entry(self, row: TableRow) -> Entry:
        uri, cells = self._resolve(row.key), dict(row.values)
        column = next((name for name in cells if name.lower() == "id"), None)
        id_ = uri if column is None else cells.pop(column)
        if id_ is None:
            raise UsageError("its id is blank")
        return Entry(clean_id(id_), uri, clean_metadata(cells) | {"uri": uri})

    def _resolve(self, uri: str) -> str:
        scheme, separator, rest = uri.partition("://")
        if not uri:
            raise UsageError("its URI is blank")
        if not separator:
            return os.path.normpath(os.path.join(self._folder, uri))  # noqa: PTH118
        if scheme.lower() in ("s3", "s3a") and "@" not in rest.partition("/")[0]:
            return S3 + rest
        if scheme.lower() == "file" and urlsplit(uri).netloc in ("", "localhost"):
            return url2pathname(urlsplit(uri).path)
        raise UsageError("a URI is s3://bucket/key, file:///path or a path")


def _without_secrets(uri: str) -> str:
    """A URL that we do not read may hold a password or a signature, which no report should."""
    scheme, separator, rest = uri.partition("://")
    return scheme + separator + rest.partition("?")[0].rpartition("@")[2]
