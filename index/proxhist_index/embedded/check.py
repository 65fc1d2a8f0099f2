"""Verify a collection's rows, and make its caches again."""

import json
from collections.abc import Callable, Generator
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from proxhist_index.collection import Collection
from proxhist_index.embedded import tables
from proxhist_index.embedded.store import EmbeddedStore
from proxhist_plugin import CollectionError, DescriptorError
from proxhist_plugin.store import Schema

_PAGE = 1024

_Verdicts = dict[str, str | None]  # by id, what is wrong with the row


@dataclass(frozen=True)
class CheckReport:
    """`damaged` gives, by id, what is wrong with a row. Caches are rebuilt only from sound rows."""

    rows: int
    damaged: dict[str, str]
    rebuilt: bool


def check(
    collection: Collection, progress: Callable[[int], object] = lambda rows: None
) -> CheckReport:
    """Read every row, then rebuild the caches. No row is changed.

    Damage to the database as a whole is a `CollectionError`. A host database keeps its own
    indexes, and a read-only place is left alone, so there only the rows are verified.
    """
    store, schema = collection.store, collection.schema
    if isinstance(store, EmbeddedStore):
        pages = store.database.paged(lambda db: _stored_verdicts(db, schema, store.location))
    else:
        pages = (_verdicts({r.id: r.descriptor for r in page}, schema) for page in store.scan())
    rows, damaged = 0, {}
    for verdicts in pages:
        rows += len(verdicts)
        damaged.update({id_: reason for id_, reason in verdicts.items() if reason})
        progress(len(verdicts))
    if damaged or not isinstance(store, EmbeddedStore) or store.database.why_unwritable():
        return CheckReport(rows, damaged, rebuilt=False)
    store.rebuild()
    return CheckReport(rows, damaged, rebuilt=True)


def _stored_verdicts(db: Connection, schema: Schema, location: str) -> Generator[_Verdicts]:
    (finding,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    if finding != "ok":
        raise CollectionError(
            f"the database in {location} is damaged ({finding.splitlines()[-1]}); "
            "restore it from an export or a copy"
        )
    tables.read_notes(db, None)
    for page in tables.all_rows(db, _PAGE):
        verdicts = {tables.decode_id(columns[1]): _unreadable(columns) for columns in page}
        sound = {id_: row[-1] for id_, row in zip(verdicts, page, strict=True) if not verdicts[id_]}
        yield verdicts | _verdicts(sound, schema)


def _unreadable(columns: tuple[Any, ...]) -> str | None:
    try:
        tables.whole_row(columns)
    except CollectionError:
        return "its descriptor does not match its checksum"
    except json.JSONDecodeError:
        return "its metadata is not JSON"
    return None


def _verdicts(descriptors: dict[str, bytes], schema: Schema) -> _Verdicts:
    """Project them all at once and, only if that fails, one by one."""
    try:
        if descriptors:
            schema.project(list(descriptors.values()))
    except DescriptorError as error:
        if len(descriptors) == 1:
            return dict.fromkeys(descriptors, str(error))
        return {id_: _verdicts({id_: data}, schema)[id_] for id_, data in descriptors.items()}
    return dict.fromkeys(descriptors)
