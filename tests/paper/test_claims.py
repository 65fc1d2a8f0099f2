"""What the paper claims of its method, and how its parameters reach users."""

import itertools
import math

import numpy as np
import pytest

from pictures import flat, photo
from proxhist_index import Collection
from proxhist_plugin import DescriptorError, UsageError, get_extractor

PAINTS = np.array([(200, 30, 30), (30, 160, 60), (30, 40, 200), (250, 250, 250)], np.uint8)


@pytest.fixture(scope="module")
def paper():
    return get_extractor("proxhist-2009")


def drawing(height, width):
    """A cross and a square on white, drawn on a grid of sixteenths."""
    y, x = np.indices((height, width)) * 16 // np.array([height, width])[:, None, None]
    return PAINTS[np.select([(x // 2 == 2), (y // 3 == 2), (x > 10) & (y > 11)], [0, 1, 2], 3)]


def measured(fex, picture):
    return fex.unpack([fex.extract(picture)])[0]


@pytest.mark.parametrize("size", [(48, 80), (256, 384), (1200, 1600)])
def test_a_drawing_has_the_same_histograms_at_any_resolution(paper, size):
    small, large = measured(paper, drawing(128, 128)), measured(paper, drawing(*size))
    assert np.count_nonzero(small["palette"][:, 3]) == 4
    assert np.array_equal(small["phi"], large["phi"])


@pytest.mark.parametrize("side", [128, 512])
def test_isolated_pixels_change_no_histogram(paper, side):
    clean = drawing(side, side)
    speckled = clean.copy()
    speckled[3::13, 5::11] = PAINTS[2]
    assert np.array_equal(measured(paper, clean)["phi"], measured(paper, speckled)["phi"])
    penalties = paper.penalties(paper.extract(clean), paper.extract(speckled))
    assert penalties.mismatch == 0 and sum(penalties.values()) < 0.02


def test_the_quad_tree_removes_a_speck_that_fills_whole_blocks(paper):
    clean = drawing(128, 128)
    speckled = clean.copy()
    speckled[8:12, 104:108] = PAINTS[0]
    assert np.array_equal(measured(paper, clean)["phi"], measured(paper, speckled)["phi"])
    strict = get_extractor("proxhist-2009", t_w=1)
    assert not np.array_equal(measured(strict, clean)["phi"], measured(strict, speckled)["phi"])


def test_the_same_shares_in_another_arrangement_differ_in_p_scd_alone(paper):
    y, x = np.indices((128, 128))
    patterns = [x // 64, x // 16 % 2, (x // 8 + y // 8) % 2]
    for a, b in itertools.combinations([paper.extract(PAINTS[p]) for p in patterns], 2):
        penalties = paper.penalties(a, b)
        assert (penalties.mismatch, penalties.global_) == (0, 0)
        assert penalties.spatial == paper.distance(a, b) > 0.01


@pytest.mark.parametrize("settings", [{}, {"n_max": 16, "t_a": 0.05, "t_s": 25, "epsilon_d": 0}])
def test_dominant_colors_keep_their_thresholds(settings):
    fex = get_extractor("proxhist-2009", **settings)
    for seed in range(10):
        palette = measured(fex, photo(seed))["palette"]
        palette = palette[palette[:, 3] > 0]
        assert palette[:, 3].min() > fex.settings.t_a
        for a, b in itertools.combinations(palette[:, :3], 2):
            assert math.dist(a, b) > fex.settings.t_s


def test_weights_at_query_time_are_the_papers_alpha(paper):
    a, b = paper.extract(photo(1)), paper.extract(photo(1)[20:, 30:])
    tilted = get_extractor("proxhist-2009", alpha=0.8)
    assert paper.distance(a, b, (1, 0.8, 0.2)) == pytest.approx(tilted.distance(a, b))
    assert tilted.distance(a, b) != pytest.approx(paper.distance(a, b))


def test_matches_show_each_pictures_colors(paper):
    a, b = paper.extract(drawing(128, 128)), paper.extract(flat((205, 30, 30)))
    colors_a, colors_b, matched = paper.match_colors(a, b)
    assert colors_b.tolist() == [[205, 30, 30, 1]]
    assert colors_a[matched[:, 0] == 1].tolist() == [[200, 30, 30, 1 / 8]]


@pytest.mark.parametrize(
    "setting", ["n_max=17", "n_max=0", "depth=8", "t_a=2", "t_d=0", "alpha=-1"]
)
def test_a_setting_out_of_range_is_named(setting):
    key, value = setting.split("=")
    with pytest.raises(UsageError, match=f"{key} must lie"):
        get_extractor("proxhist-2009", **{key: value})


def test_descriptors_of_other_settings_are_refused(paper):
    with pytest.raises(DescriptorError, match="settings"):
        paper.summary(get_extractor("proxhist-2009", t_s=10).extract(photo(0)))


def test_a_collection_remembers_the_settings(tmp_path):
    settings = {"n_max": 9, "depth": 4, "alpha": 0.8}
    fex, pictures = get_extractor("proxhist-2009", **settings), [photo(seed) for seed in range(6)]
    with Collection.open(tmp_path / "db", extractor=fex.name, settings=settings) as photos:
        photos.add(pictures, ids=list("abcdef"))
    with Collection.open(tmp_path / "db") as photos:
        assert photos.extractor.settings == fex.settings
        found = {hit.id: hit.distance for hit in photos.search(pictures[0])}
    a = fex.extract(pictures[0])
    assert [found[id_] for id_ in "abcdef"] == [
        fex.distance(a, b) for b in map(fex.extract, pictures)
    ]
