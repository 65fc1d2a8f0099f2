"""Context and groups."""

import numpy as np
import pytest

from pictures import flat
from proxhist import ColorQuery, Stored, UsageError
from proxhist_index.search import ranking
from proxhist_index.search.colors import ColorScorer
from proxhist_index.search.context import Measure, context_order
from proxhist_index.search.example import ExampleScorer
from search.hits import ids


class Plane:
    """Records are points of the plane."""

    def vectors(self, points):
        lifted = np.column_stack([points, np.full(len(points), 100)])
        return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)

    def between(self, point, points):
        return np.linalg.norm(points - point, axis=1).astype(np.float32)


def test_context_follows_a_chain_past_a_nearer_crowd():
    chain = np.column_stack([np.arange(1, 21) * 0.1, np.zeros(20)])  # reaches out to 2
    crowd = np.random.default_rng(0).normal((0, 1.2), 0.05, (20, 2))
    points = np.vstack([chain, crowd])
    plain = np.argsort(np.linalg.norm(points, axis=1))
    distances = np.linalg.norm(points[plain], axis=1).astype(np.float32)
    order = plain[context_order(distances, [Measure(1.0, Plane(), points[plain])])]
    assert set(plain[:20]) != set(order[:20]) == set(range(20))


def test_context_keeps_each_distance_and_the_query_first(photos):
    plain = {hit.id: hit for hit in photos.search(Stored(7), 600)}
    hits = photos.search(Stored(7), 40, context=True)
    assert hits[0].id == "7"
    assert ids(hits) != list(plain)[:40]
    assert hits == [plain[hit.id] for hit in hits]


def test_max_distance_thins_the_order_of_context(photos):
    hits = photos.search(Stored(7), 300, context=True)
    limit = sorted(hit.distance for hit in hits)[12]
    near = photos.search(Stored(7), 50, context=True, max_distance=limit)
    assert near == [hit for hit in hits if hit.distance <= limit]


@pytest.mark.parametrize("exact", [False, True])
def test_pages_in_context_follow_one_order(photos, exact):
    options = {"context": True, "exact": exact}
    pages = [photos.search(Stored(3), 70, offset=at, **options) for at in range(0, 630, 70)]
    assert [hit for page in pages for hit in page] == photos.search(Stored(3), 600, **options)
    assert len({hit.id for page in pages for hit in page}) == 600


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 12])
def test_context_among_few_and_identical_rows(empty, descriptors, rows):
    empty.add([descriptors[0]] * rows, range(rows))
    assert len(empty.search(descriptors[1], 20, context=True)) == rows


@pytest.mark.parametrize("longest", [50_000, 100])
def test_a_product_with_many_pictures_leaves_room_for_k(empty, descriptors, monkeypatch, longest):
    monkeypatch.setattr(ExampleScorer, "shortlist_size", lambda self, k: 2 * k)
    monkeypatch.setattr(ranking, "_LONGEST_SHORTLIST", longest)
    skus = [{"sku": "a"}] * 400 + [{"sku": n // 2} for n in range(40)]
    empty.add([descriptors[0]] * 400 + descriptors[1:41], range(440), skus)
    firsts = {}
    for hit in empty.search(descriptors[0], 440, exact=True):
        firsts.setdefault(hit.metadata["sku"], hit)
    pages = [empty.search(descriptors[0], 8, offset=at, group_by="sku") for at in (0, 8, 16)]
    assert [hit for page in pages for hit in page] == list(firsts.values())


def test_what_counts_as_one_group(empty, descriptors):
    values = [{"v": 1}, {"v": 1.0}, {"v": "1"}, {"v": True}, {}, {"v": None}, {"v": "e"}]
    empty.add([descriptors[0]] * 7, list("abcdefg"), values)
    assert ids(empty.search(descriptors[0], group_by="v")) == list("acdefg")


def test_groups_by_a_fact_and_in_context(photos):
    colors = [hit.picture["color"] for hit in photos.search(Stored(0), 6, group_by="picture.color")]
    assert len(set(colors)) == 6
    assert len(photos.search(Stored(0), 5, group_by="odd", context=True)) == 2
    with pytest.raises(UsageError, match="one key"):
        photos.search(Stored(0), group_by=["odd"])


def test_rows_that_an_exclusion_removes_leave_room_for_k(empty, monkeypatch):
    monkeypatch.setattr(ColorScorer, "shortlist_size", lambda self, k: 5)
    flag = np.vstack([flat((220, 20, 30), (54, 64)), flat((255, 255, 255), (10, 64))])
    dull = np.vstack([flat((220, 20, 30), (8, 64)), flat((0, 0, 0), (56, 64))])
    empty.add([flag] * 60 + [dull] * 3, range(63))
    assert ids(empty.search(ColorQuery("red", exclude="white"))) == ["60", "61", "62"]
