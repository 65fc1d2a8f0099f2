"""The tables, and the SQL for the stored data: the header, the rows and the notes.

Three tables derive from those that docs/embedded-store.md lists:

- `state`: `generation` changes when slots are renumbered, and `version` counts changes.
- `ledger`: `keys` holds the row key of each of a page's 1,024 slots, as little-endian int64. A
  deleted row's is its key plus 1.
- `filter_columns`: `entries` holds pairs of a float64 (a number, a date or a 61-bit hash of text)
  and a uint16 (the slot modulo 65,536).
"""

import dataclasses
import json
import secrets
import zlib
from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import Any

from proxhist_plugin import CollectionError
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import LACKS, Header, Row, RowInfo

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"PxHs")

# What each format changed. A new database goes through all steps, so it equals an upgraded one.
_STEPS = {
    1: """
CREATE TABLE header (json TEXT NOT NULL);
CREATE TABLE rows (
    key INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, metadata TEXT NOT NULL, file TEXT
);
CREATE TABLE descriptors (key INTEGER PRIMARY KEY, crc INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE state (generation TEXT NOT NULL, version INTEGER NOT NULL, last_key INTEGER NOT NULL);
CREATE TABLE ledger (page INTEGER PRIMARY KEY, version INTEGER NOT NULL, keys BLOB NOT NULL);
CREATE INDEX ledger_by_version ON ledger (version)
""",
    2: """
ALTER TABLE rows ADD COLUMN facts TEXT NOT NULL DEFAULT '{}';
CREATE TABLE embeddings (key INTEGER PRIMARY KEY, crc INTEGER NOT NULL, data BLOB NOT NULL);
DROP TABLE IF EXISTS columns;
CREATE TABLE filter_columns (
    field TEXT, kind TEXT, page INTEGER, entries BLOB NOT NULL, PRIMARY KEY (field, kind, page)
);
CREATE INDEX filter_columns_by_page ON filter_columns (page)
""",
}
_BLOBS = ("descriptors", "embeddings")
# As bytes, since Python's sqlite3 gives up a whole query at one text that is not UTF-8.
_JSON = "CAST(metadata AS BLOB), CAST(facts AS BLOB)"
_WHOLE_ROWS = (
    f"SELECT key, id, {_JSON}, file, d.crc, d.data, e.crc, e.data FROM rows "
    "LEFT JOIN descriptors AS d USING (key) LEFT JOIN embeddings AS e USING (key)"
)
_CHUNK = 1024  # rows a statement: each statement gives up the GIL, and must then wait for it

to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def stored_format(db: Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def read_header(db: Connection, location: str) -> Header | None:
    """None until the tables are made."""
    (application,) = db.execute("PRAGMA application_id").fetchone()
    if not application and not db.execute("SELECT 1 FROM sqlite_master").fetchall():
        return None
    if application != APPLICATION_ID:
        raise CollectionError(f"{location} holds the database of another program")
    if (version := stored_format(db)) > FORMAT:
        raise CollectionError(
            f"{location} has the newer format {version}, and this proxhist reads up to {FORMAT}: "
            "upgrade proxhist"
        )
    return Header(**json.loads(db.execute("SELECT json FROM header").fetchone()[0]))


def upgrade(db: Connection) -> None:
    """Give an empty or older database today's tables. The filter columns are left to be filled."""
    stored = stored_format(db)
    for step in range(stored + 1, FORMAT + 1):
        for statement in _STEPS[step].split(";"):
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {FORMAT}")
    if not stored:
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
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


def blobs_at(db: Connection, keys: Sequence[int]) -> dict[int, tuple[bytes, bytes | None]]:
    """Each row's descriptor and embedding."""
    return {found[0]: _blobs(found) for found in where_in(db, f"{_WHOLE_ROWS} WHERE key IN", keys)}


def insert(db: Connection, keys: Sequence[int], rows: Sequence[Row]) -> None:
    keyed = list(zip(keys, rows, strict=True))
    texts = [(k, encode_id(r.id), to_json(r.metadata), r.file, to_json(r.facts)) for k, r in keyed]
    _insert(db, "rows", texts)
    _insert(db, "descriptors", [(k, zlib.crc32(r.descriptor), r.descriptor) for k, r in keyed])
    embeddings = [(k, r.embedding) for k, r in keyed if r.embedding is not None]
    _insert(db, "embeddings", [(k, zlib.crc32(data), data) for k, data in embeddings])


def delete(db: Connection, keys: Sequence[int]) -> None:
    for table in ("rows", *_BLOBS):
        where_in(db, f"DELETE FROM {table} WHERE key IN", keys)


def set_files(db: Connection, files: Mapping[int, str | None]) -> None:
    db.executemany(
        "UPDATE rows SET file = ? WHERE key = ?", zip(files.values(), files, strict=True)
    )


def set_json(db: Connection, column: str, objects: Mapping[int, Metadata]) -> None:
    """Replace the "metadata" or the "facts" of the rows with these keys."""
    texts = [(to_json(values), key) for key, values in objects.items()]
    db.executemany(f"UPDATE rows SET {column} = ? WHERE key = ?", texts)


def get(db: Connection, ids: Sequence[str]) -> list[Row | None]:
    found = where_in(db, f"{_WHOLE_ROWS} WHERE id IN", [encode_id(id_) for id_ in ids])
    rows = {row.id: row for row in whole_rows(found)}
    return [rows.get(id_) for id_ in ids]


def rows_at(db: Connection, keys: Sequence[int]) -> list[Row]:
    """The rows of these ascending keys, all of which the ledger lists as alive."""
    found = where_in(db, f"{_WHOLE_ROWS} WHERE key IN", keys)
    if len(found) != len(keys):
        raise CollectionError("the collection's list of rows is damaged: run `proxhist check`")
    return whole_rows(found)


def all_rows(db: Connection, page: int) -> Iterator[list[Any]]:
    """Pages for `whole_rows`. No query stays open between them, where a fork would inherit it."""
    last = 0
    while found := db.execute(
        f"{_WHOLE_ROWS} WHERE key > ? ORDER BY key LIMIT ?", [last, page]
    ).fetchall():
        last = found[-1][0]
        yield found


def whole_rows(found: Sequence[Any]) -> list[Row]:
    """A descriptor or embedding that fails its checksum is given as empty.

    So is the descriptor of a row whose JSON is damaged, so that the row is named and made again.
    """
    rows = []
    for columns, info, intact in zip(found, *_parsed(found), strict=True):
        descriptor, embedding = _blobs(columns)
        descriptor = descriptor if intact else b""
        rows.append(Row(info.id, descriptor, info.metadata, columns[4], info.facts, embedding))
    return rows


def info_at(db: Connection, keys: Sequence[int], verify: bool = False) -> list[RowInfo | None]:
    """None stands for a row that has gone. With `verify`, any damage shows in a row's facts."""
    select = _WHOLE_ROWS if verify else f"SELECT key, id, {_JSON} FROM rows"
    found = where_in(db, f"{select} WHERE key IN", keys)
    by_key = {
        columns[0]: row._replace(facts=_damaged_facts())
        if verify and b"" in _blobs(columns)
        else row
        for columns, row in zip(found, _parsed(found)[0], strict=True)
    }
    return [by_key.get(key) for key in keys]


def ids_at(db: Connection, keys: Sequence[int]) -> list[str]:
    return [decode_id(id_) for (id_,) in where_in(db, "SELECT id FROM rows WHERE key IN", keys)]


def failing_checksums(db: Connection, keys: Sequence[int] | None = None) -> set[int]:
    """Those of these keys, or of all, whose descriptor or embedding is not what was written."""
    failing = set()
    for table in _BLOBS:
        select = f"SELECT key, crc, data FROM {table}"
        found = db.execute(select) if keys is None else where_in(db, f"{select} WHERE key IN", keys)
        failing |= {key for key, crc, data in found if not _verified(crc, data)}
    return failing


def files(db: Connection) -> dict[str, str]:
    found = db.execute("SELECT id, file FROM rows WHERE file IS NOT NULL")
    return {decode_id(id_): file for id_, file in found}


def read_notes(db: Connection, names: Sequence[str] | None) -> dict[str, Metadata]:
    select = "SELECT name, json FROM notes"
    found = db.execute(select) if names is None else where_in(db, f"{select} WHERE name IN", names)
    return {name: json.loads(text) for name, text in found}


def write_notes(db: Connection, notes: Mapping[str, Metadata | None]) -> None:
    where_in(db, "DELETE FROM notes WHERE name IN", list(notes))
    _insert(db, "notes", [(name, to_json(n)) for name, n in notes.items() if n is not None])


def _insert(db: Connection, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    for chunk in _chunks(rows):
        places = ",".join([f"({','.join('?' * len(chunk[0]))})"] * len(chunk))
        db.execute(f"INSERT INTO {table} VALUES {places}", [v for row in chunk for v in row])


def _parsed(found: Sequence[Any]) -> tuple[list[RowInfo], list[bool]]:
    """Rows that start with key, id, metadata and facts; and whether the JSON of each is intact."""
    texts = [text for columns in found for text in columns[2:4]]
    # One call parses many small texts several times quicker than a call for each.
    objects = _loaded(b"[%b]" % b",".join(texts))
    if objects is None or len(objects) != len(texts):
        objects = list(map(_loaded, texts))
    rows, intact = [], []
    for columns, metadata, facts in zip(found, objects[::2], objects[1::2], strict=True):
        intact.append(metadata is not None and facts is not None)
        facts = facts if intact[-1] else _damaged_facts()
        rows.append(RowInfo(decode_id(columns[1]), metadata or {}, facts))
    return rows, intact


def _damaged_facts() -> Metadata:
    return {LACKS: ["descriptor"]}


def _loaded(text: bytes) -> Any:
    try:
        return json.loads(text.decode())
    except ValueError:
        return None


def _blobs(columns: Sequence[Any]) -> tuple[bytes, bytes | None]:
    *_, descriptor_crc, descriptor, embedding_crc, embedding = columns
    absent = embedding is None and embedding_crc is None
    return (
        _verified(descriptor_crc, descriptor),
        None if absent else _verified(embedding_crc, embedding),
    )


def _verified(crc: object, data: object) -> bytes:
    return data if isinstance(data, bytes) and zlib.crc32(data) == crc else b""


def _chunks(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))
