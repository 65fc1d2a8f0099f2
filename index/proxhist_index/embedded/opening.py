"""Make a folder's database, or bring it up to today's format and a schema's header."""

import dataclasses
import json
from sqlite3 import Connection

from proxhist_index.embedded import changes, tables
from proxhist_index.embedded.caches import Caches
from proxhist_index.embedded.connections import ConnectionPool
from proxhist_index.embedded.ledger import EMPTY, read_ledger
from proxhist_index.embedded.place import CACHE, has_database, require_vacant
from proxhist_plugin.store import Header, Schema


def stored_header(pool: ConnectionPool) -> Header | None:
    with pool.operation():
        if not has_database(pool.folder):
            return None
    with pool.reading() as db:
        return tables.read_header(db, str(pool.folder))


def create(pool: ConnectionPool, header: Header) -> Header:
    """Another process may be doing the same. The first one's header stands, and is returned."""
    with pool.operation():
        require_vacant(pool.folder)
        pool.create()
    with pool.writing() as db:
        if stored := tables.read_header(db, str(pool.folder)):
            return stored
        tables.upgrade(db)
        tables.write_header(db, header)
    return header


def needs_deriving(db: Connection, stored: Header, schema: Schema) -> bool:
    """Whether the derived facts and the filter columns are of another version."""
    older = tables.stored_format(db) < tables.FORMAT
    return older or stored.summary_version != schema.header.summary_version


def is_same(stored: Header, header: Header) -> bool:
    """As JSON, in which a tuple is a list."""
    texts = (json.dumps(dataclasses.asdict(h), sort_keys=True) for h in (stored, header))
    return len(set(texts)) == 1


def adopt(pool: ConnectionPool, schema: Schema) -> None:
    """Upgrade in one transaction, so that a kill leaves the collection as it was.

    Cache files are named by the versions of their spaces, so the old ones stay valid meanwhile,
    and a space that has not changed keeps its index.
    """
    with pool.writing() as db:
        stored = tables.read_header(db, str(pool.folder)) or schema.header
        schema.require_compatible(stored, str(pool.folder))  # it may have changed while we waited
        if needs_deriving(db, stored, schema):
            tables.upgrade(db)
            ledger = read_ledger(db, EMPTY)
            caches = Caches(pool.folder / CACHE, schema, ledger.generation)
            changes.derive_again(db, ledger, caches, schema)
        tables.write_header(db, schema.header)
