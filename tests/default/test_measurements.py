"""The measuring kernels beside slow, literal twins."""

import numpy as np
import pytest

from pictures import flat, photo
from proxhist_plugin.color_spaces import damped_lab
from proxhist_plugin.composition import BAND_EDGES
from proxhist_plugin.default import layout
from proxhist_plugin.default.orientation import least_orientation, walk
from proxhist_plugin.dominant_colors import HIDDEN, back_project, color_cells, dominant_colors
from proxhist_plugin.loading import load
from proxhist_plugin.proximity_histograms import proximity_histograms
from proxhist_plugin.quad_tree import quad_tree

LUMA = (0.299, 0.587, 0.114)


def oriented(picture):
    words, side = picture.reshape(-1).view(np.uint32), len(picture)
    start, down, across = walk(least_orientation(words, side), side)
    y, x = np.indices((side, side))
    return picture.reshape(-1, 4)[start + y * down + x * across]


def slow_stencil(plane, step):
    """The seven values and the blurred plane. NaN marks a hidden pixel."""
    padded, side = np.pad(plane, step, constant_values=np.nan), len(plane)
    offsets = ((step, 0), (step, 2 * step), (0, step), (2 * step, step))
    shifted = [padded[y : y + side, x : x + side] for y, x in offsets]
    left, right, up, down = (np.where(np.isnan(n + plane), plane, n) for n in shifted)
    dx, dy, laplacian = right - left, down - up, 4 * plane - left - right - up - down
    power, bend = dx**2 + dy**2, np.sqrt(abs(laplacian) + 3)
    cos2, sin2 = (dx**2 - dy**2) / (power + 64), 2 * dx * dy / (power + 64)
    edge = np.sqrt(power + 9)
    values = [np.sqrt(edge), bend, laplacian / bend, edge, cos2, sin2, cos2**2 - sin2**2]
    return values, plane - laplacian / 6


def slow_planes(pixels, blocks):
    """Grain and place, one plane for each property."""
    planes = [v.reshape(64, 2, 64, 2).mean((1, 3)) for v in slow_stencil(pixels @ LUMA, 1)[0]]
    for axis, scales, count in ((LUMA, 3, 7), ((1, -1, 0), 2, 2), ((-0.5, -0.5, 1), 2, 2)):
        plane = blocks @ axis
        for scale in range(scales):
            values, plane = slow_stencil(plane, 2**scale)
            planes += values[:count]
    y, x = (np.indices((64, 64)) + 0.5) / 64 - 0.5
    return np.nan_to_num([*planes, np.hypot(x, y), x, y, x * x, y * y, x * y])


@pytest.fixture(params=[(0, False), (1, False), (2, True)])
def picture(request):
    seed, holes = request.param
    picture = load(photo(seed, (128, 128)), 128)
    if holes:
        picture[:20] = picture[60:70, 30:90] = 0
    return picture


def test_all_eight_orientations_start_from_one(picture):
    turns = [np.rot90(p, n).copy() for p in (picture, picture[::-1]) for n in range(4)]
    assert len({turn.tobytes() for turn in turns}) == 8
    assert {oriented(turn).tobytes() for turn in turns} == {oriented(picture).tobytes()}
    assert oriented(picture).tobytes() in {turn.tobytes() for turn in turns}


def test_measurements_agree_with_their_slow_twin(fex, picture):
    (ours,), turned = fex.measure(picture), oriented(picture)
    means = np.floor(turned.reshape(64, 2, 64, 2, 4).mean((1, 3)) + 0.5).astype(np.uint8)
    pixels, blocks = (np.where(p[..., 3:] > 0, p[..., :3], np.nan) for p in (turned, means))
    cells, rgb, counts = color_cells(means)
    centers, weights, owner = dominant_colors(damped_lab(rgb), counts, 16, 4.0, 0.002, 0.0)
    labels, n = back_project(cells, owner), len(weights)

    shares = np.bincount(labels[labels != HIDDEN]) / np.count_nonzero(labels != HIDDEN)
    np.testing.assert_allclose(ours["weight"][:n] / 65535, shares, atol=1e-5)
    colors = [blocks[labels == c].mean(axis=0) for c in range(n)]
    np.testing.assert_allclose(ours["rgb"].T[:n] / 257, colors, atol=0.01)

    squares = (damped_lab(rgb).T[cells][..., None] - centers).astype(float) ** 2
    member = (squares.sum(axis=2) + 8) ** -3
    member *= (cells > 0)[..., None] / member.sum(axis=2, keepdims=True)
    member /= member.sum(axis=(0, 1))
    light, a, b = np.einsum("yxac,yxc->ac", squares, member)
    values = [
        *np.einsum("pyx,yxc->pc", slow_planes(pixels, blocks), member),
        light**0.5,
        (a + b) ** 0.5,
    ]
    steps = np.clip((values - layout.LOWEST[:, None]) / layout.STEP[:, None], 0, 255)
    np.testing.assert_allclose(ours["properties"][:, :n], steps, atol=0.51)

    phi = proximity_histograms(quad_tree(labels, 6, 0.96), np.array(BAND_EDGES))[:, :n, :n]
    around = phi.sum(axis=2, keepdims=True)
    rows = np.where(around > 0, phi / np.maximum(around, 1e-9), shares)
    np.testing.assert_allclose(ours["proximity"][:, :n, :n].mT, 255 * rows**0.5, atol=0.51)


def test_a_drawing_reads_back_as_it_was_drawn(fex):
    drawing = flat((255, 255, 255), (128, 128))
    drawing[:32, :64] = (200, 0, 0)
    seen = fex.compositions(fex.unpack([fex.extract(drawing)]))
    assert seen.rgb[0, :2].tolist() == [[255, 255, 255], [200, 0, 0]]
    assert seen.weight[0, :3] == pytest.approx([7 / 8, 1 / 8, 0], abs=1e-4)
    assert seen.proximity[0, 0, 1, 1] > 0.9 > 0.1 > seen.proximity[0, 0, 1, 0] > 0
    assert seen.proximity[0, -1, 1, 0] == 1  # half a picture away from red, all is white
    thumbnail = np.full((16, 16), 255)
    thumbnail[:4, :8] = 60
    assert (seen.thumbnail[0] == thumbnail).all()


def test_grids_agree_with_their_slow_twin(fex, picture):
    def means(plane, side):
        return plane.reshape(side, 128 // side, side, 128 // side, -1).mean((1, 3)).squeeze()

    grids, visible = fex.compositions(fex.measure(picture)).grids, picture[..., 3] > 0
    luma = np.where(visible, picture[..., :3] @ LUMA, 128)
    rgb = means(picture[..., :3], 8) / np.maximum(means(visible, 8), 1e-9)[..., None]
    np.testing.assert_allclose(grids.brightness[0], means(luma, 32), atol=0.501)
    np.testing.assert_allclose(grids.rgb[0], rgb, atol=0.501)
    np.testing.assert_allclose(grids.alpha()[0], means(visible, 16), atol=0.501 / 15)
    np.testing.assert_allclose(grids.alpha(8)[0], means(visible, 8), atol=0.501 / 15)


def test_a_descriptor_knows_which_way_is_up(fex):
    drawing = flat((230, 200, 140, 255), (64, 96))
    drawing[:16], drawing[:, 72:] = (20, 90, 220, 255), 0
    descriptor = fex.extract(drawing)
    grids = fex.compositions(fex.unpack([descriptor])).grids
    assert (grids.present.tolist(), grids.aspect.tolist()) == ([True], [1.5])
    assert grids.rgb[0, :, 0].tolist() == [[20, 90, 220]] * 2 + [[230, 200, 140]] * 6
    assert grids.alpha(8)[0, 0].tolist() == [1, 1, 1, 1, 1, 1, 0, 0]
    assert len(descriptor.to_bytes()) <= 4096


def test_the_stored_orientation_is_the_one_that_was_measured(fex, picture):
    turns = [np.rot90(p, n).copy() for p in (picture, picture[::-1]) for n in range(4)]
    y, x = np.indices((128, 128))
    for turn in turns:
        start, down, across = walk(int(fex.measure(turn)["orientation"][0]), 128)
        assert (turn.reshape(-1, 4)[start + y * down + x * across] == oriented(picture)).all()
