"""What moves between collections, and the checks on whatever a file claims to hold."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from proxhist_index.ingest.report import Skipped
from proxhist_index.inputs import clean_id, clean_metadata
from proxhist_plugin import CollectionError, Descriptor, DescriptorError, Extractor
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Header, Row

VERSION = 1  # of both the export file and the Parquet columns
PAGE_ROWS = 1024


@dataclass(frozen=True)
class Page:
    """A part of a collection that fits in memory."""

    rows: Sequence[Row] = ()
    notes: dict[str, Metadata] = field(default_factory=dict)
    skipped: Sequence[Skipped] = ()


def header_fields(header: Header) -> dict[str, Any]:
    """What a file must record for its rows to be read."""
    names = ("extractor", "format_version", "settings")
    return {"version": VERSION, **{name: getattr(header, name) for name in names}}


def parse_header(fields: Any) -> Header:
    match fields:
        case {"version": int(version)} if version > VERSION:
            raise CollectionError(
                f"it has version {version}, and this proxhist reads up to {VERSION}: "
                "upgrade proxhist"
            )
        case {"extractor": str(name), "format_version": int(version), "settings": dict(settings)}:
            return Header(name, version, settings, "")
    raise CollectionError("its header does not name an extractor")


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise CollectionError("it holds text that is not JSON") from error


def parse_row(id_: Any, descriptor: Any, metadata: Any, file: Any) -> Row:
    match id_, descriptor, metadata, file:
        case str(), bytes(), dict(), str() | None if file is None or file.isascii():
            return Row(clean_id(id_), descriptor, clean_metadata(metadata), file)
    raise CollectionError("a row lacks its id, descriptor or metadata")


def checked(fex: Extractor, pages: Iterable[Page]) -> Iterator[Page]:
    """The pages, until a `DescriptorError` names the first row that `fex` cannot read."""
    for page in pages:
        try:
            fex.unpack([Descriptor.from_bytes(row.descriptor) for row in page.rows])
        except DescriptorError:
            for row in page.rows:
                try:
                    fex.from_bytes(row.descriptor)
                except DescriptorError as error:
                    raise DescriptorError(f"the row {row.id!r}: {error}") from error
        yield page
