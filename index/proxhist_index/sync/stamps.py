"""What folder sync keeps in `Row.file`: `1:size:mtime:ctime:digest:mark`.

The first four fields are the file's state, which one `stat` gives. The change time is among them
because tools edit and swap files while keeping both size and modification time.
"""

import hashlib
import os
from typing import IO, NamedTuple

VERSION = "1:"
PINNED = "pinned"  # the mark of a row that was added from Python, and that no run removes


class Stamp(NamedTuple):
    state: str
    digest: str
    mark: str = ""  # `PINNED`, or the `name_hash` of the path that the row moved from

    def __str__(self) -> str:
        return f"{self.state}{self.digest}:{self.mark}"


def parse_stamp(text: str | None) -> Stamp | None:
    """None for whatever folder sync did not write."""
    if not text or not text.startswith(VERSION) or text.count(":") != 5:
        return None
    state, digest, mark = text.rsplit(":", 2)
    return Stamp(state + ":", digest, mark)


def state_of(status: os.stat_result) -> str:
    """A stamp starts with this as long as its file is untouched."""
    return f"{VERSION}{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:"


def size_in(state: str) -> str:
    return state[len(VERSION) : state.find(":", len(VERSION))]


def changed_at(state: str) -> int:
    """In nanoseconds."""
    return int(state.split(":")[3])


def digest_of(file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()[:32]


def name_hash(path: str) -> str:
    return hashlib.sha256(path.encode(errors="surrogatepass")).hexdigest()[:20]
