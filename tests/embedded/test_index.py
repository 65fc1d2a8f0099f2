"""Shortlists through FAISS, against a scan of the vectors."""

import numpy as np
import pytest

from embedded import toy
from proxhist_index.embedded import ivf, space
from proxhist_plugin import Extractor
from proxhist_plugin.filters import matches, parse_filter
from proxhist_plugin.store import Row

LARGE = 30_000
SHORTLIST = Extractor.shortlist_floor


def recall(store, points, among, where=None, themes=20):
    """Two queries from each of the first `themes`."""
    shares = []
    for query in toy.vectors(40, seed=99)[: 2 * themes]:
        found = toy.shortlist(store, query, SHORTLIST, where)
        assert len(found) == min(SHORTLIST, len(among))
        assert set(found) <= set(among.tolist())
        best = among[np.argsort(points[among] @ query)[-10:]]
        shares.append(np.isin(best, list(found)).mean())
    return np.mean(shares)


def size_on_disk(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    store, points = toy.open_store(tmp_path_factory.mktemp("large")), toy.vectors(LARGE)
    toy.put(store, points)
    yield store, points
    store.close()


def test_ten_thousand_rows_go_through_faiss(tmp_path, monkeypatch):
    store, points = toy.open_store(tmp_path), toy.vectors(10_000)
    toy.put(store, points)
    search, calls = ivf.Ivf._search, []
    monkeypatch.setattr(ivf.Ivf, "_search", lambda *args: calls.append(1) or search(*args))
    assert recall(store, points, np.arange(10_000)) >= 0.98
    assert len(calls) == 40


@pytest.mark.parametrize(
    "where",
    [
        {"lot": {"lt": 50}},
        {"lot": [2, 3, 5, 7]},
        {"lot": {"lt": 20}},
        {"n": {"lt": 10}},
        {"n": {"gte": 18_000}},  # whole clumps, most of them far from the query
        {"n": {"lt": 6000}, "lot": {"gt": 9}},
    ],
    ids=str,
)
def test_a_filter_applies_before_the_cut(large, where):
    wanted = parse_filter(where)
    kept = [n for n in range(LARGE) if matches(wanted, "", {"n": n, "lot": n % 100})]
    assert recall(*large, np.array(kept), where) >= 0.98


def test_recall_holds_while_themes_arrive_in_turn_and_after_half_are_deleted(
    tmp_path, small_thresholds
):
    store, points = toy.open_store(tmp_path), toy.vectors(12_800)
    for start in range(0, len(points), 128):
        toy.put(store, points[start : start + 128], start)
        if (stop := start + 128) % 3200 == 0:
            assert recall(store, points, np.arange(stop), themes=stop // 640) >= 0.98
    store.close()
    before, store = size_on_disk(tmp_path), toy.open_store(tmp_path)
    store.delete([str(n) for n in range(2000)])  # whole themes, still in the index
    assert recall(store, points, np.arange(2000, 12_800)) >= 0.98
    store.delete([str(n) for n in range(2000, 10_800, 2)])
    assert recall(store, points, np.r_[2001:10_800:2, 10_800:12_800]) >= 0.98
    store.close()
    assert size_on_disk(tmp_path) < 0.7 * before


def test_adding_one_row_rewrites_no_index(folder):
    (index,) = folder.glob("cache/*.faiss")
    before, new = index.stat(), toy.vectors(1, seed=5)
    store = toy.open_store(folder)
    toy.put(store, new, 600)
    assert 600 in toy.shortlist(store, new[0], 5)
    store.close()
    assert (index.stat().st_ino, index.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("value", [0, 0.2])
def test_rows_that_are_all_alike_still_fill_a_shortlist(tmp_path, small_thresholds, value, capfd):
    store, alike = toy.open_store(tmp_path), np.full((500, toy.DIMENSION), value, np.float32)
    toy.put(store, alike)
    toy.put(store, toy.vectors(1), 500)
    assert len(toy.shortlist(store, alike[0], 30)) == 30
    assert len(toy.shortlist(store, 0 * alike[0], 30)) == 30
    assert 500 in toy.shortlist(store, toy.vectors(1)[0], 30)
    assert capfd.readouterr() == ("", "")


def test_filters_follow_changes_in_every_run_of_a_column(tmp_path, monkeypatch):
    monkeypatch.setattr(space, "INDEX_FROM", 10**6)
    store = toy.open_store(tmp_path)
    toy.put(store, toy.vectors(70_000))
    sevens = parse_filter({"lot": 7})
    assert store.count(sevens) == 700
    store.update(["7", "66107", "69999"], metadata=[{}, {"lot": "7"}, {"lot": [7.0, 8]}])
    store.delete(["4007"])
    expected = {str(n) for n in range(7, 70_000, 100)} - {"7", "66107", "4007"} | {"69999"}
    assert {row.id for page in store.scan(sevens) for row in page} == expected
    assert store.count(parse_filter({"lot": 1})) == 700
    assert store.count(parse_filter({"lot": True})) == 0


def test_facets_and_pages_of_many_rows(large):
    store, odd = large[0], parse_filter({"lot": list(range(1, 100, 2))})
    assert store.count_values("lot", odd, 3) == [(11, 300), (13, 300), (15, 300)]  # as text
    assert [count for _, count in store.count_values("n", odd, 20)] == [1] * 20
    assert len(store.count_values("n", odd)) == LARGE // 2
    early = parse_filter({"n": {"lt": 100}})
    for key in ("n", "unknown"):  # without a value, the last added comes first
        assert [row.id for row in store.browse(key, odd, 1, 2)] == ["29997", "29995"]
        assert [row.id for row in store.browse(key, early, 98, 5)] == ["1", "0"]


@pytest.mark.parametrize("builder", ["the writer, at last", "the writer, meanwhile", "a reader"])
def test_a_load_is_indexed_after_it(tmp_path, points, small_thresholds, monkeypatch, builder):
    writer, reader = toy.open_store(tmp_path), toy.open_store(tmp_path, read_only=True)
    writer.upsert(toy.derive([Row(str(n), point.tobytes(), {}) for n, point in enumerate(points)]))
    toy.assert_answers(reader, points)
    assert not list(tmp_path.glob("cache/*.faiss"))
    if builder == "the writer, at last":
        writer.settle()
    else:
        monkeypatch.setattr("proxhist_index.embedded.store.INDEX_EVERY", 0)
        if builder == "a reader":
            toy.assert_answers(reader, points)
        else:
            writer.upsert(toy.derive([]))
    assert list(tmp_path.glob("cache/*.faiss"))
