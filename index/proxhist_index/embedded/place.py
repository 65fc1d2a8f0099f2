"""What kind of place a collection's folder is.

A network drive is recognized from Linux's mount table, from a Windows share's path, and elsewhere
only by SQLite's refusal.
"""

import os
import re
import shutil
import tempfile
import weakref
from pathlib import Path

from proxhist_plugin import CollectionError, UsageError

DATABASE = "collection.sqlite"
CACHE = "cache"
VERIFIED = "verified.json"  # in CACHE
CREATING = "creating"  # an empty file, there for as long as a new database may be empty too

_MOUNTS = Path("/proc/self/mounts")
_NETWORK = re.compile(
    r"nfs4?|cifs|smb3|smbfs|afs|ceph|lustre|gpfs|beegfs|"
    r"fuse\.(sshfs|glusterfs|ceph-fuse|rclone|s3fs|gcsfuse|juicefs|gvfsd-fuse)"
)
_CLUTTER = re.compile(r"\.DS_Store|\._.*|\.git(keep|ignore)|Thumbs\.db|desktop\.ini|lost\+found")


def folder_of(target: str | os.PathLike[str]) -> Path:
    """The absolute folder, which need not exist yet."""
    name = os.fsdecode(target)
    if not name or "\0" in name:
        raise UsageError(f"{name!r} is not the name of a folder")
    folder = Path(os.path.realpath(os.path.expanduser(name)))  # noqa: PTH111, as "~x" may be a name
    if os.path.isfile(folder):  # noqa: PTH113, which never raises
        hint = f"; its folder is {folder.parent}" if folder.name == DATABASE else ""
        raise CollectionError(f"{folder} is a file, and a collection is a folder{hint}")
    return folder


def require_vacant(folder: Path) -> None:
    """Keep a new collection out of a folder that serves another purpose."""
    names = sorted(path.name for path in folder.iterdir()) if folder.exists() else []
    others = [name for name in names if name != CREATING and not _CLUTTER.fullmatch(name)]
    if others and DATABASE not in others:
        raise CollectionError(
            f"{folder} holds other things ({others[0]!r}) and no collection: "
            "name a new or empty folder"
        )


def has_database(folder: Path) -> bool:
    """SQLite would take a file that has lost all its bytes for a new database."""
    path = folder / DATABASE
    if not path.exists():
        return False
    # The size is read again, as another process may have just filled the file and removed the mark.
    if not path.stat().st_size and not (folder / CREATING).exists() and not path.stat().st_size:
        raise CollectionError(
            f"{path} is empty, as after a failed copy: restore it from an export or a copy, or "
            "delete its folder to start anew"
        )
    return path.stat().st_size > 0


def private_folder(owner: object) -> Path:
    """A temporary folder that lasts as long as `owner`. A forked child never deletes it."""
    folder, process = Path(tempfile.mkdtemp(prefix="proxhist-")), os.getpid()

    def delete() -> None:
        if os.getpid() == process:
            shutil.rmtree(folder, ignore_errors=True)

    weakref.finalize(owner, delete)
    return folder


def network_file_system(folder: Path) -> str | None:
    """The name of the network file system that holds `folder`, if one does."""
    if folder.drive.startswith("\\\\"):
        return "SMB"
    if not _MOUNTS.exists():
        return None
    kinds = {}
    for line in _MOUNTS.read_bytes().splitlines():
        _, point, kind, *_ = line.split(b" ")
        point = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), point)
        kinds[os.fsdecode(point)] = os.fsdecode(kind)
    found = next((kinds[str(p)] for p in (folder, *folder.parents) if str(p) in kinds), "")
    return found if _NETWORK.fullmatch(found) else None
