"""From a row back to its file on this computer."""

# ruff: noqa: PTH116, PTH117

import os

from proxhist_index.ingest.stamps import Stamp, digest_of, state_of
from proxhist_plugin import Descriptor, DescriptorError, Extractor, ImageError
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
        return path if is_alike(fex, row.descriptor, fex.extract(path)) else None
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


def is_alike(fex: Extractor, stored: bytes, fresh: Descriptor) -> bool:
    """Whether two descriptors are of one picture, for rows whose stamp has no digest."""
    try:
        old = fex.from_bytes(stored)
    except DescriptorError:
        return False
    return old == fresh or (old.version != fresh.version and fex.distance(old, fresh) < 1e-5)
