"""One flipped bit costs one row, and that row is named."""

import shutil
import time
from contextlib import closing

import numpy as np
import pytest

from embedded import toy
from pictures import photo
from proxhist_index import Collection, check
from proxhist_index.embedded import tables, verification
from proxhist_plugin.errors import DamagedRowWarning
from proxhist_plugin.store import Row


def flip_a_bit(folder, within, bit=1):
    """In the middle of these bytes, in the file itself."""
    path = folder / "collection.sqlite"
    data = bytearray(path.read_bytes())
    data[data.rindex(within) + len(within) // 2] ^= bit
    time.sleep(0.02)  # a file's times move in steps of milliseconds
    path.write_bytes(data)


@pytest.mark.parametrize("with_caches", [True, False])
def test_a_search_names_the_row_and_goes_on(folder, points, with_caches):
    flip_a_bit(folder, points[7].tobytes())
    if not with_caches:
        shutil.rmtree(folder / "cache")
    for query in (7, 300):  # the second is far from the row, and in a new process
        with closing(toy.open_store(folder, read_only=True)) as store:
            with pytest.warns(DamagedRowWarning, match="'7'"):
                found = toy.shortlist(store, points[query], 20)
            assert 7 not in found
            assert len(found) >= 19
            assert np.array_equal(list(found.values()), points[list(found)])
            assert len(toy.shortlist(store, points[7], 20, {"n": {"gt": 7}})) == 20  # no warning


def test_an_exact_scan_meets_the_row_while_it_rebuilds_the_caches(folder, points):
    flip_a_bit(folder, points[599].tobytes())
    shutil.rmtree(folder / "cache")
    with pytest.warns(DamagedRowWarning, match="'599'"):
        pages = [page.records["toy"] for page in toy.open_store(folder).scan_records(["toy"])]
    assert np.array_equal(np.concatenate(pages).view(np.float32), points[:599])


def test_the_row_is_read_changed_and_mended_like_any_other(folder, points):
    flip_a_bit(folder, points[7].tobytes())
    store = toy.open_store(folder)
    assert store.damaged() == ["7"]
    assert store.get(["7"]) == [Row("7", b"", {"n": 7, "lot": 7})]
    assert sum(map(len, store.scan())) == store.count() == 600
    store.delete([str(n) for n in range(300, 600)])  # which compacts
    assert store.damaged() == ["7"]
    toy.put(store, points[7:8], 7)
    assert store.damaged() == []
    assert 7 in toy.shortlist(store, points[7], 5)


@pytest.mark.parametrize("bit", [1, 128])
def test_damaged_json_costs_only_its_row(folder, points, bit):
    flip_a_bit(folder, b'"n":77,"lot":', bit)
    shutil.rmtree(folder / "cache")
    store = toy.open_store(folder)
    with pytest.warns(DamagedRowWarning, match="'77'"):
        assert 78 in toy.shortlist(store, points[78], 20)
    assert store.damaged() == ["77"]
    toy.put(store, points[77:78], 77)
    assert 77 in toy.shortlist(store, points[77], 5)


def test_a_restored_database_is_searched_whole_again(folder, points):
    sound = (folder / "collection.sqlite").read_bytes()
    flip_a_bit(folder, points[7].tobytes())
    with closing(toy.open_store(folder)) as store:
        assert store.damaged() == ["7"]
    (folder / "collection.sqlite").write_bytes(sound)
    store = toy.open_store(folder)
    assert store.damaged() == []
    toy.assert_answers(store, points)


def test_only_a_share_is_read_while_nothing_else_touches_the_file(folder, points, monkeypatch):
    monkeypatch.setattr(verification, "LEAST_ROWS", 1)
    read, failing = [], tables.failing_checksums
    monkeypatch.setattr(
        tables, "failing_checksums", lambda db, keys=None: read.append(keys) or failing(db, keys)
    )
    for n in range(verification.TURNS):
        with closing(toy.open_store(folder)) as store:
            store.write_notes({"run": {"n": n}})
            assert store.damaged() == []
    assert {len(keys) for keys in read} == {19}
    assert len(set().union(*read)) == 600
    flip_a_bit(folder, points[400].tobytes())
    with closing(toy.open_store(folder)) as store:
        store.write_notes({"run": None})
    for _ in range(2):
        with closing(toy.open_store(folder)) as store:
            assert store.damaged() == ["400"]


def test_a_damaged_embedding_is_named_too(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(2, 16)).astype("<f4")
    with Collection.open(tmp_path) as photos:
        photos.use_own_embeddings(16)
        rows = [
            Row(id_, photos.extractor.extract(photo(n)).to_bytes(), {}, None, {}, v.tobytes())
            for n, (id_, v) in enumerate(zip("ab", vectors, strict=True))
        ]
        photos.put(rows)
    flip_a_bit(tmp_path, vectors[1].tobytes())
    with Collection.open(tmp_path) as photos:
        assert photos.store.damaged() == ["b"]
        assert check(photos).damaged == {"b": "its embedding is damaged"}
        photos.put(rows)
        assert check(photos).rebuilt
