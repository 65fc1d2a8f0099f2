"""A row's stamp: which file it was made from, and by what. Stores keep its text in `Row.file`."""

import hashlib
import os
from collections.abc import Iterable
from typing import IO, NamedTuple, Self
from urllib.parse import quote, unquote

from proxhist_plugin.loading import LOADER_VERSION
from proxhist_plugin.store import Row

PINNED = "pinned"  # the mark of a row that was added from Python, and that no run removes
OLD_MANIFEST = "uri:1:"  # how a manifest's stamp began before version 2

_PLACES = 8
_LOADER = LOADER_VERSION.partition("+")[0]  # an extra makes more files readable, and changes none


class Stamp(NamedTuple):
    """A part that is not known is empty."""

    loader: str = ""
    format_version: str = ""  # of the descriptor
    state: str = ""  # changes whenever the file does: `state_of` it, or a hash of an object's ETag
    digest: str = ""  # of its content
    mark: str = ""  # `PINNED`, or a `place_hash` for each path that the row has moved from
    uri: str = ""  # an absolute path or an s3:// address; empty if the row's id is that

    def __str__(self) -> str:
        uri = self.uri and quote(self.uri, errors="surrogatepass")
        return ":".join(("2", *self[:-1], uri))

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        """None for whatever proxhist did not write."""
        match (text or "").split(":"):
            case ["2", loader, version, state, digest, mark, uri]:
                uri = uri and unquote(uri, errors="surrogatepass")
                return cls(loader, version, state, digest, mark, uri)
            case ["1", size, modified, changed, digest, mark]:  # an older run over a folder
                mark = mark if mark in ("", PINNED) else text_hash(mark + digest)
                return cls(state=f"{size},{modified},{changed}", digest=digest, mark=mark)
            case ["path"]:  # an older `add`
                return cls(mark=PINNED)
        return None

    @classmethod
    def of(cls, row: Row | None) -> Self | None:
        if row and row.file and row.file.startswith(OLD_MANIFEST):
            uri = row.metadata.get("uri")
            return cls(uri="" if uri == row.id else uri) if uri and isinstance(uri, str) else None
        return cls.parse(row.file) if row else None

    def is_current(self, format_version: int) -> bool:
        """Whether the same content would get the same row today."""
        return (self.loader, self.format_version) == (_LOADER, str(format_version))

    @property
    def places(self) -> list[str]:
        return [] if self.mark in ("", PINNED) else self.mark.split(",")

    def renewed(self, format_version: int, state: str, digest: str) -> "Stamp":
        return Stamp(_LOADER, str(format_version), state, digest, self.mark, self.uri)


def current_prefix(format_version: int) -> str:
    """What stands before the state in the text of a current stamp. Quicker than parsing."""
    return f"2:{_LOADER}:{format_version}:"


def mark_after(old: Row | None) -> str:
    """The mark that a row keeps when it is read again. One without a stamp came from Python."""
    stamp = Stamp.of(old)
    return stamp.mark if stamp else PINNED if old else ""


def mark_of(places: Iterable[str]) -> str:
    """Of a row that has moved very often, only the first and the last places are kept."""
    kept = list(places)
    del kept[_PLACES // 2 : -_PLACES // 2]
    return ",".join(kept)


def state_of(status: os.stat_result) -> str:
    """The change time counts too, since tools edit and swap files but keep their size and time."""
    return f"{status.st_size},{status.st_mtime_ns},{status.st_ctime_ns}"


def size_in(state: str) -> str:
    return state.partition(",")[0]


def digest_of(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:32]  # type: ignore[call-overload]


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:20]


def place_hash(path: str, digest: str) -> str:
    """Stands for this content at this path."""
    return text_hash(text_hash(path) + digest)
