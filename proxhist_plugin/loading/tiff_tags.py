"""Directories of tags, as TIFF files, EXIF blocks and most camera raw files hold them.

Pillow's reader is slow, holds the GIL, and warns of what cameras get wrong.
"""

import io
from collections.abc import Container, Iterator
from functools import lru_cache
from struct import Struct
from typing import IO, NamedTuple

Tags = dict[int, str | tuple[int, ...]]

_ASCII = 2
_INTEGERS = {1: "B", 3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}  # by TIFF's number for the type
_MOST_ENTRIES = 1000
_MOST_VALUES = 100  # of one tag; the rest is not read


class _Layout(NamedTuple):
    entry_count: Struct
    entry: Struct  # tag, type, count, and the values themselves or their offset
    offset: Struct


_LAYOUTS = {  # by byte order, and whether it is a BigTIFF, which has 64-bit counts and offsets
    (order, big): _Layout(*(Struct(order + part) for part in parts))
    for order in "<>"
    for big, parts in ((False, ("H", "HHI4s", "I")), (True, ("Q", "HHQ8s", "Q")))
}


class TagReader:
    """Reads only the `wanted` tags. Damage costs the tags that it touches, and raises nothing."""

    def __init__(self, file: IO[bytes], wanted: Container[int]) -> None:
        self._file, self._wanted = file, wanted
        self._end = file.seek(0, io.SEEK_END)
        head = self._read(0, 16).ljust(16, b"\0")
        self._order, big = "<" if head.startswith(b"II") else ">", head[2:4] in (b"+\0", b"\0+")
        self._count, self._entry, self._offset = _LAYOUTS[self._order, big]
        (self.first,) = self._offset.unpack_from(head, 8 if big else 4)

    def directory(self, start: int) -> Tags:
        """The directory at an offset, such as `first`."""
        if not start or len(head := self._read(start, self._count.size)) < self._count.size:
            return {}
        (count,), wanted, size = self._count.unpack(head), self._wanted, self._entry.size
        table = self._file.read(min(count, _MOST_ENTRIES) * size)
        entries = self._entry.iter_unpack(table[: len(table) - len(table) % size])
        return {
            entry[0]: value
            for entry in entries
            if entry[0] in wanted and (value := self._value(entry[1], entry[2], entry[3]))
        }

    def chain(self) -> Iterator[Tags]:
        """The first directory and those that follow it, which are a TIFF file's pages."""
        start, seen = self.first, set()
        while start not in seen and (tags := self.directory(start)):
            seen.add(start)
            (count,) = self._count.unpack(self._read(start, self._count.size))
            link = self._read(start + self._count.size + count * self._entry.size, 8)
            (start,) = self._offset.unpack_from(link.ljust(8, b"\0"))
            yield tags

    def _value(self, kind: int, length: int, field: bytes) -> str | tuple[int, ...] | None:
        if not (layout := _layout_of_values(self._order, kind, length)):
            return None
        if layout.size > len(field):
            field = self._read(self._offset.unpack(field)[0], layout.size)
            if len(field) < layout.size:
                return None
        values = layout.unpack_from(field)
        return values[0].partition(b"\0")[0].decode(errors="replace") if kind == _ASCII else values

    def _read(self, start: int, size: int) -> bytes:
        self._file.seek(start if start < self._end else self._end)
        return self._file.read(size)


@lru_cache(maxsize=256)
def _layout_of_values(order: str, kind: int, length: int) -> Struct | None:
    code = "s" if kind == _ASCII else _INTEGERS.get(kind)
    return Struct(f"{order}{min(length, _MOST_VALUES)}{code}") if code else None


def numbers(tags: Tags, tag: int) -> tuple[int, ...]:
    value = tags.get(tag)
    return value if isinstance(value, tuple) else ()


def number(tags: Tags, tag: int, default: int = 0) -> int:
    value = tags.get(tag)
    return value[0] if isinstance(value, tuple) else default


def text(tags: Tags, tag: int) -> str:
    value = tags.get(tag)
    return value if isinstance(value, str) else ""
