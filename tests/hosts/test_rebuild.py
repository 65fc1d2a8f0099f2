"""What the hosts promise of a rebuild, beyond the conformance suite."""

import dataclasses
from contextlib import ExitStack

import numpy as np
import pytest

from proxhist_index.conformance.kit import SCHEMA, assert_holds, make_rows, make_schema, put
from proxhist_plugin import CollectionError
from proxhist_plugin.registry import find_store
from proxhist_plugin.store import Row

NEWER = make_schema("2")


@pytest.fixture
def attached(request, host_url, name):
    url = f"{host_url(getattr(request, 'param', 'lancedb'))}?collection={name}"

    def store(schema):
        opened = find_store(url).open(url, collection=None, create=True, read_only=False)
        stack.callback(opened.close)
        opened.attach(schema)
        return opened

    with ExitStack() as stack:
        yield store


def watched(watch):
    def derive(rows):
        watch(rows)
        return NEWER.derive(rows)

    return dataclasses.replace(NEWER, derive=derive)


def test_a_rebuild_resumes_and_notices_what_changed_meanwhile(attached, monkeypatch):
    def fail_on_the_second_page(page):
        if done:
            raise RuntimeError("power cut")
        done.extend(row.id for row in page)

    def write(table, columns):
        rewritten.extend(key for key in columns["id"] if key != "tables")
        real(table, columns)

    rows, done, rewritten = make_rows(3000), [], []
    older = attached(SCHEMA)
    put(older, rows)
    with pytest.raises(CollectionError, match="power cut"):
        attached(watched(fail_on_the_second_page))
    older.delete([rows.pop(0).id])
    rows[0] = dataclasses.replace(rows[0], metadata=rows[0].metadata | {"n": True})  # was 1
    rows[1] = dataclasses.replace(rows[1], facts={})
    put(older, rows[:2])
    real = type(older.rows.table).write
    monkeypatch.setattr(type(older.rows.table), "write", write)
    newer = attached(NEWER)
    assert set(rewritten) & set(done) == {"00001", "00002"}
    assert len(done) + len(rewritten) == 3002
    assert_holds(newer, rows, NEWER)


@pytest.mark.parametrize("attached", ["lancedb", "qdrant", "chroma"], indirect=True)
def test_the_slower_of_two_rebuilds_undoes_nothing(attached):
    """Not on PostgreSQL, where the faster one would wait for the slower one's snapshot to end."""

    def let_another_finish(_):
        if len(rows) == 5:
            faster = attached(NEWER)
            rows[:1] = [Row(rows[0].id, b"replaced", {}), Row("later", b"later", {})]
            put(faster, rows[:2], NEWER)

    rows = make_rows(5)
    put(attached(SCHEMA), rows)
    assert_holds(attached(watched(let_another_finish)), rows, NEWER)


@pytest.mark.parametrize(
    "attached", ["lancedb", "pgvector", "qdrant", "chroma", "milvus"], indirect=True
)
def test_the_old_version_fails_once_its_table_is_replaced(attached, name):
    older = attached(SCHEMA)
    put(older, make_rows(3))
    newer = attached(NEWER)
    assert newer.database.mark(name) is None
    with pytest.raises(CollectionError):
        older.shortlist("summary", np.ones(12, np.float32), 3)
    with pytest.raises(CollectionError):
        put(older, make_rows(4))
    assert_holds(newer, make_rows(3), NEWER)


def test_a_header_that_changes_alone_is_replaced_without_a_rebuild(attached, name):
    later = dataclasses.replace(SCHEMA.header, format_version=2)
    put(attached(SCHEMA), make_rows(3))
    store = attached(dataclasses.replace(SCHEMA, header=later))
    assert (store.header(), store.read_notes()) == (later, {})
    assert store.database.mark(name) is not None
    assert attached(NEWER).header() == NEWER.header


def test_notes_do_not_outlive_a_table_that_was_dropped_by_hand(attached, name):
    store = attached(SCHEMA)
    store.write_notes({"a": {}})
    store.database.drop(name)
    assert attached(NEWER).read_notes() == {}
