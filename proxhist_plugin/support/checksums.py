"""Checksums of the package's own files, for the versions of whatever is made from them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def checksum_of(files: Iterable[Path]) -> str:
    """Eight hexadecimal digits that change whenever one of the files does."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:8]
