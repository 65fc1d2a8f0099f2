from itertools import pairwise

import numpy as np
import pytest

from proxhist_plugin.dominant_colors import HIDDEN
from proxhist_plugin.proximity_histograms import proximity_histograms


def slow_histograms(grid, edges):
    phi, blocks = np.zeros((len(edges) - 1, 16, 16)), np.argwhere(grid != HIDDEN)
    for block in blocks:
        distances = abs(blocks - block).max(axis=1)
        for band, (inner, outer) in enumerate(pairwise(edges)):
            around = blocks[(distances > inner) & (distances <= outer)]
            for other in around:
                phi[band, grid[*block], grid[*other]] += 1 / len(around)
    return phi


def test_each_block_of_a_small_grid_shares_out_its_three_neighbors():
    phi = proximity_histograms(np.array([[0, 0], [0, 1]], np.uint8), np.array([0, 1]))
    np.testing.assert_allclose(phi[0, :2, :2], [[2, 1], [1, 0]], rtol=1e-6)


@pytest.mark.parametrize("edges", [range(12), (0, 1, 2, 4, 8, 11), (0, 3, 40)])
@pytest.mark.parametrize("hidden", [0, 0.4])
def test_agrees_with_counting_block_by_block(edges, hidden):
    rng = np.random.default_rng(0)
    grid = rng.integers(0, 16, (12, 12), np.uint8)
    grid[rng.random(grid.shape) < hidden] = HIDDEN
    ours = proximity_histograms(grid, np.array(edges))
    np.testing.assert_allclose(ours, slow_histograms(grid, edges), atol=1e-4)
