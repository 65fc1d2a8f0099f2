"""Directories of tags, as TIFF files, EXIF blocks and most camera raw files hold them.

Pillow's reader takes as long as decoding a small JPEG, and warns of what cameras get wrong.
"""

import io
import struct
from collections.abc import Container, Iterator
from typing import IO

Tags = dict[int, str | tuple[int, ...]]

_ASCII = 2
_INTEGERS = {1: "B", 3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}  # by TIFF's number for the type
_MOST_ENTRIES = 1000
_MOST_VALUES = 100  # of one tag; the rest is not read


class TagReader:
    """Reads only the `wanted` tags. Damage costs the tags that it touches, and raises nothing."""

    def __init__(self, file: IO[bytes], wanted: Container[int]) -> None:
        self._file, self._wanted = file, wanted
        self._end = file.seek(0, io.SEEK_END)
        head = self._read(0, 16).ljust(16, b"\0")
        order = "<" if head.startswith(b"II") else ">"
        big = head[2:4] in (b"+\0", b"\0+")  # BigTIFF has 64-bit counts and offsets
        self._order = order
        self._count, self._offset = (order + "Q",) * 2 if big else (order + "H", order + "I")
        self._entry = order + ("HHQ8s" if big else "HHI4s")  # tag, type, count, value or offset
        (self.first,) = struct.unpack_from(self._offset, head, 8 if big else 4)

    def directory(self, start: int | None) -> Tags:
        """The directory at an offset, such as `first`."""
        count_size, entry_size = struct.calcsize(self._count), struct.calcsize(self._entry)
        if not start or len(head := self._read(start, count_size)) < count_size:
            return {}
        (count,) = struct.unpack(self._count, head)
        table = self._file.read(min(count, _MOST_ENTRIES) * entry_size)
        entries = struct.iter_unpack(self._entry, table[: len(table) - len(table) % entry_size])
        return {
            tag: value
            for tag, kind, length, field in entries
            if tag in self._wanted and (value := self._value(kind, length, field))
        }

    def chain(self) -> Iterator[Tags]:
        """The first directory and those that follow it, which are a TIFF file's pages."""
        start, seen = self.first, set()
        while start not in seen and (tags := self.directory(start)):
            seen.add(start)
            (count,) = struct.unpack(self._count, self._read(start, struct.calcsize(self._count)))
            end = start + struct.calcsize(self._count) + count * struct.calcsize(self._entry)
            link = self._read(end, 8).ljust(8, b"\0")
            (start,) = struct.unpack_from(self._offset, link)
            yield tags

    def _value(self, kind: int, length: int, field: bytes) -> str | tuple[int, ...] | None:
        code = "s" if kind == _ASCII else _INTEGERS.get(kind)
        if code is None:
            return None
        layout = f"{self._order}{min(length, _MOST_VALUES)}{code}"
        size = struct.calcsize(layout)
        if size > len(field):
            field = self._read(struct.unpack(self._offset, field)[0], size)
            if len(field) < size:
                return None
        values = struct.unpack_from(layout, field)
        return values[0].partition(b"\0")[0].decode(errors="replace") if kind == _ASCII else values

    def _read(self, start: int, size: int) -> bytes:
        self._file.seek(min(start, self._end))
        return self._file.read(size)


def numbers(tags: Tags, tag: int) -> tuple[int, ...]:
    value = tags.get(tag)
    return value if isinstance(value, tuple) else ()


def number(tags: Tags, tag: int, default: int = 0) -> int:
    value = tags.get(tag)
    return value[0] if isinstance(value, tuple) else default


def text(tags: Tags, tag: int) -> str:
    value = tags.get(tag)
    return value if isinstance(value, str) else ""
