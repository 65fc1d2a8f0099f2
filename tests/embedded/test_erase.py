"""After `erase`, no file holds what was deleted."""

import struct
from contextlib import closing

import pytest

from embedded import toy
from proxhist_index.embedded import columns, connections
from proxhist_plugin import CollectionError
from proxhist_plugin.store import Row

SECRET = toy.vectors(1, seed=9)[0].tobytes()
TRACES = {
    "id": b"secret id",
    "key": b"secret key",
    "value": b"secret value",
    "earlier value": b"secret once",
    "fact": b"secret camera",
    "stamp": b"secret stamp",
    "note": b"secret note",
    "descriptor and record": SECRET,
    "hash": struct.pack("<d", columns.code("secret value")),
    "number": struct.pack("<d", 1234.5678),
}


def traces(folder):
    everything = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return {name for name, trace in TRACES.items() if trace in everything}


def test_nothing_is_left_in_any_file_while_others_have_it_open(folder, points):
    store, reader = toy.open_store(folder), toy.open_store(folder, read_only=True)
    row = Row("secret id", SECRET, {"a": "secret once"}, "secret stamp", {"c": "secret camera"})
    store.upsert(toy.derive([row]))
    store.update([row.id], metadata=[{"secret key": "secret value", "n": 1234.5678}])
    store.write_notes({"n": {"text": "secret note"}})
    assert reader.count() == 601
    store.delete([row.id])
    store.write_notes({"n": None})
    assert traces(folder) == set(TRACES)
    store.erase()
    assert traces(folder) == set()
    toy.assert_answers(reader, points)
    toy.assert_answers(store, points)


def test_metadata_that_was_only_replaced_is_erased_too(folder):
    store = toy.open_store(folder)
    store.update(["1"], metadata=[{"secret key": "secret value"}])
    store.update(["1"], metadata=[{}])
    assert traces(folder) == {"key", "value", "hash"}
    store.erase()
    assert traces(folder) == set()


def test_a_reader_that_keeps_deleted_bytes_alive_is_reported(folder, monkeypatch):
    monkeypatch.setattr(connections, "WAIT_SECONDS", 0)
    store = toy.open_store(folder)
    with closing(toy.open_store(folder, read_only=True).scan()) as scan:
        next(scan)
        store.delete(["1"])
        with pytest.raises(CollectionError, match="still hold what was deleted"):
            store.erase()
    store.erase()
