"""Every release opens the collections that earlier ones wrote. Never make the fixture again."""

import dataclasses
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from embedded import toy
from embedded.places import read_only_copy
from pictures import photo
from proxhist_index import Collection, check
from proxhist_index.embedded import changes, tables
from proxhist_index.embedded.caches import Caches
from proxhist_plugin import CollectionError, ProxhistWarning, plugin_manager
from proxhist_plugin.store import Batch, Row, Space

FORMAT_1 = Path(__file__).with_name("format-1.sqlite")


@pytest.fixture
def format_1(tmp_path):
    (tmp_path / "db").mkdir()
    shutil.copy(FORMAT_1, tmp_path / "db" / "collection.sqlite")
    return tmp_path / "db"


def stored_format(folder):
    with closing(sqlite3.connect(folder / "collection.sqlite")) as db:
        return tables.stored_format(db)


def test_format_1_opens(format_1):
    with Collection.open(format_1) as photos:
        assert {item.id: item.metadata for item in photos.items()} == {
            "a": {"shop": "x", "price": 9.5},
            "写真": {"shop": ["x", "y"], "price": 20},
            "caf\udce9": {},
        }
        assert photos.store.read_notes() == {"note": {"kept": True}}
        assert [item.id for item in photos.items({"shop": "x", "price": {"gt": 10}})] == ["写真"]
        assert photos.search(photo(3))[0].id == "caf\udce9"
        photos.add([photo(1)], ["new"], [{"shop": "x"}])
        assert photos.count({"shop": "x"}) == 3


def test_old_rows_get_their_derived_facts(format_1):
    with Collection.open(format_1, read_only=True) as photos:
        assert sum(count for _, count in photos.facets("picture.color")) == 3
        assert photos.lacking() == {"sketch": 3}
    assert stored_format(format_1) == 2


def test_format_1_opens_from_a_read_only_place_and_stays_as_it_is(format_1, tmp_path):
    def assert_whole(photos):
        assert [row.id for row in photos.browse({"shop": "x"}, order_by="price")] == ["写真", "a"]
        assert photos.count({"picture.color": {"exists": True}}) == 3
        assert photos.search(photo(3))[0].id == "caf\udce9"
        assert photos.store.read_notes() == {"note": {"kept": True}}

    with Collection.open(shutil.copytree(format_1, tmp_path / "twin")) as photos:
        assert_whole(photos)  # compiles while it still may
    manager = plugin_manager()  # while this process may still read the installed packages
    with read_only_copy(format_1) as copy, Collection.open(copy, manager=manager) as photos:
        assert_whole(photos)
        with pytest.raises(CollectionError, match="the place is read-only"):
            photos.delete(["a"])
        assert [path.read_bytes() for path in copy.iterdir()] == [FORMAT_1.read_bytes()]


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("module", "step", "format_left"),
    [(changes, "write_columns", 1), (tables, "write_header", 1), (Caches, "delete_others", 2)],
)
def test_a_kill_during_the_migration_loses_nothing(format_1, module, step, format_left):
    if (child := os.fork()) == 0:
        try:
            setattr(module, step, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
            Collection.open(format_1)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert stored_format(format_1) == format_left
    test_format_1_opens(format_1)


def test_a_space_that_has_not_changed_keeps_its_index(tmp_path, points, small_thresholds):
    def derive(rows):
        batch = toy.derive(rows)
        return Batch(batch.rows, dict.fromkeys(["toy", "other"], batch.spaces["toy"]))

    def index_files(version):
        spaces = {"toy": Space(24, 96, "1"), "other": Space(24, 96, version)}
        header = dataclasses.replace(toy.SCHEMA.header, summary_version=version)
        with closing(
            toy.open_store(tmp_path, header=header, spaces=spaces, derive=derive)
        ) as store:
            if not store.count():
                store.upsert(derive([Row(str(n), p.tobytes(), {}) for n, p in enumerate(points)]))
            toy.assert_answers(store, points)
        return [(p.name, p.stat().st_mtime_ns) for p in sorted(tmp_path.glob("cache/*.faiss"))]

    (other, own), (new_other, new_own) = index_files("1"), index_files("2")
    assert (own == new_own, other[0] == new_other[0]) == (True, False)


def test_an_embedding_outlasts_check_a_move_and_the_caches(tmp_path, fex):
    vectors = np.random.default_rng(0).normal(size=(3, 8)).astype("<f4")
    data = fex.extract(photo(0)).to_bytes()
    earlier = Collection.open(tmp_path / "db")
    with Collection.open(tmp_path / "db") as photos:
        photos.use_own_embeddings(8)
        photos.put([Row(str(n), data, {}, embedding=v.tobytes()) for n, v in enumerate(vectors)])
        assert check(photos).rebuilt
    with earlier:
        earlier.update(["1"], [{"kept": True}])
        assert len(earlier.search(photo(0))) == 3
        for write in (lambda: earlier.add([photo(1)], ["1"]), lambda: check(earlier)):
            with pytest.raises(CollectionError, match="open it again"):
                write()
    moved = (tmp_path / "db").rename(tmp_path / "moved")
    shutil.rmtree(moved / "cache")
    with Collection.open(moved, read_only=True) as photos:
        assert np.array_equal([item.embedding for item in photos.items()], vectors)
        assert photos.search(embedding=vectors[1])[0].metadata == {"kept": True}


def test_format_2_opens(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats/version_2/photos.db.zip", tmp_path)
    with Collection.open(tmp_path, create=False) as photos:
        first, second, third = photos.items()
        assert [(item.id, item.metadata) for item in (first, second, third)] == [
            ("photo", {"sku": "0042", "price": 9.5, "tags": ["a", "b"]}),
            ("blå", {"price": 20, "sold": "2021-03-01"}),
            ("caf\udce9", {}),
        ]
        assert (first.picture["taken"], first.picture["camera"]) == (
            "2020-06-30T12:00:00",
            "Acme One",
        )
        assert (second.embedding.tolist(), third.embedding) == ([0, 1, -0.25], None)
        assert photos.store.read_notes() == {"note": {"kept": True}}
        assert photos.count({"tags": "b", "picture.taken": {"gte": "2020-06"}}) == 1
        assert photos.facets("price") == [(20, 1), (9.5, 1)]
        with pytest.warns(ProxhistWarning, match="1 row"):
            assert photos.search(embedding=[0, 1, 0])[0].id == "blå"
        assert photos.search(photo(3), meaning=0)[0].id == "caf\udce9"
