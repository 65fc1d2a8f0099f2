"""Which tables make up a collection, how we know them for ours, and how one replaces another.

The rows lie in a table with the collection's name, whose mark holds the header. A second table,
NAME__notes, appears with the first note. When the spaces or the layout change, the rows are copied
to NAME__<hash of the version>, and one write to the notes table then points there. So an
interrupted rebuild leaves the old table whole, and a process that still runs the old version fails
instead of mixing two.
"""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from proxhist_adapters.hosts.columns import LAYOUT, UNUSED, digest
from proxhist_adapters.hosts.rows import TableRows
from proxhist_adapters.hosts.table import Database
from proxhist_plugin import CollectionError
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Batch, Header, Row, Schema, Space, SpaceData

_NOTE = "note:"
_TABLES = "tables"  # the entry that names the "live" table, "drafts" of it, and "retired" ones
_HEADER = "header"  # a mark never changes, so this entry holds a later header, by the table's name


def _as_notes(rows: Sequence[Row]) -> Batch:
    """Milvus wants a vector in every row, even in a table that is never searched."""
    unused = SpaceData(np.zeros((len(rows), 2), np.float32), np.zeros((len(rows), 1), np.uint8))
    return Batch(rows, {UNUSED: unused})


_NOTES_SCHEMA = Schema(
    Header("notes", 1, {}, "1"), {UNUSED: Space(2, 1)}, _as_notes, lambda *_: None
)


class Catalog:
    """The tables of one collection."""

    def __init__(self, database: Database, collection: str, location: str) -> None:
        self._database = database
        self._collection = collection
        self._location = location
        self._name = _table_name(collection, database.plain_name)
        self._notes_table: TableRows | None = None

    def header(self) -> Header | None:
        mark = self._live()[1]
        return Header(**mark["header"]) if mark else None

    def attach(self, schema: Schema, *, read_only: bool) -> TableRows:
        name, mark = self._live()
        if mark is None:
            if read_only:
                raise CollectionError(f"there is no collection at {self._location}")
            if stale := self._notes():  # somebody dropped the rows' table by hand
                stale.delete(list(stale.ids()))
            name, mark = self._name, self._create(self._name, schema)
        stored = Header(**mark["header"])
        schema.require_compatible(stored, self._location)
        if mark["version"] != _version(schema):
            if read_only:
                raise CollectionError(
                    f"{self._location} was written by another version, and must be rebuilt: open "
                    'it once for writing, as "proxhist check" or Collection.open does'
                )
            self._rebuild(name, mark, schema)
            return self.attach(schema, read_only=read_only)
        if not read_only:
            self._drop_retired()
            if stored != schema.header:
                self._write({_HEADER: {name: dataclasses.asdict(schema.header)}})
        return TableRows(self._database.open(name, schema.spaces), schema)

    def read_notes(self, keys: Sequence[str] | None) -> dict[str, Metadata]:
        entries = self._read(None if keys is None else [_NOTE + key for key in keys])
        return {key[len(_NOTE) :]: note for key, note in entries.items() if key.startswith(_NOTE)}

    def write_notes(self, notes: Mapping[str, Metadata | None]) -> None:
        self._write({_NOTE + key: note for key, note in notes.items()})

    def _rebuild(self, live: str, mark: dict[str, Any], schema: Schema) -> None:
        """Copy what the draft lacks, then make it live. Several processes may do so at once."""
        model = (schema.header.embedding or {}).get("name")  # a draft's mark will name it
        draft = f"{self._name}__{digest(f'{_version(schema)} {model}')[:8]}"
        self._drop_retired()
        if (tables := self._tables())["live"] != live:
            return
        self._write({_TABLES: tables | {"drafts": sorted({*tables["drafts"], draft})}})
        self._create(draft, schema)
        old_spaces = {name: Space(*sizes) for name, sizes in mark["spaces"].items()}
        source = TableRows(self._database.open(live, old_spaces), schema, mark["proxhist"])
        target = TableRows(self._database.open(draft, schema.spaces), schema)
        try:
            # The second pass picks up what the old version wrote during the first.
            if self._mirror(source, target, live):
                self._mirror(source, target, live)
            target.table.settle()
        except Exception:
            if self._tables()["live"] == live:  # or else another process won, and dropped `live`
                raise
        if (tables := self._tables())["live"] == live:
            retired = sorted({live, *tables["drafts"]} - {draft})
            self._write({_TABLES: {"live": draft, "drafts": [], "retired": retired}})

    def _mirror(self, source: TableRows, target: TableRows, live: str) -> bool:
        """Make `target` hold the rows of `source` while that is live; say if it took any work."""
        surplus, changed = target.ids(), False
        for page in source.scan():
            copies = {
                row.id: row for row in target.get([r.id for r in page if r.id in surplus]) if row
            }
            surplus.difference_update(row.id for row in page)
            # A copy differs from its source by its derived facts, so the test is made twice.
            if rows := [row for row in page if not _same(row, copies.get(row.id))]:
                batch = target.schema.derive(rows)
                if self._tables()["live"] != live:
                    return False
                stale = [
                    n for n, row in enumerate(batch.rows) if not _same(row, copies.get(row.id))
                ]
                target.upsert(batch.only(stale))
                changed = changed or bool(stale)
        return self._tables()["live"] == live and bool(target.delete(list(surplus)) or changed)

    def _drop_retired(self) -> None:
        tables = self._tables()
        for name in tables["retired"]:
            try:
                if self._mark(name):
                    self._database.drop(name)
            except Exception:
                if self._database.mark(name) is not None:  # or else another process dropped it
                    raise
        if tables["retired"]:
            self._write({_TABLES: self._tables() | {"retired": []}})

    def _live(self) -> tuple[str, dict[str, Any] | None]:
        """The name and the mark of the table that holds the rows."""
        name = self._tables()["live"]
        mark = self._mark(name)
        if mark is None and self._tables()["live"] != name:  # a rebuild ended just now
            return self._live()
        if mark and (later := self._read([_HEADER]).get(_HEADER, {}).get(name)):
            mark["header"] = later
        return name, mark

    def _tables(self) -> dict[str, Any]:
        return self._read([_TABLES]).get(_TABLES, {"live": self._name, "drafts": [], "retired": []})

    def _mark(self, name: str) -> dict[str, Any] | None:
        """None if there is no such table. A table that is not this collection's is refused."""
        text = self._database.mark(name)
        if text is None:
            return None
        mark = json.loads(text) if text.startswith('{"proxhist": ') else {}
        if mark.get("proxhist", LAYOUT) > LAYOUT:
            raise CollectionError(f"{self._location} needs a newer release of proxhist")
        if mark.get("collection") != self._collection:
            raise CollectionError(
                f"{self._location}: the table {name!r} was not made for this collection, and "
                "proxhist leaves it alone; choose another name with ?collection=NAME"
            )
        return mark

    def _create(self, name: str, schema: Schema) -> dict[str, Any]:
        """Make the table unless it is there, or another process makes it first. Gives its mark."""
        mark = {
            "proxhist": LAYOUT,
            "collection": self._collection,
            "header": dataclasses.asdict(schema.header),
            "spaces": _sizes(schema),
            "version": _version(schema),
        }
        if existing := self._mark(name):
            return existing
        try:
            self._database.create(name, json.dumps(mark), schema.spaces)
        except Exception:
            if existing := self._mark(name):
                return existing
            raise
        return mark

    def _notes(self, *, create: bool = False) -> TableRows | None:
        name = f"{self._name}__notes"
        if not self._notes_table and (
            mark := self._create(name, _NOTES_SCHEMA) if create else self._mark(name)
        ):
            table = self._database.open(name, _NOTES_SCHEMA.spaces)
            self._notes_table = TableRows(table, _NOTES_SCHEMA, mark["proxhist"])
        return self._notes_table

    def _read(self, keys: Sequence[str] | None) -> dict[str, Metadata]:
        if not (table := self._notes()):
            return {}
        pages = table.scan() if keys is None else [table.get(keys)]
        return {row.id: json.loads(row.descriptor) for page in pages for row in page if row}

    def _write(self, entries: Mapping[str, Metadata | None]) -> None:
        rows = [Row(k, json.dumps(v).encode(), {}) for k, v in entries.items() if v is not None]
        if table := self._notes(create=bool(rows)):
            table.upsert(_as_notes(rows))
            table.delete([key for key, entry in entries.items() if entry is None])


def _table_name(collection: str, plain: re.Pattern[str]) -> str:
    if plain.fullmatch(collection):
        return collection
    return "_".join(["c", *re.findall("[A-Za-z0-9]+", collection[:20]), digest(collection)[:12]])


def _sizes(schema: Schema) -> dict[str, tuple[int, int]]:
    return {name: (space.dimension, space.record_size) for name, space in schema.spaces.items()}


def _version(schema: Schema) -> str:
    return digest(
        json.dumps([LAYOUT, schema.header.summary_version, _sizes(schema)], sort_keys=True)
    )


def _same(row: Row, other: Row | None) -> bool:
    """As Python compares them, True is 1; as filters do, it is not."""
    return (
        other is not None
        and row == other
        and json.dumps(row.metadata) == json.dumps(other.metadata)
    )
