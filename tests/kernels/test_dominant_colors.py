from itertools import combinations

import numpy as np
import pytest

from pictures import photo
from proxhist_plugin.color_spaces import luv
from proxhist_plugin.dominant_colors import (
    HIDDEN,
    _split,
    back_project,
    color_cells,
    dominant_colors,
    nearest,
)
from proxhist_plugin.loading import load

RED, BLUE, GREEN = (200, 0, 0, 255), (0, 0, 200, 255), (0, 200, 0, 255)


def strip(*runs):
    """One row of pixels, from pairs of a color and a length."""
    return np.array([[color for color, length in runs for _ in range(length)]], np.uint8)


def dominant(picture, n_max=6, t_s=15.0, t_a=0.02, epsilon_d=0.0):
    cells, rgb, counts = color_cells(picture)
    centers, weights, owner = dominant_colors(rgb, counts, n_max, t_s, t_a, epsilon_d)
    return centers.T, weights, back_project(cells, owner)


def slow_split(points, counts, n_max):
    classes = [np.flatnonzero(counts)]

    def offsets(members):
        return points[members] - np.average(points[members], axis=0, weights=counts[members])

    def scatter(members):
        return (offsets(members).T * counts[members]) @ offsets(members)

    while len(classes) < n_max:
        widest = np.argmax([np.trace(scatter(members)) for members in classes])
        members, matrix = classes[widest], scatter(classes[widest])
        axis = np.linalg.matrix_power(matrix, 6)[matrix.diagonal().argmax()]
        beyond = offsets(members) @ axis > 0
        classes[widest] = members[~beyond]
        classes.append(members[beyond])
    return [np.average(points[members], axis=0, weights=counts[members]) for members in classes]


def test_a_cell_stands_at_the_true_mean_of_its_visible_pixels():
    picture = load(photo(0), 32)
    picture[:5] = 0
    cells, rgb, counts = color_cells(picture)
    assert not cells[:5].any()
    assert counts.sum() == 27 * 32
    keys = picture[..., :3] // 8
    for cell in np.unique(cells[5:]):
        same = (keys == keys[cells == cell][0]).all(axis=2) & (picture[..., 3] > 0)
        assert (same == (cells == cell)).all()
        assert counts[cell] == same.sum()
        np.testing.assert_allclose(rgb[:, cell], picture[same][:, :3].mean(axis=0), rtol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_splitting_and_assigning_agree_with_their_slow_twins(seed):
    _, rgb, counts = color_cells(load(photo(seed), 64))
    centers = _split(rgb, counts, 8, 0.0)
    np.testing.assert_allclose(centers.T, slow_split(rgb.T.astype(float), counts, 8), atol=0.01)
    gaps = np.linalg.norm(rgb[:, :, None] - centers[:, None], axis=0)
    assert (nearest(rgb, centers, 8) == gaps.argmin(axis=1)).all()


def test_colors_come_heaviest_first_and_project_back():
    centers, weights, labels = dominant(strip((RED, 2), (BLUE, 5), ((0, 0, 0, 0), 1), (GREEN, 3)))
    assert centers.tolist() == [[0, 0, 200], [0, 200, 0], [200, 0, 0]]
    assert weights == pytest.approx([0.5, 0.3, 0.2])
    assert labels.tolist() == [[2, 2, 0, 0, 0, 0, 0, HIDDEN, 1, 1, 1]]


def test_colors_within_t_s_merge():
    picture = strip((RED, 3), ((212, 0, 0, 255), 1))
    assert dominant(picture, t_s=15.0)[0].tolist() == [[203, 0, 0]]
    assert len(dominant(picture, t_s=10.0)[0]) == 2


def test_a_color_under_t_a_is_given_up():
    picture = strip((RED, 99), (BLUE, 1))
    assert dominant(picture, t_a=0.02)[1].tolist() == [1]
    assert dominant(picture, t_a=0.005)[1] == pytest.approx([0.99, 0.01])


def test_splitting_stops_when_it_gains_less_than_epsilon_d():
    noise = load(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), 64)
    assert len(dominant(noise, n_max=16, epsilon_d=0.0)[1]) == 16
    assert len(dominant(noise, n_max=16, epsilon_d=0.3)[1]) == 2  # one cut gains a quarter


@pytest.mark.parametrize("seed", range(20))
def test_the_papers_thresholds_hold(seed):
    _, rgb, counts = color_cells(load(photo(seed), 64))
    centers, weights, _ = dominant_colors(luv(rgb), counts, 6, 30.0, 0.1, 0.0)
    assert len(weights) <= 6
    assert weights.min() > 0.1
    assert weights.sum() == pytest.approx(1)
    assert all(np.linalg.norm(a - b) > 30 for a, b in combinations(centers.T, 2))
