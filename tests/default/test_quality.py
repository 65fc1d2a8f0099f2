"""A floor on ranking and a ceiling on off-color hits, on parts of scikit-image's photos."""

import numpy as np
import pytest
from PIL import Image
from skimage import data
from skimage.color import rgb2lab

from pictures import flat
from proxhist_index.evaluation.metrics import score_matrix
from proxhist_plugin import get_extractor

STORED = (data.astronaut, data.coffee, data.hubble_deep_field, data.immunohistochemistry)
ASKED = (data.chelsea, data.rocket, data.retina, lambda: data.stereo_motorcycle()[0])


def part(image, left, top, side):
    """All three are shares of the image's width and height."""
    box = np.array([left, top, left + side, top + side]) * (image.size * 2)
    return np.asarray(image.resize((128, 128), box=tuple(box)))


def distances(fex, queries, pictures):
    records = fex.records(list(fex.extract_many(pictures)))
    return np.array([fex.score(q, records) for q in fex.records(list(fex.extract_many(queries)))])


def test_other_views_of_a_scene_rank_first(fex):
    """A scene is a ninth of a photo. A view is a shifted part of it, under other light."""
    rng, views = np.random.default_rng(0), []
    for image in (Image.fromarray(sample()) for sample in (*STORED, *ASKED)):
        for corner in np.ndindex(3, 3):
            for side in rng.uniform(0.22, 0.3, 4):
                view = part(image, *(np.divide(corner, 3) + rng.uniform(0, 0.33 - side, 2)), side)
                views.append(np.clip(view * rng.uniform(0.8, 1.2), 0, 255).astype(np.uint8))
    scenes = np.arange(len(views)) // 4
    ours, histogram = (
        score_matrix(distances(each, views, views), scenes).anmrr
        for each in (fex, get_extractor("hsv-histogram"))
    )
    assert ours <= 0.095
    assert ours <= 0.5 * histogram


def sorted_axes(picture):
    """The mean difference of two of these is an earth mover's distance along L*, a* and b*."""
    return np.sort((rgb2lab(picture[::6, ::6]) * (0.5, 1, 1)).reshape(-1, 3), axis=0)


def test_hits_have_the_colors_of_a_query_that_nothing_fits_well(fex):
    """A hit is off-color if over a quarter of the collection is nearer to the query in color."""
    rng = np.random.default_rng(0)

    def parts(samples, each):
        images = [Image.fromarray(sample()) for sample in samples]
        return [part(i, *rng.uniform(0, 0.7, 2), 0.3) for i in images for _ in range(each)]

    queries, pictures = parts(ASKED, 25), parts(STORED, 80)
    for thing in pictures[::4]:  # as in a shop
        pictures.append(flat((255, 255, 255), (128, 128)))
        pictures[-1][32:96, 32:96] = thing[::2, ::2]
    stored = np.array([sorted_axes(picture) for picture in pictures])
    gaps = np.array([np.abs(stored - sorted_axes(query)).mean(axis=(1, 2)) for query in queries])
    off_color = gaps > np.quantile(gaps, 0.25, axis=1, keepdims=True)
    hits = distances(fex, queries, pictures).argsort(axis=1)[:, :5]
    assert np.take_along_axis(off_color, hits, axis=1).mean() <= 0.14  # twice that without area


def halves(left, right, share):
    picture = flat(right, (100, 100))
    picture[:, : round(100 * share)] = left
    return picture


@pytest.mark.parametrize("other", [(30, 60, 200), (250, 250, 250), (240, 140, 20), (90, 20, 20)])
@pytest.mark.parametrize("shared", [0.07, 0.25, 0.4])
def test_mismatch_is_the_largest_penalty_when_most_colors_find_no_match(fex, other, shared):
    red = (220, 30, 40)
    picture = fex.extract(halves(red, other, shared))
    for query in (flat(red), halves(red, other, 0.99), halves(red, (20, 160, 60), shared)):
        penalties = fex.penalties(fex.extract(query), picture)
        assert penalties.mismatch > max(penalties.global_, penalties.spatial)


def test_a_penalty_without_weight_is_zero(fex):
    a, b = fex.extract(data.astronaut()), fex.extract(data.rocket())
    for weights in np.eye(3):
        assert np.array_equal(np.sign([*fex.penalties(a, b, weights).values()]), weights)
