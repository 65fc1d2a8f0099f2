"""Walk folders, and keep note of every place that was not seen into."""

# Paths stay strings here: a Path for each would double the time of a rerun.
# ruff: noqa: PTH100, PTH112, PTH116, PTH120

import fnmatch
import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath

from proxhist_index.ingest.report import Skipped
from proxhist_index.ingest.stamps import state_of
from proxhist_plugin import ImageError, UsageError

PathLike = str | os.PathLike[str]

_SIDECAR_NAMES = frozenset({".ds_store", "thumbs.db", "ehthumbs.db", "desktop.ini"})
_SIDECAR_ENDINGS = (".xmp", ".aae", ".pp3", ".dop")
_SYSTEM_FOLDERS = frozenset(
    {"__macosx", "@eadir", "#recycle", "$recycle.bin", "system volume information", "lost+found"}
)
_SILENT_NAMES = _SIDECAR_NAMES | _SYSTEM_FOLDERS


@dataclass(frozen=True, slots=True)
class Folder:
    """A folder that was listed to its end."""

    disk: int
    inode: int
    is_mount: bool
    is_empty: bool  # but for hidden files and sidecars


@dataclass
class Listing:
    """All paths are absolute."""

    roots: set[str] = field(default_factory=set)  # the folders that were named
    files: dict[str, str] = field(default_factory=dict)  # each one's `state_of`
    folders: dict[str, Folder] = field(default_factory=dict)
    unseen: dict[str, str] = field(default_factory=dict)  # why each was not seen into
    skipped: list[Skipped] = field(default_factory=list)  # those that the user should hear of
    parents: dict[str, Folder] = field(default_factory=dict)  # of the files that were named
    places: dict[tuple[int, int], str] = field(default_factory=dict)  # folders by device and inode


class _Exclusions:
    """A pattern with a slash matches the end of a path; any other matches a name."""

    def __init__(self, patterns: Iterable[str]) -> None:
        names, paths = [], []
        for given in patterns:
            pattern = given.replace(os.sep, "/").rstrip("/").removeprefix("**/")
            if pattern.startswith(("./", "../")) or PurePath(pattern).is_absolute():
                paths.append(absolute(pattern).replace(os.sep, "/"))
            elif "/" in pattern:
                paths.append(f"*/{pattern.removeprefix('*/')}")
            else:
                names.append(pattern)
        self._name, self._path = (
            re.compile("|".join(map(fnmatch.translate, group)) or "(?!)", re.IGNORECASE).match
            for group in (names, paths)
        )
        self.exist = bool(names or paths)

    def cover(self, name: str, path: str) -> bool:
        return bool(self._name(name) or self._path(path.replace(os.sep, "/")))


def absolute(path: PathLike) -> str:
    """A file's id. Links are not resolved: the id is the name that the user knows."""
    if not (text := os.fsdecode(path)) or "\0" in text:
        raise UsageError(f"{text!r} is not a path")
    return os.path.abspath(text)


def reason_of(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def require_any(paths: Iterable[PathLike]) -> None:
    """Raise unless one of the paths, if there are any, is there. Missing ones are then skipped."""
    first = None
    for path in map(absolute, paths):
        try:
            os.stat(path)
            return
        except OSError as error:
            first = first or ImageError(path, f"{reason_of(error)}; nothing was changed")
    if first:
        raise first


def list_paths(
    paths: Iterable[PathLike], exclude: Iterable[str] = (), avoid: str | None = None
) -> Listing:
    """The files among `paths` and below them, but for those in the folder `avoid`.

    Hidden files and folders count only if they are named, and sidecars never. Links to files are
    followed; links to folders only if they are named.
    """
    walker = _Walker(_Exclusions(exclude), avoid)
    for path in paths:
        walker.add(path)
    return walker.listing


class _Walker:
    def __init__(self, exclusions: _Exclusions, avoid: str | None) -> None:
        self.listing, self._exclusions = Listing(), exclusions
        self._visited, self._disks = self.listing.places, dict[int, int]()
        if avoid and os.path.isdir(avoid):
            status = os.stat(avoid)
            self._visited[status.st_dev, status.st_ino] = "the collection"

    def add(self, given: PathLike) -> None:
        path = absolute(given)
        name = path.rpartition(os.sep)[2].lower()
        if name.startswith("._") or name in _SIDECAR_NAMES or name.endswith(_SIDECAR_ENDINGS):
            return
        if self._exclusions.exist and self._is_excluded(PurePath(given)):
            self.listing.unseen[path] = "excluded"
            return
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                self.listing.roots.add(path)
                self._walk(path, os.stat(os.path.dirname(path)).st_dev)
            else:
                self._add_file(path, status)
                self._add_parent(os.path.dirname(path))
        except OSError as error:
            self._skip(path, reason_of(error))

    def _add_parent(self, folder: str) -> None:
        if folder not in self.listing.parents:
            status, outer = os.stat(folder), os.stat(os.path.dirname(folder))
            disk, is_mount = self._disk(folder, status.st_dev), status.st_dev != outer.st_dev
            self.listing.parents[folder] = Folder(disk, status.st_ino, is_mount, False)

    def _is_excluded(self, given: PurePath) -> bool:
        places = (place for place in (given, *given.parents) if place.name)
        return any(self._exclusions.cover(place.name, absolute(place)) for place in places)

    def _walk(self, root: str, outer_device: int) -> None:
        pending = [(root, outer_device)]
        while pending:
            folder, outer_device = pending.pop()
            if folder in self.listing.folders:
                continue
            try:
                status = os.stat(folder)
                place = status.st_dev, status.st_ino
                if status.st_ino and self._visited.setdefault(place, folder) != folder:
                    self.listing.unseen[folder] = f"the same folder as {self._visited[place]}"
                    continue
                inner, is_empty = self._list(folder)
                disk = self._disk(folder, status.st_dev)
            except OSError as error:
                self._skip(folder, reason_of(error))
                continue
            self.listing.unseen.pop(folder, None)
            is_mount = status.st_dev != outer_device
            self.listing.folders[folder] = Folder(disk, status.st_ino, is_mount, is_empty)
            pending += [(path, status.st_dev) for path in inner]

    def _disk(self, folder: str, device: int) -> int:
        """The file system's own id, where it has one: device numbers are handed out anew."""
        if device not in self._disks:
            own = os.statvfs(folder).f_fsid if hasattr(os, "statvfs") else 0
            self._disks[device] = own or device
        return self._disks[device]

    def _list(self, folder: str) -> tuple[list[str], bool]:
        """Note its files. Gives its folders, and whether it is empty."""
        inner, is_empty = [], True
        files, unseen, exclusions = self.listing.files, self.listing.unseen, self._exclusions
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name.lower()
                if name[0] == "." or name in _SILENT_NAMES or name.endswith(_SIDECAR_ENDINGS):
                    unseen[entry.path] = "hidden"
                    continue
                is_empty = False
                try:
                    if exclusions.exist and exclusions.cover(name, entry.path):
                        unseen[entry.path] = "excluded"
                    elif entry.is_file():
                        files[entry.path] = state_of(entry.stat())
                    elif entry.is_dir(follow_symlinks=False):
                        inner.append(entry.path)
                    else:
                        self._add_file(entry.path, entry.stat())
                except OSError as error:
                    self._skip(entry.path, reason_of(error))
        return inner, is_empty

    def _add_file(self, path: str, status: os.stat_result) -> None:
        if stat.S_ISREG(status.st_mode):
            self.listing.files[path] = state_of(status)
        elif stat.S_ISDIR(status.st_mode):
            self._skip(path, "a link to a folder, which is followed only if you name it")
        else:
            self._skip(path, "a pipe or a device, not a picture file")

    def _skip(self, path: str, reason: str) -> None:
        if path not in self.listing.unseen and path not in self.listing.folders:
            self.listing.skipped.append(Skipped(path, reason))
            self.listing.unseen[path] = reason
