"""Rows whose vectors and records follow from their bytes, and the fixtures that open stores."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import pluggy
import pytest

from proxhist_plugin import plugin_manager
from proxhist_plugin.filters import Metadata
from proxhist_plugin.registry import find_store
from proxhist_plugin.store import Candidates, Header, Projection, Row, Schema, Space, Store

Opener = Callable[..., Store]


def make_schema(version: str = "1", dimension: int = 12) -> Schema:
    """Two spaces: unit vectors in "summary", and vectors of any length in "colors"."""
    spaces = {"summary": Space(dimension, 20 + dimension), "colors": Space(6, 7)}

    def project(stored: Sequence[bytes]) -> dict[str, Projection]:
        projections = {}
        for name, space in spaces.items():
            salted = (f"{version} {name}".encode() + data for data in stored)
            noise = b"".join(hashlib.shake_128(data).digest(space.record_size) for data in salted)
            records = np.frombuffer(noise, np.uint8).reshape(len(stored), space.record_size).copy()
            vectors = (records[:, : space.dimension] / 255 - 0.5).astype(np.float32)
            if name == "summary":
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            projections[name] = Projection(vectors, records)
        return projections

    return Schema(Header("conformance", 1, {"levels": 3, "note": "it's"}, version), spaces, project)


SCHEMA = make_schema()


def make_rows(count: int) -> list[Row]:
    """Row n has the id "n", in five digits, and metadata that single out many and few rows."""
    return [
        Row(
            f"{n:05}",
            b"\x00\xff descriptor %d" % n,
            {"n": n, "shop": "abc"[n % 3], "rare": n % 50 == 7},
            f"file {n}" if n % 2 else None,
        )
        for n in range(count)
    ]


def put(store: Store, rows: Sequence[Row], schema: Schema = SCHEMA) -> None:
    store.upsert(rows, schema.project([row.descriptor for row in rows]))
    if hasattr(store, "settle"):
        store.settle()


def scanned(pages: Iterable[list[Row]]) -> list[Row]:
    return sorted((row for page in pages for row in page), key=lambda row: row.id)


def unpacked(pages: Iterable[Candidates]) -> list[tuple[str, bytes, Metadata]]:
    """Each candidate's id, record and metadata, by id."""
    found = []
    for page in pages:
        assert page.records.dtype == np.uint8
        assert page.records.flags.c_contiguous
        backward = list(range(len(page.records)))[::-1]
        for position, label in zip(backward, page.fetch(backward), strict=True):
            assert label is not None
            found.append((label[0], page.records[position].tobytes(), label[1]))
    return sorted(found, key=lambda candidate: candidate[0])


def expected(
    rows: Iterable[Row], space: str, schema: Schema = SCHEMA
) -> list[tuple[str, bytes, Metadata]]:
    """What `unpacked` gives for these rows."""
    rows = sorted(rows, key=lambda row: row.id)
    records = schema.project([row.descriptor for row in rows])[space].records
    return [(row.id, r.tobytes(), row.metadata) for row, r in zip(rows, records, strict=True)]


def assert_holds(store: Store, rows: Sequence[Row], schema: Schema = SCHEMA) -> None:
    """Every way of reading the store gives these rows, and no others."""
    assert store.count() == len(rows)
    assert scanned(store.scan()) == scanned([list(rows)])
    assert store.get([row.id for row in rows]) == list(rows)
    assert store.files() == {row.id: row.file for row in rows if row.file is not None}
    for name, space in schema.spaces.items():
        everything = store.shortlist(name, np.ones(space.dimension, np.float32), len(rows) + 5)
        assert unpacked([everything]) == expected(rows, name, schema)
        assert unpacked(store.scan_records(name)) == expected(rows, name, schema)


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
