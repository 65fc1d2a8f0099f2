"""The competitors, against literal versions and cases worked by hand."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from skimage.color import rgb2luv

from pictures import flat, photo
from proxhist_plugin import UsageError, get_extractor
from proxhist_plugin.classic.correlogram import correlogram
from proxhist_plugin.classic.hsv_histogram import count_bins

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)


def halves(left, right):
    return np.hstack([flat(left, (256, 128)), flat(right, (256, 128))])


def hsv_bin(r, g, b):
    top, chroma = max(r, g, b), max(r, g, b) - min(r, g, b)
    sextant, rise = (0, g - b) if top == r else (2, b - r) if top == g else (4, r - g)
    hue = (sextant + Fraction(rise, chroma)) / 6 % 1 if chroma else 0
    saturation = Fraction(chroma, top) if top else 0
    return int(hue * 16) * 16 + min(int(saturation * 4), 3) * 4 + top // 64


def test_hsv_bins_agree_with_exact_arithmetic():
    edges = list(itertools.product((0, 1, 24, 63, 64, 128, 192, 255), repeat=3))
    colors = np.vstack([edges, np.random.default_rng(0).integers(0, 256, (5000, 3))])
    pixels = np.column_stack([colors, np.full(len(colors), 255)]).astype(np.uint8)
    expected = np.bincount([hsv_bin(*color) for color in colors.tolist()], minlength=256)
    assert count_bins(pixels).tolist() == expected.tolist()


def test_hellinger_distance_by_hand():
    fex = get_extractor("hsv-histogram")
    red, blue, both = map(fex.extract, (flat(RED), flat(BLUE), halves(RED, BLUE)))
    assert fex.distance(red, blue) == 1
    assert fex.distance(red, both) == pytest.approx((1 - 0.5**0.5) ** 0.5)


@pytest.mark.parametrize(("levels", "reach"), [(3, 10), (4, 7)])
def test_correlogram_agrees_with_a_count_of_all_pairs(levels, reach):
    rng = np.random.default_rng(levels)
    picture = rng.integers(0, 256, (14, 14, 4), np.uint8)
    picture[..., 3] = 255 * (rng.random((14, 14)) < 0.8)
    colors = (picture[..., :3].astype(int) * levels // 256) @ (levels**2, levels, 1)
    counts = np.zeros((reach, levels**3, levels**3))
    for (y, x), (v, u) in itertools.permutations(np.argwhere(picture[..., 3]).tolist(), 2):
        if (k := max(abs(y - v), abs(x - u))) <= reach:
            counts[k - 1, colors[y, x], colors[v, u]] += 1
    expected = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
    assert np.array_equal(correlogram(picture, levels, reach), expected)


@pytest.mark.parametrize("name", ["correlogram", "auto-correlogram"])
def test_correlograms_use_huangs_distance(name):
    fex = get_extractor(name)
    a, b = fex.extract(photo(0)), fex.extract(photo(1))
    p, q = (fex.unpack([a, b])["roots"] / 255) ** 2
    assert fex.distance(a, b) == pytest.approx((abs(p - q) / (1 + p + q)).mean() * 2, rel=1e-5)


@pytest.mark.parametrize("name", ["correlogram", "auto-correlogram"])
def test_correlograms_tell_stripes_from_halves(name):
    fex, whole = get_extractor(name), halves(RED, BLUE)
    stripes = np.array([RED, BLUE], np.uint8)[np.indices((256, 256))[1] // 4 % 2]
    assert fex.distance(fex.extract(whole), fex.extract(whole.transpose(1, 0, 2))) == 0
    assert fex.distance(fex.extract(whole), fex.extract(stripes)) > 0


def test_quadratic_distance_by_hand():
    fex, darker = get_extractor("mpeg7-dcd", t_d=20, alpha=1.5), (245, 0, 0)
    red, near, blue, both = map(
        fex.extract, (flat(RED), flat(darker), flat(BLUE), halves(RED, GREEN))
    )
    gap = np.linalg.norm(np.subtract(*rgb2luv(np.array([RED, darker]) / 255)))
    assert fex.distance(red, blue) == 1
    assert fex.distance(red, both) == pytest.approx(((1 + 0.5 - 2 * 0.5) / 2) ** 0.5)
    assert fex.distance(red, near) == pytest.approx((gap / 30) ** 0.5, rel=1e-3)


def test_dcd_settings_are_checked():
    with pytest.raises(UsageError, match="t_d must lie"):
        get_extractor("mpeg7-dcd", t_d=0)
