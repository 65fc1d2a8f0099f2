"""`proxhist-2009` against Figure 2, a loop-by-loop version of each equation, and hand work."""

import itertools
import math

import numpy as np
import pytest
from skimage.color import rgb2luv

from proxhist_plugin import get_extractor
from proxhist_plugin.proximity_histograms import band_sizes


def histograms(grid, colors):
    """Equation (1), as [i, j, k − 1]."""
    blocks = list(itertools.product(range(len(grid)), repeat=2))
    phi = np.zeros((colors, colors, len(grid) - 1))
    for source in blocks:
        apart = {b: max(abs(b[0] - source[0]), abs(b[1] - source[1])) for b in blocks}
        for k in range(1, len(grid)):
            ring = [block for block in blocks if apart[block] == k]
            for block in ring:
                phi[grid[source], grid[block], k - 1] += 1 / len(ring)
    return phi


def matches(colors_q, colors_i, t_c_min, t_c_max):
    """Lists of Q's colors and of I's colors that match, each list to be fused."""
    pairs = itertools.product(range(len(colors_q)), range(len(colors_i)))
    by_distance = sorted((math.dist(colors_q[q], colors_i[i]), q, i) for q, i in pairs)
    of_q, of_i = {}, {}
    for distance, q, i in by_distance:
        if distance <= t_c_min and q not in of_q and i not in of_i:
            of_q[q] = of_i[i] = ([q], [i])
    found, fused_q, fused_i = list(of_q.values()), set(), set()
    for distance, q, i in by_distance:
        if distance <= t_c_max and i in of_i and q not in of_q.keys() | fused_q:
            of_i[i][0].append(q)
            fused_q.add(q)
        if distance <= t_c_max and q in of_q and i not in of_i.keys() | fused_i:
            of_q[q][1].append(i)
            fused_i.add(i)
    return found


def fuse(picture, groups):
    colors, weights, phi = picture
    return (
        [np.average(colors[group], axis=0, weights=weights[group]) for group in groups],
        [weights[group].sum() for group in groups],
        [[phi[np.ix_(rows, columns)].sum(axis=(0, 1)) for columns in groups] for rows in groups],
    )


def delta(x, y):
    return 0 if x == y == 0 else abs(x - y) / (x + y)


def penalties(query, image, s):
    """The three terms of equation (2). A picture is its centroids, weights and Φ."""
    found = matches(query[0], image[0], s.t_c_min, s.t_c_max)
    if not found:
        return 1, 0, 0
    (c_q, w_q, phi_q), (c_i, w_i, phi_i) = map(fuse, (query, image), zip(*found, strict=True))
    n, ranges = len(found), query[2].shape[2]
    p_phi = (query[1].sum() - sum(w_q) + image[1].sum() - sum(w_i)) / 2
    weights = sum(abs(w_q[m] - w_i[m]) for m in range(n))
    centroids = math.sqrt(sum(math.dist(c_q[m], c_i[m]) ** 2 for m in range(n)))
    p_g = s.beta * weights + (1 - s.beta) * centroids / (s.t_d * n)
    p_scd = sum(
        delta(phi_q[i][j][k] / max(w_q[i], w_q[j]), phi_i[i][j][k] / max(w_i[i], w_i[j]))
        for i in range(n)
        for j in range(n)
        for k in range(ranges)
    ) / (n * n * ranges)
    return p_phi, s.alpha * p_g, (1 - s.alpha) * p_scd


# Colors that lie far apart in CIE-Luv.
PAINTS = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0)], np.uint8)
FIGURE_2 = {
    1: """3 5 5 5 5 5 5 3
          5 8 8 8 8 8 8 5
          5 8 8 8 8 8 8 5
          5 8 8 8 8 8 8 5
          5 8 8 8 8 8 8 5
          5 8 8 8 8 8 8 5
          5 8 8 8 8 8 8 5
          3 5 5 5 5 5 5 3""",
    2: """5  6  9  9  9  9  6 5
          6  7 11 11 11 11  7 6
          9 11 16 16 16 16 11 9
          9 11 16 16 16 16 11 9
          9 11 16 16 16 16 11 9
          9 11 16 16 16 16 11 9
          6  7 11 11 11 11  7 6
          5  6  9  9  9  9  6 5""",
    7: """15 8 8 8 8 8 8 15
           8 0 0 0 0 0 0  8
           8 0 0 0 0 0 0  8
           8 0 0 0 0 0 0  8
           8 0 0 0 0 0 0  8
           8 0 0 0 0 0 0  8
           8 0 0 0 0 0 0  8
          15 8 8 8 8 8 8 15""",
}


def describe(fex, colors, weights, phi):
    """The descriptor of given centroids, weights and histograms."""
    out, n = np.zeros(1, fex.layout), len(weights)
    out["palette"][0, :n], out["phi"][0, :n, :n] = np.column_stack([colors, weights]), phi
    return fex.pack(out)


def grays(fex, lightnesses, weights, grid):
    colors = [(lightness, 0, 0) for lightness in lightnesses]
    return describe(fex, colors, weights, histograms(np.array(grid), len(weights)))


@pytest.mark.parametrize("k", FIGURE_2)
def test_figure_2(k):
    template = band_sizes(np.zeros((8, 8), np.uint8), np.arange(8))[k - 1]
    assert template.ravel().tolist() == [int(number) for number in FIGURE_2[k].split()]


@pytest.mark.parametrize(("depth", "colors"), [(1, 2), (2, 3), (3, 2), (3, 5), (4, 4)])
def test_equation_1_on_random_grids(depth, colors):
    grid = np.random.default_rng(depth).permutation(4**depth).reshape(2**depth, -1) % colors
    fex = get_extractor("proxhist-2009", depth=depth)
    (measured,) = fex.unpack([fex.extract(PAINTS[grid])])
    order = [PAINTS.tolist().index(rgb) for rgb in measured["rgb"][:colors].tolist()]
    assert np.allclose(measured["palette"][:colors, :3], rgb2luv(PAINTS[order]), atol=0.05)
    assert np.allclose(
        measured["palette"][:colors, 3], np.bincount(grid.ravel())[order] / grid.size
    )
    expected = histograms(grid, colors)[np.ix_(order, order)]
    assert np.allclose(measured["phi"][:colors, :colors], expected, rtol=1e-5)


def test_equation_1_by_hand():
    """Every block has three neighbors. A red one sees two reds and the green, which sees reds."""
    fex = get_extractor("proxhist-2009", depth=1)
    (measured,) = fex.unpack([fex.extract(PAINTS[[[0, 0], [0, 1]]])])
    assert np.allclose(measured["phi"][:2, :2, 0], [[3 * 2 / 3, 3 * 1 / 3], [1, 0]])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"t_c_min": 15, "t_d": 45, "alpha": 0.3, "beta": 0.8},
        {"t_c_min": 15, "t_c_max": 45, "n_max": 16},
        {"t_c_max": 0},
    ],
)
def test_equations_2_to_4_on_random_grids(settings):
    fex, rng = get_extractor("proxhist-2009", depth=3, **settings), np.random.default_rng(0)
    pictures = []
    for n in rng.integers(1, fex.settings.n_max + 1, 12):
        grid = rng.permutation(64).reshape(8, 8) % n
        colors = rng.normal((50, 0, 0), rng.choice([8, 20]), (n, 3))
        pictures.append((colors, rng.dirichlet(np.ones(n)), histograms(grid, n)))
    for a, b in itertools.product(pictures, repeat=2):
        found = fex.penalties(describe(fex, *a), describe(fex, *b))
        assert list(found.values()) == pytest.approx(penalties(a, b, fex.settings), abs=1e-5)


def test_equation_4_at_the_deepest_grid():
    fex, rng = get_extractor("proxhist-2009", depth=7), np.random.default_rng(0)
    a, b = [(rng.normal(50, 5, (n, 3)), np.full(n, 1 / n), rng.random((n, n, 127))) for n in (2, 4)]
    found = fex.penalties(describe(fex, *a), describe(fex, *b))
    assert list(found.values()) == pytest.approx(penalties(a, b, fex.settings), abs=1e-5)


def test_one_match_and_one_mismatch_by_hand():
    """L = 10 matches L = 16, and white matches nothing. Φ / w is 2 / 0.75 against 4 / 1."""
    fex = get_extractor("proxhist-2009", depth=1)
    a, b = (
        grays(fex, [10, 100], [0.75, 0.25], [[0, 0], [0, 1]]),
        grays(fex, [16], [1], [[0, 0]] * 2),
    )
    p_g, p_scd = 0.5 * 0.25 + 0.5 * 6 / 15, (4 - 8 / 3) / (4 + 8 / 3)
    assert list(fex.penalties(a, b).values()) == pytest.approx([0.25 / 2, p_g / 2, p_scd / 2])


def test_fusion_by_hand():
    """L = 40 and L = 60 both match L = 48. Fused, they fill the picture with L = 45."""
    fex = get_extractor("proxhist-2009", depth=1)
    a, b = grays(fex, [40, 60], [0.75, 0.25], [[0, 0], [0, 1]]), grays(fex, [48], [1], [[0, 0]] * 2)
    assert list(fex.penalties(a, b).values()) == pytest.approx([0, 0.5 * 0.5 * 3 / 15, 0], abs=1e-7)
    assert fex.match_colors(a, b)[2].tolist() == [[1], [1]]


def test_no_colors_in_common_gives_exactly_1():
    fex, rng = get_extractor("proxhist-2009"), np.random.default_rng(0)
    for _ in range(10):
        a, b = PAINTS[rng.integers(0, 3, (8, 8))], PAINTS[rng.integers(3, 5, (8, 8))]
        assert fex.distance(fex.extract(a), fex.extract(b)) == 1


def test_the_printed_bound_of_1_does_not_hold():
    fex, grid = get_extractor("proxhist-2009", depth=1), [[0, 0], [0, 1]]
    a = describe(fex, [(50, 0, 0), (50, 150, 0)], [0.03, 0.97], histograms(1 - np.array(grid), 2))
    assert fex.distance(a, grays(fex, [90], [1], [[0, 0]] * 2)) > 1.8
