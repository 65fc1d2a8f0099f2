"""Opening, reopening and rebuilding."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pluggy
import pytest

from proxhist_index.collection import Collection
from proxhist_index.conformance.kit import (
    SCHEMA,
    Fixtures,
    Opener,
    assert_holds,
    make_rows,
    make_schema,
    put,
)
from proxhist_plugin import CollectionError
from proxhist_plugin.filters import parse_filter
from proxhist_plugin.store import Batch, Header, Row, Store

_NEWER = make_schema("2", dimension=20)
_EMBEDDING = make_schema(embedding=True)


class _Interrupt(BaseException):
    """Stands for Ctrl-C."""


class LifecycleTests(Fixtures):
    def test_looking_for_a_collection_makes_none(
        self, db: Any, manager: pluggy.PluginManager, open_store: Opener
    ) -> None:
        with pytest.raises(CollectionError):
            Collection.open(db, manager=manager, create=False)
        assert open_store(None).header() is None

    def test_rows_and_header_outlast_the_store(self, store: Store, open_store: Opener) -> None:
        rows = make_rows(5)
        put(store, rows)
        store.close()
        assert open_store(None).header() == SCHEMA.header
        assert_holds(open_store(), rows)

    def test_two_stores_see_each_others_writes(self, store: Store, open_store: Opener) -> None:
        rows, other = make_rows(6), open_store()
        put(store, rows[:4])
        assert_holds(other, rows[:4])
        put(other, rows[2:])
        other.delete(["00000"])
        other.close()
        assert_holds(store, rows[1:])

    def test_a_read_only_store_refuses_writes(self, store: Store, open_store: Opener) -> None:
        rows = make_rows(3)
        put(store, rows)
        reader = open_store(read_only=True)
        for write in (
            lambda: put(reader, make_rows(4)),
            lambda: reader.update(["00000"], metadata=[{}]),
            lambda: reader.delete(["00000"]),
            lambda: reader.write_notes({"a": {}}),
        ):
            with pytest.raises(CollectionError):
                write()
        assert_holds(reader, rows)
        assert reader.read_notes() == {}

    def test_new_summaries_and_facts_are_derived_from_the_rows(
        self, store: Store, open_store: Opener
    ) -> None:
        rows = [*make_rows(20), Row("caf\udce9", b"odd", {"it's": "\x00"}, "f")]
        put(store, rows)
        store.write_notes({"a": {"kept": True}})
        store.close()
        for schema in (_NEWER, SCHEMA):
            rebuilt = open_store(schema)
            assert rebuilt.header() == schema.header
            assert rebuilt.read_notes() == {"a": {"kept": True}}
            assert_holds(rebuilt, rows, schema)
            version = schema.header.summary_version
            assert rebuilt.count(parse_filter({"picture.version": version})) == len(rows)
            assert rebuilt.count_values("picture.version") == [(version, len(rows))]
            rebuilt.close()

    def test_the_schema_decides_what_is_compatible(self, store: Store, open_store: Opener) -> None:
        def refuse(stored: Header, location: str) -> None:
            raise CollectionError(f"refused {stored.summary_version}")

        put(store, rows := make_rows(3))
        store.close()
        with pytest.raises(CollectionError, match="refused 1"):
            open_store(dataclasses.replace(_NEWER, require_compatible=refuse))
        assert open_store(None).header() == SCHEMA.header
        header = dataclasses.replace(SCHEMA.header, format_version=2, settings={"new": True})
        assert_holds(open_store(dataclasses.replace(SCHEMA, header=header)), rows)
        assert open_store(None).header() == header

    def test_an_embedding_is_added_and_outlasts_a_rebuild(
        self, store: Store, open_store: Opener
    ) -> None:
        rows = make_rows(6)
        put(store, rows)
        store.attach(_EMBEDDING)
        assert store.count(parse_filter({"picture.lacks": "embedding"})) == 6
        for first in (0.0, 1.0):  # the second time, only the embeddings are new
            vectors = np.array([[first, -0.1], [1e-40, 3e38], [2, first]], "<f4")
            for n, vector in enumerate(vectors):
                rows[n] = dataclasses.replace(rows[n], embedding=vector.tobytes())
            put(store, rows[:3], _EMBEDDING)
        rows[2] = dataclasses.replace(rows[2], embedding=None)
        put(store, [rows[2]], _EMBEDDING)
        store.update(["00000"], metadata=[rows[0].metadata], files=[rows[0].file])
        assert_holds(store, rows, _EMBEDDING)
        store.close()
        newer = make_schema("2", dimension=20, embedding=True)
        assert_holds(open_store(newer), rows, newer)
        assert open_store(None).header() == newer.header

    def test_a_store_that_was_opened_before_an_embedding_loses_none(
        self, store: Store, open_store: Opener
    ) -> None:
        rows = make_rows(4)
        put(store, rows[:3])
        later = open_store(_EMBEDDING)
        rows[0] = dataclasses.replace(rows[0], embedding=bytes(range(8)))
        put(later, rows[:1], _EMBEDDING)
        with suppress(CollectionError):  # it may ask to be opened again
            store.update(["00000"], metadata=[rows[0].metadata])
        try:
            put(store, rows[3:])
        except CollectionError:
            put(later, rows[3:], _EMBEDDING)
        store.close()
        assert later.header() == _EMBEDDING.header
        assert_holds(later, rows, _EMBEDDING)

    def test_an_interrupted_rebuild_is_never_searched(
        self, store: Store, open_store: Opener
    ) -> None:
        def derive_until_interrupted(stored: Sequence[Row]) -> Batch:
            if rows[-1].id in [row.id for row in stored]:
                raise _Interrupt
            return _NEWER.derive(stored)

        rows = make_rows(30)
        put(store, rows)
        store.close()
        interrupted = open_store(None)
        with suppress(_Interrupt):
            interrupted.attach(dataclasses.replace(_NEWER, derive=derive_until_interrupted))
        interrupted.close()
        with suppress(CollectionError):  # a reader may refuse, but must not answer wrongly
            assert_holds(open_store(_NEWER, read_only=True), rows, _NEWER)
        older = open_store()
        assert_holds(older, rows)
        older.delete([rows.pop(0).id])
        older.close()
        assert_holds(open_store(_NEWER), rows, _NEWER)
