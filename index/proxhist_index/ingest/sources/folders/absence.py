"""Which rows' files are gone, as opposed to out of sight."""

# Paths stay strings, as in the listing.
# ruff: noqa: PTH120

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from proxhist_index.ingest.notes import Notes, key_of
from proxhist_index.ingest.report import Skipped
from proxhist_index.ingest.sources.folders.listing import Listing
from proxhist_index.ingest.stamps import PINNED, Stamp
from proxhist_plugin.filters import Metadata


class Absence:
    """`gone` holds the paths that a successful listing shows gone."""

    def __init__(self, listing: Listing, stamps: Mapping[str, str], notes: Notes) -> None:
        self._listing, self._stamps, self._notes = listing, stamps, notes
        self._doubts: dict[str, str] = {}
        self._verdicts: dict[str, tuple[bool, str | None]] = {}
        self.gone: set[str] = set()
        self._hidden: dict[str, str] = {}  # the place that hides each
        for path in stamps.keys() - listing.files.keys():
            is_listed, hidden_by = self._look_into(os.path.dirname(path))
            hidden_by = path if path in listing.unseen else hidden_by
            stamp = Stamp.parse(stamps[path]) if is_listed or hidden_by else None
            if stamp and not stamp.uri and stamp.mark != PINNED:
                if hidden_by:
                    self._hidden[path] = hidden_by
                else:
                    self.gone.add(path)

    def kept(self, moved: set[str]) -> list[Skipped]:
        """The places that hide files whose rows stay."""
        held = Counter(place for path, place in self._hidden.items() if path not in moved)
        return [self._explain(place, rows) for place, rows in sorted(held.items())]

    def remember_folders(self) -> None:
        """Note each folder's disk, so that a later run can tell when it is not mounted."""
        unnoted = {p: f for p, f in self._listing.parents.items() if not self._note(p)}
        for path, folder in (unnoted | self._listing.folders).items():
            if not self._is_doubted(path):
                note = {"disk": str(folder.disk), "inode": str(folder.inode)}
                self._notes.set(key_of("folder", path), {**note, "mount": folder.is_mount})
        for path, (is_listed, hidden_by) in self._verdicts.items():
            if is_listed and not hidden_by and path not in self._listing.folders:
                self._notes.set(key_of("folder", path), None)

    def _is_doubted(self, path: str) -> bool:
        return bool(self._doubts) and any(place in self._doubts for place in _upward(path))

    def _explain(self, place: str, rows: int) -> Skipped:
        reason = self._doubts.get(place) or self._listing.unseen[place]
        return Skipped(place, f"{reason}; {rows:,} {'row stays' if rows == 1 else 'rows stay'}")

    def _look_into(self, folder: str) -> tuple[bool, str | None]:
        """Whether this folder or one above it was listed, and the place that hides it, if any."""
        unjudged = []
        verdict: tuple[bool, str | None] = (False, None)
        for place in _upward(folder):
            if place in self._verdicts:
                verdict = self._verdicts[place]
                break
            unjudged.append(place)
        for place in reversed(unjudged):
            verdict = self._verdicts[place] = self._judge(place, *verdict)
        return verdict

    def _judge(self, place: str, is_listed: bool, hidden_by: str | None) -> tuple[bool, str | None]:
        if place in self._listing.folders:
            is_listed, hidden_by = True, hidden_by if hidden_by in self._doubts else None
        elif place in self._listing.unseen:
            hidden_by = hidden_by or place
        if is_listed and not hidden_by and (doubt := self._doubt(place)):
            self._doubts[place], hidden_by = doubt, place
        return is_listed, hidden_by

    def _doubt(self, place: str) -> str | None:
        """Why what shows at `place` may not be the folder that was indexed."""
        now, is_root = self._listing.folders.get(place), place in self._listing.roots
        if now and now.is_empty and is_root:
            return "empty, perhaps not mounted"
        if not (then := self._note(place)):  # only what lies below it has been indexed
            return "empty, perhaps not mounted" if now and now.is_empty else None
        if not now:
            is_away = then["mount"] or then["disk"] != self._disk_around(place)
            return "on a disk that is not mounted" if is_away else None
        other_disk = then["disk"] != str(now.disk)
        if now.is_empty and (other_disk or then["inode"] != str(now.inode)):
            return "empty, and not the folder that was indexed, perhaps not mounted"
        if other_disk and (then["mount"] or is_root) and self._found_less_missing[place] < 0:
            return "on another disk than it was, and most of its files are not there"
        return None

    def _note(self, folder: str) -> Metadata | None:
        return self._notes.get(key_of("folder", folder))

    def _disk_around(self, place: str) -> str:
        """The disk of the nearest folder that is still there, as it was when last noted."""
        path = next(path for path in _upward(place) if path in self._listing.folders)
        return note["disk"] if (note := self._note(path)) else str(self._listing.folders[path].disk)

    @cached_property
    def _found_less_missing(self) -> Counter[str]:
        """For each folder, over all the rows below it."""
        own, files = Counter[str](), self._listing.files
        for path in self._stamps:
            own[os.path.dirname(path)] += 1 if path in files else -1
        below = Counter[str]()
        for folder, balance in own.items():
            for place in _upward(folder):
                below[place] += balance
        return below


def _upward(path: str) -> Iterator[str]:
    yield path
    while path != (path := os.path.dirname(path)):
        yield path


def below_any(paths: Iterable[str], places: set[str]) -> Iterator[tuple[str, str]]:
    """Each path that is one of `places` or lies below one, with that place."""
    return ((path, place) for path in paths for place in _upward(path) if place in places)
