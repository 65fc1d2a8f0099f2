import numpy as np
import pytest

from proxhist_plugin.dominant_colors import HIDDEN
from proxhist_plugin.quad_tree import quad_tree


def slow_quad_tree(block, depth, t_w):
    """The paper's recursion."""
    visible, side = block[block != HIDDEN], 2**depth
    if not len(visible):
        return np.full((side, side), HIDDEN)
    counts = np.bincount(visible)
    if depth == 0 or counts.max() > t_w * len(visible):
        leaves = block.reshape(side, len(block) // side, side, -1)
        return np.where((leaves != HIDDEN).any(axis=(1, 3)), counts.argmax(), HIDDEN)
    quadrants = [np.hsplit(half, 2) for half in np.vsplit(block, 2)]
    return np.block([[slow_quad_tree(q, depth - 1, t_w) for q in half] for half in quadrants])


def test_an_outlier_goes_only_where_one_color_passes_t_w():
    labels = np.zeros((16, 16), np.uint8)
    labels[:, 8:] = 1
    clean = labels.copy()
    labels[1, 1] = labels[2, 5] = 2  # 62 of 64 pass 96%
    labels[9, 9] = labels[10, 13] = labels[14, 10] = 2  # 61 of 64 do not
    clean[8:] = labels[8:]
    assert (quad_tree(labels, 4, 0.96) == clean).all()


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_the_recursion(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 0, 0, 1, 15, HIDDEN], (4, 4)).repeat(8, 0).repeat(8, 1)
    specks = rng.random(labels.shape) < rng.uniform(0, 0.15)
    labels = np.where(specks, rng.choice([2, 3, HIDDEN], labels.shape), labels).astype(np.uint8)
    depth, t_w = int(rng.integers(0, 6)), rng.choice([0.6, 0.9, 0.96, 1.0])
    assert (quad_tree(labels, depth, t_w) == slow_quad_tree(labels, depth, t_w)).all()
