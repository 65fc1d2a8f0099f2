"""Get at the bytes or pixels of whatever a caller passes, and say why if that fails."""

import io
import os
import stat
import threading
from collections.abc import Mapping
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from proxhist_plugin.errors import ImageError, MissingExtraError
from proxhist_plugin.loading.formats import HEAD_SIZE, Refusal, check_size, identify


class SupportsArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


# The mapping is Hugging Face's, with the keys "bytes" and "path".
Source = (
    str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | SupportsArray | Mapping[str, Any]
)

# Opening a named pipe must not wait for a writer, and Windows must not translate line ends.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_FIRST_READ = 1 << 18  # most small pictures whole, and little of a video
_LARGEST_READ = 1 << 26
# Pillow's names of the formats in which an unread image is read as its file.
_FILE_FORMATS = {"JPEG", "MPO", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP", "JPEG2000", "PPM"}

_locks: list[threading.Lock] = []


def _make_locks() -> None:
    _locks[:] = [threading.Lock() for _ in range(61)]


_make_locks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_make_locks)


def _lock_for(shared: object) -> threading.Lock:
    """Guards a caller's file or lazy image, which may stand in one batch twice."""
    return _locks[id(shared) % len(_locks)]


def content_of(source: Source) -> IO[bytes] | Image.Image | NDArray[Any]:
    """A file of our own to decode and close, a decoded image, or an array."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        return io.BytesIO(source)
    if isinstance(source, (str, os.PathLike)):
        return open_picture(source)
    if isinstance(source, Image.Image):
        return _content_of_image(source)
    if isinstance(source, Mapping):
        if inner := source.get("bytes") or source.get("path"):
            return content_of(inner)
        raise Refusal('a mapping must hold the picture under "bytes" or "path"')
    if hasattr(source, "__array__"):
        return np.asarray(source)
    if hasattr(source, "read"):
        return _copy_of(source)
    raise Refusal("not a picture; pass a path, bytes, a file object, a PIL image or an array")


def _content_of_image(image: Image.Image) -> IO[bytes] | Image.Image:
    """A caller's image that is still unread stays so, and gives its file."""
    check_size(*image.size)
    with _lock_for(image):
        file = _unread_file(image)
        if not file:
            image.load()
    return _copy_of(file) if file else image


def _unread_file(image: Image.Image) -> IO[bytes] | None:
    if not isinstance(image, ImageFile.ImageFile) or image.tell():
        return None
    if image.tile and image.fp is None:
        raise Refusal("the image was closed before it was read; pass its path")
    unread = bool(image.tile) or image.format == "WEBP"  # which has no tile until it is loaded
    drafted = image.decoderconfig
    return image.fp if unread and not drafted and image.format in _FILE_FORMATS else None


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


def _copy_of(file: IO[bytes]) -> IO[bytes]:
    """A caller's file from its start. If it can seek, it is left where it was."""
    if isinstance(file, io.TextIOBase):
        raise Refusal('the file is open as text; open it with "rb"')
    if not (hasattr(file, "seekable") and file.seekable()):
        return io.BytesIO(file.read())
    with _lock_for(file):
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
    if isinstance(source, Mapping) and source.get("path"):
        return _name(source["path"])
    name = getattr(source, "filename" if isinstance(source, Image.Image) else "name", None)
    return name if name and isinstance(name, str) else type(source).__name__
