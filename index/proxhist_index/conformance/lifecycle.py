"""Opening, reopening and rebuilding."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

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
from proxhist_plugin.store import Projection, Row, Store

_NEWER = make_schema("2", dimension=20)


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

    def test_new_summaries_are_built_from_the_descriptors(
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
            rebuilt.close()

    def test_an_interrupted_rebuild_is_never_searched(
        self, store: Store, open_store: Opener
    ) -> None:
        def project_until_interrupted(stored: Sequence[bytes]) -> Mapping[str, Projection]:
            if rows[-1].descriptor in stored:
                raise _Interrupt
            return _NEWER.project(stored)

        rows = make_rows(30)
        put(store, rows)
        store.close()
        interrupted = open_store(None)
        with suppress(_Interrupt):  # a store that keeps no vectors has none to rebuild
            interrupted.attach(dataclasses.replace(_NEWER, project=project_until_interrupted))
        interrupted.close()
        with suppress(CollectionError):  # a reader may refuse, but must not answer wrongly
            assert_holds(open_store(_NEWER, read_only=True), rows, _NEWER)
        older = open_store()
        assert_holds(older, rows)
        older.delete([rows.pop(0).id])
        older.close()
        assert_holds(open_store(_NEWER), rows, _NEWER)
