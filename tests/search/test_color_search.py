import numpy as np
import pytest
from scipy.optimize import linprog

from color_pictures import BLUE, GREEN, RED, SKIN, WHITE, YELLOW, on, stripes
from pictures import flat
from proxhist_index import ColorQuery, rerank
from proxhist_index.search.queries import scorer_for
from proxhist_plugin.color import oklab
from proxhist_plugin.color.records import areas, fields
from proxhist_plugin.color.transport import least_costs
from proxhist_plugin.color.vectors import color_vectors


@pytest.fixture
def distances(fex):
    def score(pictures, *colors, **options):
        scorer = scorer_for(fex, ColorQuery(*colors, **options))
        return scorer.distances(scorer.records([fex.extract(picture) for picture in pictures]))

    return score


def rising(values):
    return (np.diff(values) > 0.01).all()


def test_contains_one_color_is_the_share_of_the_others(distances):
    pictures = [stripes(*[RED] * n, *[BLUE] * (4 - n)) for n in (4, 3, 1, 0)]
    assert distances(pictures, RED) == pytest.approx([0, 0.25, 0.75, 1], abs=0.01)


def test_contains_prefers_a_little_of_each_to_a_lot_of_one(distances):
    pictures = [stripes(RED, WHITE), stripes(RED, WHITE, BLUE, BLUE), flat(RED), flat(BLUE)]
    assert rising(distances(pictures, ["red", "white"]))


@pytest.mark.parametrize("mode", ["contains", "consists"])
def test_shares_count(distances, mode):
    pictures = [stripes(*[RED] * n, *[BLUE] * (4 - n)) for n in (3, 2, 1)]
    found = distances(pictures, {RED: 75, BLUE: 25}, mode=mode)
    assert rising(found)
    assert found[0] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("blue", ["#0000ff", "#87ceeb", "#4169e1"], ["#800080", "#008080", "#808080"]),
        ("green", ["#00ff00", "#228b22", "#98fb98"], ["#ffff00", "#00ffff"]),
        ("red", ["#ff0000", "#dc143c", "#b22222"], ["#ff8c00", "#ffc0cb"]),
        ("navy", ["#000080", "#252c48"], ["#181818", "#4169e1"]),
        ("white", ["#ffffff", "#f2f2f2"], ["#a0a0a0", "#ffff00"]),
    ],
)
def test_an_everyday_name_is_a_region(distances, name, inside, outside):
    found = distances([flat(tuple(bytes.fromhex(c[1:]))) for c in inside + outside], name)
    assert found[: len(inside)].max() < 0.5
    assert found[len(inside) :].min() > 0.85


def test_a_little_of_each_wins_whatever_the_shares(distances):
    both = on(GREEN, (BLUE, 8, 44), (YELLOW, 70, 44))
    mostly_one, a_shade_off = on(BLUE, (YELLOW, 50, 14)), on(BLUE, (SKIN, 30, 64))
    query = {BLUE: 70, YELLOW: 30}
    found = distances([both, mostly_one, a_shade_off, flat(GREEN)], query)
    assert (np.diff(found) > 0).all()
    assert (found <= ColorQuery(query).match_limit).tolist() == [True, True, False, False]


@pytest.mark.parametrize("white", ["white", WHITE])
def test_a_picture_that_shows_an_excluded_color_is_no_hit(distances, white):
    pictures = [stripes(RED, BLUE, BLUE, BLUE), on(RED, (WHITE, 50, 12)), flat(WHITE)]
    assert np.isinf(distances(pictures, "red", exclude=[white])).tolist() == [False, True, True]
    assert np.isinf(distances(pictures, exclude=[white])).tolist() == [False, True, True]


def test_an_excluded_backdrop_may_be_ignored(distances):
    pictures = [on(WHITE, (RED, 33, 61)), on(WHITE, (RED, 33, 61), (WHITE, 54, 20))]
    found = distances(pictures, "red", exclude="white", ignore_background=True)
    assert found.tolist() == [pytest.approx(0, abs=0.1), np.inf]


def test_a_blurred_edge_is_no_color(distances):
    picture = stripes(*[RED, WHITE] * 3, width=21)
    assert distances([picture], "red", exclude="pink") < 0.6
    assert distances([picture], "pink") > 0.99
    assert distances([picture], [RED, WHITE], mode="within") < 0.01


def test_a_shade_goes_before_the_name_that_spans_it(distances):
    sky, royal = flat((135, 206, 235)), flat(BLUE)
    assert np.isinf(distances([sky, royal], "blue", exclude="#87ceeb")).tolist() == [True, False]
    assert np.isinf(distances([sky, royal], "#87ceeb", exclude="blue")).tolist() == [False, True]


@pytest.mark.parametrize("brand", [[RED, BLUE], ["red", "blue"]])
def test_within_is_the_share_outside_the_palette(distances, brand):
    pictures = [flat(RED), stripes(RED, BLUE, BLUE, BLUE), stripes(RED, BLUE, BLUE, GREEN)]
    found = distances([*pictures, flat(YELLOW)], brand, mode="within")
    assert found == pytest.approx([0, 0, 0.25, 1], abs=0.01)


@pytest.mark.parametrize("ignore_background", [False, True])
def test_apart_from_holds_against_a_backdrop(distances, ignore_background):
    spot = (WHITE, 84, 14)
    on_the_backdrop = on(WHITE, (BLUE, 46, 70), (RED, 10, 36), spot)
    enclosed = on(WHITE, (BLUE, 14, 100), (RED, 34, 30), spot)
    query = {"apart_from": ("red", "white"), "ignore_background": ignore_background}
    found = distances([enclosed, flat(GREEN), on_the_backdrop], **query)
    assert found[0] < ColorQuery(**query).match_limit < found[1] <= found[2]


def test_a_subject_is_in_a_color_if_a_good_part_of_it_is(fex):
    trimmed = on(WHITE, (BLUE, 24, 80), (RED, 56, 16))
    pictures = [on(WHITE, (RED, 48, 32)), trimmed, on(RED, (BLUE, 24, 80))]
    scorer = scorer_for(fex, ColorQuery(RED))
    found = scorer.subject_distances(scorer.records([fex.extract(p) for p in pictures]))
    assert found.tolist() == [pytest.approx(0, abs=0.01), np.inf, np.inf]


@pytest.mark.parametrize("pair", [("red", "white"), (WHITE, RED)])
@pytest.mark.parametrize(
    ("touching", "distant"),
    [
        (stripes(RED, WHITE, BLUE), stripes(RED, BLUE, WHITE)),
        (stripes(RED, WHITE, BLUE, GREEN, width=25), stripes(RED, BLUE, GREEN, WHITE, width=25)),
        (on(BLUE, (RED, 33, 30), (WHITE, 63, 30)), on(BLUE, (RED, 20, 30), (WHITE, 70, 30))),
    ],
)
def test_next_to_and_apart_from(distances, pair, touching, distant):
    near = 1 - distances([touching, distant, flat(RED)], next_to=[pair])
    far = 1 - distances([distant, touching, flat(RED)], apart_from=[pair])
    assert near[0] > 4 * near[1] and near[0] > near[2]
    assert far[0] > 4 * far[1] and far[0] > far[2]


def test_the_backdrop_is_left_out_on_request(distances):
    small, mixed = on(WHITE, (RED, 48, 32)), on(WHITE, (RED, 16, 48), (BLUE, 64, 48))
    assert rising(distances([mixed, small], RED))
    assert distances([small, mixed], RED, ignore_background=True) == pytest.approx(
        [0, 0.5], abs=0.02
    )
    assert distances([small], "white", ignore_background=True) > 0.95
    assert distances([flat(WHITE)], WHITE, ignore_background=True) == 0


def test_likeness_agrees_with_its_formula(fex, descriptors):
    scorer = scorer_for(fex, ColorQuery(RED))
    records = scorer.records(descriptors[:50])
    rows = fields(records)
    like = oklab.likeness(np.linalg.norm(oklab.points(rows["rgb"]) - oklab.points(RED), axis=2))
    expected = (like * areas(rows, False)).sum(axis=1)
    assert scorer.parts(records)[0].amount == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("sinks", [1, 2, 3, 8])
def test_the_earth_movers_distance_agrees_with_a_linear_program(sinks):
    rng = np.random.default_rng(sinks)
    demands, supplies = rng.dirichlet(np.ones(sinks)), rng.dirichlet(np.full(16, 0.3), 300)
    supplies, costs = np.float32(supplies), np.float32(rng.integers(0, 20, (sinks, 300, 16)) / 20)
    found = least_costs(demands, supplies, costs)
    sums = np.vstack([np.kron(np.eye(sinks), np.ones(16)), np.tile(np.eye(16), sinks)])[:-1]
    for row in range(12):
        totals = np.r_[demands, supplies[row]][:-1]
        best = linprog(costs[:, row].ravel(), A_eq=sums, b_eq=totals).fun
        assert found[row] == pytest.approx(best, abs=1e-4)
    pruned = least_costs(demands, supplies, costs, 5)
    assert np.sort(pruned)[:5].tolist() == np.sort(found)[:5].tolist()
    assert (pruned == 1).any()


@pytest.mark.parametrize(
    "options",
    [
        {"colors": "orange"},
        {"colors": "#3070b0", "ignore_background": True},
        {"colors": ["green:70", "pink:30"]},
        {"colors": ["blue", "#e0d040"], "mode": "consists"},
        {"colors": "purple", "exclude": "blue"},
        {"exclude": "green"},
        {"colors": ["blue", "green", "purple"], "mode": "within"},
        {"next_to": ("red", "blue")},
        {"apart_from": ("green", "pink")},
    ],
)
def test_a_fifth_of_the_rows_by_vector_holds_the_best(fex, descriptors, options):
    scorer = scorer_for(fex, ColorQuery(**options))
    records = scorer.records(descriptors)
    vectors = color_vectors(records)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    shortlist = np.argsort(-vectors @ scorer.vector())[:120]
    assert np.isin(np.argsort(scorer.distances(records))[:10], shortlist).sum() >= 9


def test_a_record_does_not_depend_on_its_batch(fex, descriptors):
    scorer = scorer_for(fex, ColorQuery("red"))
    together = scorer.records(descriptors[:40])
    assert (together == np.vstack([scorer.records([d]) for d in descriptors[:40]])).all()


def test_search_rerank_and_explain_agree_on_what_is_excluded(empty, fex):
    pictures = [on(RED, (WHITE, 50, 12)), stripes(RED, BLUE), flat(GREEN)]
    empty.add(pictures, ["spotted", "half", "green"])
    query = ColorQuery("red", exclude="white")
    hits = empty.search(query)
    assert [(hit.id, hit.distance <= query.match_limit) for hit in hits] == [
        ("half", True),
        ("green", False),
    ]
    assert empty.explain(query, "spotted").distance == np.inf
    ranked = rerank(query, map(fex.extract, pictures), similarities=[0.9, 0.5, 0.5])
    assert ([each.index for each in ranked], ranked[-1].distance) == ([1, 2, 0], np.inf)
