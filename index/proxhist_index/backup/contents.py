"""What moves between collections, and the checks on whatever a file claims to hold."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from proxhist_index.inputs import clean_id, clean_metadata
from proxhist_index.lookup import quick_extractor
from proxhist_index.sync import Skipped
from proxhist_plugin import CollectionError, Descriptor, DescriptorError, Extractor
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Row

PAGE_ROWS = 1024


@dataclass(frozen=True)
class Page:
    """A part of a collection that fits in memory."""

    rows: Sequence[Row] = ()
    notes: dict[str, Metadata] = field(default_factory=dict)
    skipped: Sequence[Skipped] = ()


def describe_extractor(fex: Extractor) -> dict[str, Any]:
    """What a file must record for its descriptors to be read."""
    return {
        "extractor": fex.name,
        "format_version": fex.format_version,
        "settings": fex.setting_values(),
    }


def restore_extractor(header: Any) -> Extractor:
    """The extractor that `describe_extractor` described."""
    match header:
        case {"extractor": str(name), "format_version": int(version), "settings": dict(settings)}:
            for key in settings.keys() - quick_extractor(name).setting_values().keys():
                raise CollectionError(f"{name} has no setting {key!r}: upgrade the package")
            fex = quick_extractor(name, settings)
            if version != fex.format_version:
                raise CollectionError(
                    f"these descriptors have format version {version}, and this {name} reads "
                    f"{fex.format_version}"
                )
            return fex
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


def check_descriptors(fex: Extractor, rows: Sequence[Row]) -> None:
    """Raise a `DescriptorError` that names the first row that `fex` cannot read."""
    try:
        fex.unpack([Descriptor.from_bytes(row.descriptor) for row in rows])
    except DescriptorError as error:
        if len(rows) == 1:
            raise DescriptorError(f"the row {rows[0].id!r}: {error}") from error
        for row in rows:
            check_descriptors(fex, [row])
        raise
