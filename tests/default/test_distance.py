"""What users may count on in the default distance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from pictures import flat, photo
from proxhist_plugin import UsageError, get_extractor

SIZES = st.tuples(st.integers(1, 300), st.integers(1, 300))
COLORS = [(255, 255, 255), (0, 0, 0), (127, 127, 127), (7, 8, 7), (200, 30, 40), (0, 0, 255)]


@st.composite
def arrays(draw):
    """Photos, noise, and drawings in few colors, whose ties try symmetry hardest."""
    seed, size = draw(st.integers(0, 2**32)), draw(SIZES)
    rng = np.random.default_rng(seed)
    drawing = np.array(COLORS, np.uint8)[rng.integers(0, len(COLORS), rng.integers(1, 5, 2))]
    kinds = (
        photo(seed, size),
        rng.integers(0, 256, (*size, draw(st.sampled_from([3, 4]))), np.uint8) | 1,
        np.asarray(Image.fromarray(drawing).resize(size, Image.Resampling.NEAREST)),
    )
    return draw(st.sampled_from(kinds))


def between(fex, a, b):
    return fex.distance(fex.extract(a), fex.extract(b))


@given(arrays())
@settings(max_examples=60)
def test_a_picture_lies_on_itself_its_mirrors_and_its_turns(fex, picture):
    for same in (picture, picture[:, ::-1], picture[::-1], np.rot90(picture)):
        assert between(fex, picture, same) <= 1e-5


@given(arrays(), arrays(), st.sampled_from([None, (1, 0, 0), (0, 0, 1), (1, 1, 1)]))
@settings(max_examples=60)
def test_the_distance_is_symmetric_bounded_and_made_of_three_penalties(fex, one, other, weights):
    a, b = fex.extract(one), fex.extract(other)
    distance, penalties = fex.distance(a, b, weights), fex.penalties(a, b, weights)
    assert 0 <= distance <= 1
    assert distance == pytest.approx(fex.distance(b, a, weights), abs=1e-6)
    assert min(penalties.values()) >= 0
    assert sum(penalties.values()) == pytest.approx(distance, abs=1e-6)
    assert np.linalg.norm(fex.summary(a)) == pytest.approx(1, abs=1e-5)


def test_a_file_gives_the_same_few_bytes_with_any_number_of_workers(fex, tmp_path):
    paths = [tmp_path / f"{seed}.jpg" for seed in range(40)]
    for seed, path in enumerate(paths):
        Image.fromarray(photo(seed)).save(path)
    alone = [fex.to_bytes(fex.extract(path)) for path in paths]
    assert max(map(len, alone)) <= 4096
    for workers in (1, 2, 7):
        assert [fex.to_bytes(d) for d in fex.extract_many(paths, workers=workers)] == alone


@pytest.mark.parametrize("color", COLORS)
def test_one_level_or_faint_noise_hardly_moves_a_flat_picture(fex, color):
    plain = flat(color, (200, 200))
    noise = np.random.default_rng(0).normal(0, 1.5, plain.shape).round()
    for change in ((1, 1, 1), (0, 1, 0), (-1, 0, 1), noise):
        assert between(fex, plain, np.clip(plain + change, 0, 255).astype(np.uint8)) <= 0.03


@pytest.mark.parametrize("color", COLORS)
@pytest.mark.parametrize("corner", [0, 90])
def test_a_patch_counts_for_little_and_for_more_as_it_grows(fex, color, corner):
    plain, moved = flat(color, (200, 200)), []
    for side in (14, 28, 56, 100):  # from 0.5% to 25%
        patched = plain.copy()
        patched[corner : corner + side, corner : corner + side] = (20, 200, 60)
        moved.append(between(fex, plain, patched))
    assert 0 < moved[0] <= 0.05
    assert moved == sorted(moved)
    assert moved[-1] > 0.1


def test_flat_colors_lie_further_apart_as_they_differ_more(fex):
    shades = [(220, 40, 40), (220, 70, 40), (220, 130, 40), (40, 60, 220)]
    distances = [between(fex, flat((220, 30, 40)), flat(shade)) for shade in shades]
    assert distances == sorted(distances)
    assert distances[-1] > 0.8


def patterns(height, width, colors):
    y, x = (np.indices((height, width)) + 0.5) / [[[height]], [[width]]]
    disc = np.hypot(x - 0.5, y - 0.5) < (0.5 / np.pi) ** 0.5
    masks = (y < 0.5, y * 10 // 1 % 2, (x * 10 // 1 + y * 10 // 1) % 2, disc)
    return [np.array(colors, np.uint8)[mask.astype(int)] for mask in masks]


@pytest.mark.parametrize("colors", [COLORS[:2], COLORS[4:], COLORS[::4]])
@pytest.mark.parametrize("size", [(80, 80), (173, 251), (900, 600)])
def test_equal_colors_and_shares_are_told_apart_by_arrangement(fex, colors, size):
    stored = list(fex.extract_many(patterns(256, 256, colors)))
    for own, query in enumerate(fex.extract_many(patterns(*size, colors))):
        assert np.argmin([fex.distance(query, other) for other in stored]) == own
    halves_to_checks = fex.penalties(stored[0], stored[2])
    assert halves_to_checks.spatial > 3 * halves_to_checks.mismatch


@pytest.mark.parametrize("sample", [data.astronaut, data.chelsea, data.coffee, data.rocket])
def test_a_recompressed_or_halved_photo_stays_close(fex, sample, tmp_path):
    original = Image.fromarray(sample())
    original.save(tmp_path / "copy.jpg", quality=70)
    assert between(fex, original, tmp_path / "copy.jpg") < 0.06
    assert between(fex, original, original.reduce(2)) < 0.06
    assert between(fex, original, data.hubble_deep_field()) > 0.27


def test_a_transparent_surround_is_no_color(fex):
    cutout = flat((0, 200, 0, 0), (128, 128))
    cutout[32:96, 32:96] = (200, 30, 40, 255)
    penalties = fex.penalties(fex.extract(cutout), fex.extract(flat((200, 30, 40))))
    assert penalties.mismatch < 1e-5
    assert penalties.global_ < 1e-5


def test_ignore_background_sees_the_thing_and_not_its_backdrop(fex):
    on_white, on_gray = flat((255, 255, 255), (128, 128)), flat((120, 120, 120), (128, 128))
    on_white[32:96, 32:96] = on_gray[32:96, 32:96] = (200, 30, 40)
    assert between(get_extractor(ignore_background=True), on_white, on_gray) < 1e-5
    assert between(fex, on_white, on_gray) > 0.1


def test_settings_out_of_range_are_refused():
    with pytest.raises(UsageError, match="t_w"):
        get_extractor(t_w=96)
