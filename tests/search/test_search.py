import numpy as np
import pytest

from pictures import flat, photo
from proxhist_index import Collection, ColorQuery, Stored, explain
from proxhist_index.search.example import ExampleScorer
from proxhist_plugin import CapabilityError, UsageError
from search.hits import ids


@pytest.mark.parametrize("weights", [None, {"spatial": 1}, (1, 2, 3)])
@pytest.mark.parametrize("exact", [False, True])
def test_hits_are_the_nearest_by_the_extractors_distance(photos, fex, descriptors, weights, exact):
    query = fex.extract(photo(1000))
    truth = sorted((fex.distance(query, d, weights), str(n)) for n, d in enumerate(descriptors))
    hits = photos.search(query, 5, weights=weights, exact=exact)
    assert [(hit.distance, hit.id) for hit in hits] == truth[:5]
    for hit in hits:
        assert hit.penalties == fex.penalties(query, descriptors[int(hit.id)], weights)
        assert hit.metadata["n"] == int(hit.id)


def test_every_form_of_a_query_gives_the_same_hits(photos, descriptors):
    array = photo(7, (48, 48))
    queries = [array, descriptors[7], descriptors[7].to_bytes(), Stored(7), [Stored("7")]]
    expected = photos.search(array[..., ::-1], 3, channel_order="bgr", where={"odd": 1})
    assert expected[0].id == "7"
    assert photos.search_many(iter(queries), 3, workers=2, where={"odd": 1}) == [expected] * 5


def test_a_box_searches_by_that_part(photos):
    both = np.hstack([photo(3, (48, 48)), photo(4, (48, 48))])
    assert ids(photos.search(both, 1, box=(48, 0, 96, 48))) == ["4"]


def test_several_examples_rank_by_their_mean_distance(photos, fex, descriptors):
    examples = descriptors[:3]
    hits = photos.search([Stored(0), descriptors[1], photo(2, (48, 48))], 8)
    assert hits == photos.search(examples, 8, exact=True)
    for hit in hits:
        mean = np.mean([fex.distance(e, descriptors[int(hit.id)]) for e in examples])
        assert hit.distance == pytest.approx(mean, abs=1e-6)
        assert sum(hit.penalties.values()) == pytest.approx(mean, abs=1e-6)


@pytest.mark.parametrize("query", [Stored(0), ColorQuery(["red", "blue"], mode="consists")])
def test_filters_and_the_largest_distance(photos, query):
    assert sorted(ids(photos.search(query, where={"n": [5, 77, 301]}))) == ["301", "5", "77"]
    assert photos.search(query, where={"n": -1}) == []
    hits = photos.search(query, 10)
    assert photos.search(query, 10, max_distance=hits[3].distance) == hits[:4]
    assert photos.search(query, 10, max_distance=np.nextafter(hits[3].distance, 0)) == hits[:3]


@pytest.mark.parametrize("k", [7, 60])
@pytest.mark.parametrize("exact", [False, True])
def test_pages_neither_repeat_nor_skip_even_if_the_shortlist_is_poor(photos, monkeypatch, k, exact):
    monkeypatch.setattr(ExampleScorer, "shortlist_size", lambda self, k: k)
    pages = [photos.search(Stored(0), k, offset=at, exact=exact) for at in range(0, 610, k)]
    assert sorted(int(hit.id) for page in pages for hit in page) == list(range(600))
    assert all(page == sorted(page, key=lambda hit: hit.distance) for page in pages)


def test_pages_of_identical_rows(empty, descriptors):
    empty.add([descriptors[0]] * 900, range(900))
    pages = [empty.search(descriptors[0], 25, offset=at) for at in range(0, 150, 25)]
    assert len({hit.id for page in pages for hit in page}) == 150


def test_a_row_that_has_gone_gives_way_to_the_next(empty, descriptors, monkeypatch):
    empty.add(descriptors[:20], range(20))
    order, shortlist = ids(empty.search(descriptors[0], 5)), empty.store.shortlist

    def overtaken(*arguments):
        found = shortlist(*arguments)
        empty.delete([order[0], order[3]])
        return found

    monkeypatch.setattr(empty.store, "shortlist", overtaken)
    assert ids(empty.search(descriptors[0], 3)) == [order[n] for n in (1, 2, 4)]


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (Stored(0), {"k": 0}, "k must be"),
        (Stored(0), {"k": 2.5}, "k must be"),
        (Stored(0), {"offset": -1}, "offset must be"),
        (Stored(0), {"k": 10**9}, "at most 10,000"),
        (Stored(0), {"max_distance": float("nan")}, "max_distance"),
        (Stored(0), {"box": (0, 0, 1, 1)}, "needs the picture itself"),
        (Stored("nobody"), {}, "no id 'nobody'"),
        ([], {}, "1 to 64 examples"),
        ([ColorQuery("red")], {}, "pass it as colors="),
        (ColorQuery("red"), {"weights": (1, 1, 1)}, "not by color"),
    ],
)
def test_bad_searches_are_refused(photos, query, options, message):
    with pytest.raises(UsageError, match=message):
        photos.search(query, **options)


def test_an_empty_collection_has_no_hits(empty):
    assert empty.search(photo(0)) == empty.search(ColorQuery("red"), exact=True) == []
    assert empty.palette() == empty.duplicates() == []


def test_an_extractor_without_capabilities(tmp_path):
    with Collection.open(tmp_path / "db", extractor="hsv-histogram") as plain:
        plain.add([photo(0), photo(1)], ["a", "b"])
        assert [(hit.id, hit.penalties) for hit in plain.search(photo(1), 1)] == [("b", None)]
        assert plain.explain(photo(1), "a").matches == ()
        for call in (
            plain.palette,
            plain.duplicates,
            lambda: plain.search(ColorQuery("red")),
            lambda: plain.search(photo(0), weights=(1, 1, 1)),
        ):
            with pytest.raises(CapabilityError):
                call()


@pytest.mark.parametrize(
    "query",
    [
        Stored(1),
        [Stored(1), Stored(2)],
        ColorQuery(["red:1", "#3050a0:3"], mode="consists"),
        ColorQuery(next_to=("green", "purple"), exclude="white"),
        ColorQuery(exclude="white"),
    ],
)
def test_an_explanation_adds_up(photos, query):
    hit = photos.search(query, 4)[-1]
    why = photos.explain(query, hit.id)
    assert (why.distance, why.penalties) == (hit.distance, hit.penalties)
    for side in ("query", "picture"):
        for n, swatch in enumerate(getattr(why, side)):
            matched = sum(match.weight for match in why.matches if getattr(match, side) == n)
            left = getattr(why, f"unmatched_{side}")[n]
            assert matched + left == pytest.approx(swatch.weight, abs=1e-4)


@pytest.mark.parametrize("by_color", [False, True])
def test_an_explanation_names_what_matched_and_what_did_not(by_color):
    red, blue, yellow = (flat(c, (32, 16)) for c in [(255, 0, 0), (0, 0, 255), (255, 255, 0)])
    query = ColorQuery(["#f00:3", "#00f:1"]) if by_color else np.hstack([red, red, red, blue])
    why = explain(query, np.hstack([red, yellow, yellow, yellow]))
    assert [swatch.hex for swatch in why.query] == ["#ff0000", "#0000ff"]
    assert [swatch.hex for swatch in why.picture] == ["#ffff00", "#ff0000"]
    (match,) = why.matches
    assert (match.query, match.picture) == (0, 1)
    assert (match.weight, match.similarity) == pytest.approx((0.25, 1), abs=1e-3)
    assert why.unmatched_query == pytest.approx((0.5, 0.25), abs=1e-3)
    assert why.unmatched_picture == pytest.approx((0.75, 0), abs=1e-3)
