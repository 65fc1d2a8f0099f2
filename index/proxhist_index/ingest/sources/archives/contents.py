"""What moves between collections, and the checks on whatever a file claims to hold."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from proxhist_index.ingest.report import Skipped
from proxhist_index.inputs import clean_id, clean_metadata
from proxhist_plugin import CollectionError, Descriptor, DescriptorError, Extractor
from proxhist_plugin.embedder import MAX_DIMENSION, STORED, embedding_bytes
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Header, Row

VERSION = 2  # of both the export file and the Parquet columns
PAGE_ROWS = 1024


@dataclass(frozen=True)
class Page:
    """A part of a collection that fits in memory."""

    rows: Sequence[Row] = ()
    notes: dict[str, Metadata] = field(default_factory=dict)
    skipped: Sequence[Skipped] = ()


def header_fields(header: Header) -> dict[str, Any]:
    """What a file must record for its rows to be read."""
    names = ("extractor", "format_version", "settings", "embedding")
    return {"version": VERSION, **{name: getattr(header, name) for name in names}}


def parse_header(fields: Any) -> Header:
    match fields:
        case {"version": int(version)} if version > VERSION:
            raise CollectionError(
                f"it has version {version}, and this proxhist reads up to {VERSION}: "
                "upgrade proxhist"
            )
        case {"extractor": str(name), "format_version": int(version), "settings": dict(settings)}:
            return Header(name, version, settings, "", _parse_embedding(fields.get("embedding")))
    raise CollectionError("its header does not name an extractor")


def _parse_embedding(embedding: Any) -> dict[str, Any] | None:
    match embedding:
        case None:
            return None
        case {"name": str() | None, "dimension": int(length), "settings": dict()}:
            probe = embedding.get("probe", [])
            is_numbers = isinstance(probe, list) and all(isinstance(x, float) for x in probe)
            if is_numbers and 1 < length <= MAX_DIMENSION:
                return embedding
    raise CollectionError("its header does not describe an embedding")


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise CollectionError("it holds text that is not JSON") from error


def parse_row(id_: Any, descriptor: Any, metadata: Any, file: Any, facts: Any, vector: Any) -> Row:
    match id_, descriptor, metadata, file, facts, vector:
        case str(), bytes(), dict(), str() | None, dict(), bytes() | None if (file or "").isascii():
            metadata, facts = clean_metadata(metadata), clean_metadata(facts)
            return Row(clean_id(id_), descriptor, metadata, file, facts, vector)
    raise CollectionError("a row lacks its id, descriptor, metadata or facts")


def checked(fex: Extractor, header: Header, pages: Iterable[Page]) -> Iterator[Page]:
    """The pages, until a `DescriptorError` names the first row that is damaged or foreign."""
    dimension = header.embedding["dimension"] if header.embedding else 0
    for page in pages:
        if _fault(fex, dimension, page.rows):
            for row in page.rows:
                if fault := _fault(fex, dimension, [row]):
                    raise DescriptorError(f"the row {row.id!r}: {fault}")
        yield page


def _fault(fex: Extractor, dimension: int, rows: Sequence[Row]) -> str | None:
    try:
        fex.unpack([Descriptor.from_bytes(row.descriptor) for row in rows])
    except DescriptorError as error:
        return str(error)
    try:
        for vector in (row.embedding for row in rows if row.embedding is not None):
            embedding_bytes(np.frombuffer(vector, STORED), dimension)
    except ValueError:
        return "its embedding is damaged"
    return None
