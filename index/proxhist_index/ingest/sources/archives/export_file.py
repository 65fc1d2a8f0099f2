"""The export file: a signature, then checksummed frames. docs/backup.md gives the format."""

import json
import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import msgpack

from proxhist_index.ingest.sources.archives.contents import (
    PAGE_ROWS,
    Page,
    header_fields,
    parse_header,
    parse_json,
    parse_row,
)
from proxhist_index.schema import recorded_facts
from proxhist_plugin import CollectionError
from proxhist_plugin.store import Header, Row
from proxhist_plugin.support.threads import in_batches

SIGNATURE = b"proxhist export\n"

_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")

Frame = tuple[str, Any, Sequence[Any]]  # kind, a JSON value, descriptors and then embeddings


def write_export(file: IO[bytes], header: Header, pages: Iterable[Page]) -> int:
    """Gives the number of rows."""
    file.write(SIGNATURE)
    checksum = rows = 0
    for kind, value, blobs in _frames_of(header, pages):
        # JSON, unlike msgpack, holds integers of any size and the lone surrogates of file names.
        body = msgpack.packb((kind, json.dumps(value, separators=(",", ":")), blobs))
        for part in (_LENGTH.pack(len(body)), body):
            checksum = zlib.crc32(part, checksum)
            file.writelines((part, _CHECKSUM.pack(checksum)))
        rows += len(value) if kind == "rows" else 0
    return rows


def read_export(file: IO[bytes]) -> tuple[Header, Iterator[Page]]:
    """Read from the start. Only when the pages run out is the file known to be whole."""
    frames = _read_frames(file)
    match next(frames, None):
        case ("header", header, _):
            return parse_header(header), _pages_of(frames)
    raise CollectionError("it has no header")


def signature_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE))


def _frames_of(header: Header, pages: Iterable[Page]) -> Iterator[Frame]:
    yield "header", header_fields(header), ()
    for page in pages:
        for some in in_batches(page.rows, PAGE_ROWS):
            fields = [(row.id, row.metadata, row.file, recorded_facts(row)) for row in some]
            yield "rows", fields, [row.descriptor for row in some] + [r.embedding for r in some]
        for notes in in_batches(page.notes.items(), PAGE_ROWS):
            yield "notes", dict(notes), ()
    yield "end", None, ()


def _pages_of(frames: Iterator[Frame]) -> Iterator[Page]:
    for frame in frames:
        match frame:
            case ("rows", list(fields), blobs):
                yield Page(list(_rows_of(fields, blobs)))
            case ("notes", dict(notes), _) if all(
                key.isascii() and isinstance(note, dict) for key, note in notes.items()
            ):
                yield Page(notes=notes)
            case ("end", _, _):
                if next(frames, None):
                    raise CollectionError("it goes on after its end")
                return
            case _:
                raise CollectionError("it holds a frame that is neither rows nor notes")
    raise CollectionError("it is cut off")


def _rows_of(fields: list[Any], blobs: Sequence[Any]) -> Iterator[Row]:
    count = len(fields)
    for n, row in enumerate(fields):
        match row:
            case [id_, metadata, file, facts] if len(blobs) == 2 * count:
                yield parse_row(id_, blobs[n], metadata, file, facts, blobs[count + n])
            case [id_, metadata, file] if len(blobs) == count:  # version 1
                yield parse_row(id_, blobs[n], metadata, file, {}, None)
            case _:
                raise CollectionError("it holds a row that lacks some of its parts")


def _read_frames(file: IO[bytes]) -> Iterator[Frame]:
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    if file.read(len(SIGNATURE)) != SIGNATURE:
        raise CollectionError("it does not begin as a proxhist export does")
    checksum = 0

    # The checksum runs on from part to part, so a lost, repeated or swapped frame fails it too.
    # A length has its own, so a damaged one never decides how much is read.
    def read(size: int) -> bytes:
        nonlocal checksum
        start = file.tell()
        if start + size + _CHECKSUM.size > end:
            raise CollectionError("it is cut off")
        part = file.read(size)
        checksum = zlib.crc32(part, checksum)
        if file.read(_CHECKSUM.size) != _CHECKSUM.pack(checksum):
            raise CollectionError(f"the checksum of the part at byte {start:,} does not match")
        return part

    while file.tell() < end:
        yield _parse_frame(read(*_LENGTH.unpack(read(_LENGTH.size))))


def _parse_frame(body: bytes) -> Frame:
    try:
        fields = msgpack.unpackb(body)
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise CollectionError("it holds a frame that is not msgpack") from error
    match fields:
        case [str(kind), str(text), list(blobs)]:
            return kind, parse_json(text), blobs
    raise CollectionError("it holds a frame without a kind, a value and descriptors")
