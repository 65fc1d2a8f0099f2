"""Verify a collection's rows, and make its caches again."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from proxhist_index.collection import Collection
from proxhist_index.embedded import tables
from proxhist_index.embedded.damage import is_damaged
from proxhist_index.embedded.store import EmbeddedStore
from proxhist_plugin import CollectionError
from proxhist_plugin.store import Row, Schema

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
    """Read every row, then rebuild the caches. Nothing that the user stored is changed.

    Damage to the database as a whole is a `CollectionError`. A host database keeps its own
    indexes, and a read-only place is left alone, so there only the rows are verified.
    """
    store, schema = collection.store, collection.schema
    if isinstance(store, EmbeddedStore):
        pages = store.folder.pool.paged(lambda db: _stored_verdicts(db, schema, store.location))
    else:
        pages = (_verdicts(page, schema) for page in store.scan())
    rows, damaged = 0, {}
    for verdicts in pages:
        rows += len(verdicts)
        damaged.update({id_: reason for id_, reason in verdicts.items() if reason})
        progress(len(verdicts))
    if damaged or not isinstance(store, EmbeddedStore) or store.pool.why_unwritable():
        return CheckReport(rows, damaged, rebuilt=False)
    store.folder.renumber(trusting=False)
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
        yield _verdicts(tables.whole_rows(page), schema)


def _verdicts(rows: Sequence[Row], schema: Schema) -> _Verdicts:
    def verdict(row: Row) -> str | None:
        part = "embedding" if row.embedding == b"" else "descriptor or its metadata"
        return f"its {part} is damaged" if is_damaged(row) else None

    return {row.id: verdict(row) for row in schema.derive(rows).rows} if rows else {}
