"""The tables, and the SQL for those that hold the truth: the header, the rows and the notes."""

import dataclasses
import json
import secrets
import zlib
from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import Any

from proxhist_plugin import CollectionError
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Header, Row

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"PxHs")

_TABLES = """
CREATE TABLE header (json TEXT NOT NULL);
CREATE TABLE rows (
    key INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, metadata TEXT NOT NULL, file TEXT
);
CREATE TABLE descriptors (key INTEGER PRIMARY KEY, crc INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE state (generation TEXT NOT NULL, version INTEGER NOT NULL, last_key INTEGER NOT NULL);
CREATE TABLE ledger (page INTEGER PRIMARY KEY, version INTEGER NOT NULL, keys BLOB NOT NULL);
CREATE INDEX ledger_by_version ON ledger (version);
CREATE TABLE columns (name TEXT, page INTEGER, entries BLOB NOT NULL, PRIMARY KEY (name, page));
CREATE INDEX columns_by_page ON columns (page)
"""
_WHOLE_ROWS = (
    "SELECT key, id, metadata, file, crc, data FROM rows LEFT JOIN descriptors USING (key)"
)
_CHUNK = 200  # rows a statement: each statement gives up the GIL, and must then wait for it

to_json = json.JSONEncoder(separators=(",", ":")).encode


def read_header(db: Connection, location: str) -> Header | None:
    """None until the tables are made."""
    (application,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if not application and not db.execute("SELECT 1 FROM sqlite_master").fetchall():
        return None
    if application != APPLICATION_ID:
        raise CollectionError(f"{location} holds the database of another program")
    if version > FORMAT:
        raise CollectionError(
            f"{location} has the newer format {version}, and this proxhist reads up to {FORMAT}: "
            "upgrade proxhist"
        )
    return Header(**json.loads(db.execute("SELECT json FROM header").fetchone()[0]))


def create(db: Connection) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT}")
    db.execute("INSERT INTO state VALUES (?, 0, 0)", [secrets.token_hex(8)])


def write_header(db: Connection, header: Header) -> None:
    db.execute("DELETE FROM header")
    db.execute("INSERT INTO header VALUES (?)", [to_json(dataclasses.asdict(header))])


def encode_id(id_: str) -> bytes:
    return id_.encode("utf-8", "surrogatepass")


def decode_id(stored: bytes) -> str:
    return stored.decode("utf-8", "surrogatepass")


def where_in(db: Connection, statement: str, values: Sequence[Any]) -> list[Any]:
    """Run a statement that ends in IN, for any number of values."""
    found = []
    for chunk in _chunks(values):
        found += db.execute(f"{statement} ({','.join('?' * len(chunk))})", chunk).fetchall()
    return found


def keys_of(db: Connection, ids: Sequence[str]) -> list[int | None]:
    stored = [encode_id(id_) for id_ in ids]
    keys = dict(where_in(db, "SELECT id, key FROM rows WHERE id IN", stored))
    return [keys.get(id_) for id_ in stored]


def keys_if_unchanged(db: Connection, rows: Sequence[Row]) -> list[int | None]:
    """The key of each row that is stored with this very descriptor."""
    ids = [encode_id(row.id) for row in rows]
    found = where_in(db, f"{_WHOLE_ROWS} WHERE id IN", ids)
    keys = {(id_, data): key for key, id_, _, _, crc, data in found if _is_intact(data, crc)}
    return [keys.get((id_, row.descriptor)) for id_, row in zip(ids, rows, strict=True)]


def insert(db: Connection, keys: Sequence[int], rows: Sequence[Row]) -> None:
    for chunk in _chunks(list(zip(keys, rows, strict=True))):
        db.execute(
            f"INSERT INTO rows VALUES {','.join(['(?,?,?,?)'] * len(chunk))}",
            [v for key, r in chunk for v in (key, encode_id(r.id), to_json(r.metadata), r.file)],
        )
        db.execute(
            f"INSERT INTO descriptors VALUES {','.join(['(?,?,?)'] * len(chunk))}",
            [v for key, r in chunk for v in (key, zlib.crc32(r.descriptor), r.descriptor)],
        )


def delete(db: Connection, keys: Sequence[int]) -> None:
    for table in ("rows", "descriptors"):
        where_in(db, f"DELETE FROM {table} WHERE key IN", keys)


def set_files(db: Connection, files: Mapping[int, str | None]) -> None:
    db.executemany(
        "UPDATE rows SET file = ? WHERE key = ?", zip(files.values(), files, strict=True)
    )


def set_metadata(db: Connection, metadata: Mapping[int, Metadata]) -> None:
    texts = [(to_json(values), key) for key, values in metadata.items()]
    db.executemany("UPDATE rows SET metadata = ? WHERE key = ?", texts)


def get(db: Connection, ids: Sequence[str]) -> list[Row | None]:
    found = where_in(db, f"{_WHOLE_ROWS} WHERE id IN", [encode_id(id_) for id_ in ids])
    rows = {row.id: row for row in map(whole_row, found)}
    return [rows.get(id_) for id_ in ids]


def rows_at(db: Connection, keys: Sequence[int]) -> list[Row]:
    """The rows of these ascending keys, all of which the ledger lists as alive."""
    found = where_in(db, f"{_WHOLE_ROWS} WHERE key IN", keys)
    if len(found) != len(keys):
        raise CollectionError("the collection's list of rows is damaged: run `proxhist check`")
    return [whole_row(columns) for columns in found]


def all_rows(db: Connection, page: int) -> Iterator[list[Any]]:
    """Pages of what `whole_row` takes. No query stays open between them, as it would in a fork."""
    last = 0
    while found := db.execute(
        f"{_WHOLE_ROWS} WHERE key > ? ORDER BY key LIMIT ?", [last, page]
    ).fetchall():
        last = found[-1][0]
        yield found


def all_metadata(db: Connection, page: int) -> Iterator[list[Metadata]]:
    """In pages, in the order of the keys."""
    cursor = db.execute("SELECT metadata FROM rows ORDER BY key")
    while found := cursor.fetchmany(page):
        yield [json.loads(text) for (text,) in found]


def whole_row(columns: tuple[Any, ...]) -> Row:
    _, id_, metadata, file, crc, descriptor = columns
    if not _is_intact(descriptor, crc):
        raise CollectionError(
            f"the stored descriptor of {decode_id(id_)!r} is damaged: add it again or remove it"
        )
    return Row(decode_id(id_), descriptor, json.loads(metadata), file)


def labels(db: Connection, keys: Sequence[int]) -> list[tuple[str, Metadata] | None]:
    """Id and metadata, or None for a row that has gone."""
    found = where_in(db, "SELECT key, id, metadata FROM rows WHERE key IN", keys)
    metadata = json.loads(f"[{','.join([row[2] for row in found])}]")
    by_key = {row[0]: (decode_id(row[1]), meta) for row, meta in zip(found, metadata, strict=True)}
    return [by_key.get(key) for key in keys]


def files(db: Connection) -> dict[str, str]:
    found = db.execute("SELECT id, file FROM rows WHERE file IS NOT NULL")
    return {decode_id(id_): file for id_, file in found}


def read_notes(db: Connection, names: Sequence[str] | None) -> dict[str, Metadata]:
    select = "SELECT name, json FROM notes"
    found = db.execute(select) if names is None else where_in(db, f"{select} WHERE name IN", names)
    return {name: json.loads(text) for name, text in found}


def write_notes(db: Connection, notes: Mapping[str, Metadata | None]) -> None:
    where_in(db, "DELETE FROM notes WHERE name IN", list(notes))
    kept = [(name, to_json(note)) for name, note in notes.items() if note is not None]
    db.executemany("INSERT INTO notes VALUES (?, ?)", kept)


def _is_intact(descriptor: object, crc: object) -> bool:
    return isinstance(descriptor, bytes) and zlib.crc32(descriptor) == crc


def _chunks(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))
