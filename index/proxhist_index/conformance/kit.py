"""Rows whose vectors and records follow from their bytes, and the fixtures that open stores."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pluggy
import pytest

from proxhist_plugin import CollectionError, plugin_manager
from proxhist_plugin.filters import Filter, fields, matches
from proxhist_plugin.registry import find_store
from proxhist_plugin.store import (
    LACKS,
    Batch,
    Candidates,
    Header,
    Row,
    RowInfo,
    Schema,
    Space,
    SpaceData,
    Store,
)

Opener = Callable[..., Store]
Unpacked = list[tuple[RowInfo, dict[str, bytes]]]


def make_schema(version: str = "1", dimension: int = 12, embedding: bool = False) -> Schema:
    """Unit vectors in "summary", vectors of any length in "colors", and maybe "embedding".

    It derives the facts "version" and "lacks". An empty descriptor is a damaged one.
    """
    spaces = {"summary": Space(dimension, 20 + dimension, version), "colors": Space(6, 7, "1")}
    if embedding:
        spaces["embedding"] = Space(8, 9, "1", optional=True)

    def derive(rows: Sequence[Row]) -> Batch:
        data = {name: _space_data(name, space, rows) for name, space in spaces.items()}
        return Batch([with_facts(row) for row in rows], data)

    def with_facts(row: Row) -> Row:
        facts = {key: value for key, value in row.facts.items() if key != LACKS}
        if not row.descriptor or (embedding and row.embedding is None):
            facts[LACKS] = ["embedding" if row.descriptor else "descriptor"]
        return replace(row, facts=facts | {"version": version})

    def require_compatible(stored: Header, location: str) -> None:
        if stored.extractor != "conformance" or (stored.embedding and not embedding):
            raise CollectionError(f"{location} is of another kind")

    header = Header(
        "conformance",
        1,
        {"levels": 3, "note": "it's"},
        version + "+embedding" * embedding,
        {"name": None, "dimension": 2, "settings": {}} if embedding else None,
    )
    return Schema(header, spaces, derive, require_compatible)


def _space_data(name: str, space: Space, rows: Sequence[Row]) -> SpaceData:
    sources = [row.embedding if name == "embedding" else row.descriptor for row in rows]
    salted = (f"{space.version} {name}".encode() + (data or b"") for data in sources)
    noise = b"".join(hashlib.shake_128(data).digest(space.record_size) for data in salted)
    records = np.frombuffer(noise, np.uint8).reshape(len(rows), space.record_size).copy()
    vectors = (records[:, : space.dimension] / 255 - 0.5).astype(np.float32)
    if name == "summary":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    lacking = [n for n, data in enumerate(sources) if not data]
    vectors[lacking], records[lacking] = 0, 0
    return SpaceData(vectors, records)


SCHEMA = make_schema()


def make_rows(count: int) -> list[Row]:
    """Row n has the id "n", in five digits, and fields that single out many and few rows."""
    return [
        Row(
            f"{n:05}",
            b"\x00\xff descriptor %d" % n,
            {"n": n, "shop": "abc"[n % 3], "rare": n % 50 == 7},
            f"file {n}" if n % 2 else None,
            {"width": n, "version": "1"},
        )
        for n in range(count)
    ]


def derived(rows: Iterable[Row], schema: Schema = SCHEMA) -> list[Row]:
    """As a store holds them."""
    return list(schema.derive(list(rows)).rows)


def put(store: Store, rows: Sequence[Row], schema: Schema = SCHEMA) -> None:
    store.upsert(schema.derive(rows))
    store.settle()


def matching(rows: Iterable[Row], where: Filter) -> list[Row]:
    return [row for row in rows if matches(where, row.id, fields(row.metadata, row.facts))]


def scanned(pages: Iterable[list[Row]]) -> list[Row]:
    return sorted((row for page in pages for row in page), key=lambda row: row.id)


def unpacked(pages: Iterable[Candidates]) -> Unpacked:
    """Each candidate's light parts and its records by space, in the order of the ids."""
    found = []
    for page in pages:
        assert all(r.dtype == np.uint8 and r.flags.c_contiguous for r in page.records.values())
        (length,) = {len(records) for records in page.records.values()}
        backward = list(range(length))[::-1]
        for n, row in zip(backward, page.fetch(backward), strict=True):
            assert isinstance(row, RowInfo)
            found.append((row, {name: r[n].tobytes() for name, r in page.records.items()}))
    return sorted(found, key=lambda candidate: candidate[0].id)


def expected(rows: Iterable[Row], spaces: Sequence[str], schema: Schema = SCHEMA) -> Unpacked:
    """What `unpacked` gives for these rows."""
    batch = schema.derive(sorted(rows, key=lambda row: row.id))
    return [
        (info(row), {name: batch.spaces[name].records[n].tobytes() for name in spaces})
        for n, row in enumerate(batch.rows)
    ]


def info(row: Row) -> RowInfo:
    return RowInfo(row.id, row.metadata, row.facts)


def assert_holds(store: Store, given: Sequence[Row], schema: Schema = SCHEMA) -> None:
    """Every way of reading the store gives these rows with their derived facts, and no others."""
    rows, names = derived(given, schema), list(schema.spaces)
    assert store.count() == len(rows)
    assert scanned(store.scan()) == scanned([rows])
    assert sorted(store.scan_info()) == sorted(map(info, rows))
    assert store.get([row.id for row in rows]) == rows
    assert store.files() == {row.id: row.file for row in rows if row.file is not None}
    for name, space in schema.spaces.items():
        everything = store.shortlist(name, np.ones(space.dimension, np.float32), len(rows) + 5)
        assert unpacked([everything]) == expected(rows, [name], schema)
    assert unpacked(store.scan_records(names)) == expected(rows, names, schema)


class Fixtures:
    @pytest.fixture
    def manager(self) -> pluggy.PluginManager:
        return plugin_manager()

    @pytest.fixture
    def open_store(self, db: Any, manager: pluggy.PluginManager) -> Iterator[Opener]:
        """Opens `db` and attaches a schema, unless that is None."""

        def opened(schema: Schema | None = SCHEMA, *, read_only: bool = False) -> Store:
            opener = find_store(db, manager)
            store = opener.open(db, collection=None, create=not read_only, read_only=read_only)
            stack.callback(store.close)
            if schema:
                store.attach(schema)
            return store

        with ExitStack() as stack:
            yield opened

    @pytest.fixture
    def store(self, open_store: Opener) -> Store:
        return open_store()
