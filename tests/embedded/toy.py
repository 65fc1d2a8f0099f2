"""A store whose descriptors are their own vectors and records, so that answers are easy to know."""

import dataclasses

import numpy as np

from proxhist_index.embedded.store import EmbeddedStore
from proxhist_plugin.filters import parse_filter
from proxhist_plugin.store import Batch, Header, Row, Schema, Space, SpaceData

DIMENSION = 24


def derive(rows):
    lacking = {"lacks": ["descriptor"]}
    rows = [row if row.descriptor else dataclasses.replace(row, facts=lacking) for row in rows]
    data = b"".join(row.descriptor or bytes(4 * DIMENSION) for row in rows)
    records = np.frombuffer(data, np.uint8).reshape(-1, 4 * DIMENSION)
    return Batch(rows, {"toy": SpaceData(records.view(np.float32), records)})


SCHEMA = Schema(
    Header("toy", 1, {}, "1"), {"toy": Space(DIMENSION, 4 * DIMENSION)}, derive, lambda *_: None
)


def open_store(path, read_only=False, **changes):
    store = EmbeddedStore(path, create=not read_only, read_only=read_only)
    store.attach(dataclasses.replace(SCHEMA, **changes))
    return store


def vectors(count, seed=0, themes=20):
    """Unit vectors in clumps, one clump after the other."""
    rng = np.random.default_rng(seed)
    centers = np.random.default_rng(0).normal(size=(themes, DIMENSION))
    points = centers[np.arange(count) * themes // count] + rng.normal(0, 0.6, (count, DIMENSION))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


def put(store, points, start=0):
    """Row n has the id str(n)."""
    numbered = enumerate(points, start)
    rows = [Row(str(n), point.tobytes(), {"n": n, "lot": n % 100}) for n, point in numbered]
    store.upsert(derive(rows))
    store.settle()


def shortlist(store, query, size, where=None):
    """The record of each candidate, by row number."""
    found = store.shortlist("toy", query, size, parse_filter(where))
    labels = found.fetch(range(len(found.records["toy"])))
    pairs = zip(labels, found.records["toy"].view(np.float32), strict=True)
    return {int(label[0]): record for label, record in pairs if label}


def assert_answers(store, points):
    """Rows find themselves, and every record is that of its row."""
    for n in range(0, len(points), len(points) // 10):
        found = shortlist(store, points[n], 20)
        assert n in found
        assert len(found) == 20
        assert np.array_equal(list(found.values()), points[list(found)])
    scanned = np.concatenate([page.records["toy"] for page in store.scan_records(["toy"])])
    assert np.array_equal(scanned.view(np.float32), points)


def add_one(path):
    put(open_store(path), vectors(1, seed=7), 600)
