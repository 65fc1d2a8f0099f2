"""Get at the bytes of a path or of a caller's file object, and say why if that fails."""

import io
import os
import stat
import threading
from typing import IO

from PIL import Image

from proxhist_plugin.errors import ImageError, MissingExtraError
from proxhist_plugin.loading.formats import HEAD_SIZE, Refusal, identify

# Opening a named pipe must not wait for a writer, and Windows must not translate line ends.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_FIRST_READ = 1 << 18  # most small pictures whole, and little of a video
_LARGEST_READ = 1 << 26

_locks: list[threading.Lock] = []


def _make_locks() -> None:
    _locks[:] = [threading.Lock() for _ in range(61)]


_make_locks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_make_locks)


def lock_for(shared: object) -> threading.Lock:
    """Guards a caller's file or lazy image, which may stand in one batch twice."""
    return _locks[id(shared) % len(_locks)]


def open_picture(path: str | os.PathLike[str]) -> IO[bytes]:
    """The file, once its first bytes show a picture. Up to 64 MB it is read whole, and once."""
    descriptor = os.open(path, _FLAGS)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise Refusal(f"{kind}, not a picture file")
        head = os.read(descriptor, min(status.st_size, _FIRST_READ))
        identify(head)
        if len(head) == status.st_size:
            return io.BytesIO(head)
        os.lseek(descriptor, 0, os.SEEK_SET)
        if status.st_size > _LARGEST_READ:
            return os.fdopen(os.dup(descriptor), "rb")
        return io.BytesIO(io.FileIO(descriptor, closefd=False).readall())
    finally:
        os.close(descriptor)


def copy_of(file: IO[bytes]) -> IO[bytes]:
    """A caller's file from its start. If it can seek, it is left where it was."""
    if isinstance(file, io.TextIOBase):
        raise Refusal('the file is open as text; open it with "rb"')
    if not (hasattr(file, "seekable") and file.seekable()):
        return io.BytesIO(file.read())
    with lock_for(file):
        position = file.tell()
        try:
            file.seek(0)
            identify(file.read(HEAD_SIZE))
            file.seek(0)
            return io.BytesIO(file.read())
        finally:
            file.seek(position)


def image_error(source: object, error: Exception) -> ImageError:
    """Our own error for whatever reading `source` raised."""
    if isinstance(error, Refusal | MissingExtraError):
        reason = str(error)
    elif isinstance(error, MemoryError):
        reason = "there is not enough memory to decode it"
    elif isinstance(error, OSError) and error.strerror:
        reason = error.strerror[0].lower() + error.strerror[1:]
    else:
        reason = f"it cannot be decoded ({str(error) or type(error).__name__})"
    return ImageError(_name(source), " ".join(reason.split()))


def _name(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    name = getattr(source, "filename" if isinstance(source, Image.Image) else "name", None)
    return name if name and isinstance(name, str) else type(source).__name__
