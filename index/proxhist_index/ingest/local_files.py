"""From a row back to its file on this computer."""

# ruff: noqa: PTH116, PTH117

import os

from proxhist_index.ingest.stamps import Stamp, digest_of, state_of
from proxhist_plugin import DescriptorError, Extractor, ImageError
from proxhist_plugin.loading.formats import Refusal
from proxhist_plugin.loading.sources import open_picture
from proxhist_plugin.store import Row


def local_path(row: Row) -> str | None:
    """Where the row's file was, or else its id if that could be a path. No disk is touched."""
    stamp = Stamp.of(row)
    path = (stamp and stamp.uri) or row.id
    return path if os.path.isabs(path) and "\0" not in path else None


def local_file(row: Row, fex: Extractor) -> str | None:
    """The row's file, if it is there and still is the picture that was indexed."""
    stamp, path = Stamp.of(row) or Stamp(), local_path(row)
    try:
        if path is None or state_of(os.stat(path)) == stamp.state:
            return path
        if stamp.digest:
            return path if current_digest(path) == stamp.digest else None
        return path if _are_alike(fex, row.descriptor, fex.extract(path).to_bytes()) else None
    except (OSError, ValueError, ImageError):
        return None


def current_digest(path: str) -> str | None:
    """None if the file cannot be read, and "" if it is no picture."""
    try:
        with open_picture(path) as file:
            return digest_of(file)
    except OSError:
        return None
    except Refusal:
        return ""


def same_content(fex: Extractor, a: Row, b: Row) -> bool:
    """Whether two rows were made from one picture. Where there is no digest, descriptors tell."""
    first, second = ((Stamp.of(row) or Stamp()).digest for row in (a, b))
    return first == second if first and second else _are_alike(fex, a.descriptor, b.descriptor)


def _are_alike(fex: Extractor, first: bytes, second: bytes) -> bool:
    try:
        a, b = fex.from_bytes(first), fex.from_bytes(second)
    except DescriptorError:
        return False
    return a == b or (a.version != b.version and fex.distance(a, b) <= fex.distance(b, b) + 1e-5)
