"""Where a file's content was before: in a row under another path, or in a removed row's note."""

# Paths stay strings, as in the listing.
# ruff: noqa: PTH116, PTH118, PTH120, PTH206

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from proxhist_index.ingest.local_files import current_digest
from proxhist_index.ingest.notes import Aside, Notes
from proxhist_index.ingest.sources.folders.listing import Listing
from proxhist_index.ingest.stamps import PINNED, Stamp, place_hash, size_in


@dataclass(frozen=True, slots=True)
class Origin:
    path: str
    is_move: bool  # the content left there since the last run, so its metadata goes with it
    is_vacated: bool = False  # there is no file there now, so its row goes


class _PathsByEnding:
    """Paths, by how many of their last names they share with another."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_ending: defaultdict[str, list[str]] = defaultdict(list)
        for path in reversed(list(paths)):
            for ending in _endings(path):
                self._by_ending[ending].append(path)

    def likeness(self, path: str) -> int:
        return sum(ending in self._by_ending for ending in _endings(path))

    def take(self, path: str) -> Iterator[str]:
        """The most alike first. A path may come again, at most once for each of its names."""
        for ending in _endings(path):
            alike = self._by_ending.get(ending)
            while alike:
                yield alike.pop()


def _endings(path: str) -> list[str]:
    names = path.split(os.sep)
    return [os.sep.join(names[start:]) for start in range(len(names) + 1)]


class Origins:
    """Pairs the files that a run reads with what the collection knew of their content.

    Each origin is claimed once. Among identical files, the most similar paths pair up.
    """

    def __init__(
        self,
        listing: Listing,
        stamps: Mapping[str, Stamp],
        gone: set[str],
        notes: Notes,
        unread: Sequence[str],
    ) -> None:
        self._listing, self._stamps, self._gone = listing, stamps, gone
        self._unread: defaultdict[str, list[str]] = defaultdict(list)  # by size
        for path in unread:
            self._unread[size_in(listing.files[path])].append(path)
        self.paths_by_digest: defaultdict[str, list[str]] = defaultdict(
            list
        )  # of rows of those sizes
        self._successors: dict[str, str] = {}
        for path, stamp in stamps.items():
            if size_in(stamp.state) in self._unread:
                self.paths_by_digest[stamp.digest].append(path)
            for place in stamp.places:
                self._successors[place] = path
        self._aside: defaultdict[str, dict[str, str]] = defaultdict(dict)  # why, by digest and path
        for note in notes.of_kind("metadata").values():
            self._aside[note["digest"]][note["path"]] = note["why"]
        self.claimed: set[tuple[str, str]] = set()  # path and digest
        self._endings: dict[str, _PathsByEnding] = {}
        self._contents: dict[str, set[str | None]] = {}

    def in_order(self) -> list[str]:
        """The files to read. New ones go first, before the rows that they may have left change.

        Of new files that may be identical, the one that is named most like a stored one goes
        first: it is the one that moved, and the others are its copies.
        """
        new = [path for paths in self._unread.values() for path in paths]
        sizes = Counter(size_in(self._listing.files[p]) for p in new if p not in self._stamps)
        rivals: defaultdict[str, list[str]] = defaultdict(list)
        for paths in self.paths_by_digest.values():
            if sizes[size := size_in(self._stamps[paths[0]].state)] > 1:
                rivals[size] += paths
        likeness: dict[str, int] = {}
        for size, paths in rivals.items():
            candidates = _PathsByEnding(paths)
            likeness |= {path: candidates.likeness(path) for path in self._unread[size]}
        best = max(likeness.values(), default=0)
        return sorted(new, key=lambda p: (p in self._stamps, -likeness.get(p, best), p))

    def claim(self, path: str, digest: str) -> Origin | None:
        """Where this content, which is new at `path`, has come from. None for a copy."""
        rows, aside = self.paths_by_digest.get(digest, []), self._aside.get(digest, {})
        if not rows and not aside:
            return None
        candidates = self._endings.get(digest) or _PathsByEnding([*rows, *aside])
        if len(rows) + len(aside) > 1:
            self._endings[digest] = candidates
        for old in candidates.take(path):
            if (old, digest) not in self.claimed and (origin := self._as_origin(old, digest)):
                self.claimed.add((old, digest))
                return origin
        return None

    def successor(self, path: str, digest: str) -> str | None:
        """The row that this very file moved to while its disk was away."""
        return self._successors.get(place_hash(path, digest)) if self._successors else None

    def has_moved_on(self, path: str) -> bool:
        """Whether another file of this run holds what the row at `path` held."""
        if not (stamp := self._stamps.get(path)):
            return False
        if (size := size_in(stamp.state)) not in self._contents:
            self._contents[size] = set(map(current_digest, self._unread.get(size, ())))
        return stamp.digest in self._contents[size]

    def _as_origin(self, path: str, digest: str) -> Origin | None:
        stamp = self._stamps.get(path)
        if not stamp or stamp.digest != digest:
            return Origin(path, self._aside[digest][path] in (Aside.DISPLACED, Aside.EDITED))
        if stamp.mark == PINNED:
            return None
        if state := self._listing.files.get(path):
            has_changed = state != stamp.state and current_digest(path) not in (digest, None)
            return Origin(path, True) if has_changed else None
        is_vacated = path in self._gone or _is_vacated(path, self._listing)
        return Origin(path, True, True) if is_vacated else None


def _is_vacated(path: str, listing: Listing) -> bool:
    """Whether a file that was not listed is missing, or was listed by another name."""
    try:
        os.lstat(path)
        folder = os.path.dirname(path)
        status = os.stat(folder)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return listing.places.get((status.st_dev, status.st_ino), folder) != folder


def left_behind(stamps: Mapping[str, Stamp], listing: Listing) -> list[str]:
    """The old rows of moves that were cut short between storing and deleting."""
    moves = {place for stamp in stamps.values() for place in stamp.places[-1:]}
    return [
        path
        for path, stamp in stamps.items()
        if place_hash(path, stamp.digest) in moves
        and stamp.mark != PINNED
        and _is_vacated(path, listing)
    ]
