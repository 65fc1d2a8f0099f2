"""The area average, beside a literal twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxhist_plugin.loading import load
from proxhist_plugin.loading.shrink import shrink, shrink_by_alpha

lengths, sides, seeds = st.integers(1, 40), st.integers(1, 9), st.integers(0, 99)


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def block_sums(values, side):
    """Repeat each pixel `side` times each way, and the blocks are whole."""
    height, width, channels = values.shape
    large = values.astype(np.int64).repeat(side, 0).repeat(side, 1)
    return large.reshape(side, height, side, width, channels).sum(axis=(1, 3))


def rounded(sums, count):
    return (2 * sums + count) // (2 * np.maximum(count, 1))


@given(lengths, lengths, st.sampled_from([1, 3, 4]), sides, st.sampled_from([1, 2, 8]), st.data())
def test_opaque_pixels_are_averaged_exactly(height, width, channels, side, scale, data):
    pixels = noise(data.draw(seeds), height, width, channels)
    left, top = (data.draw(st.integers(0, n * scale - 1)) for n in (width, height))
    right = data.draw(st.integers(left + 1, width * scale))
    bottom = data.draw(st.integers(top + 1, height * scale))
    part = pixels.repeat(scale, 0).repeat(scale, 1)[top:bottom, left:right]
    result = shrink(pixels, (side, side), (left, top, right, bottom), scale, inked=channels == 4)
    assert (result[..., :channels] == rounded(block_sums(part, side), part[..., 0].size)).all()


@given(lengths, lengths, sides, seeds)
def test_alpha_weighs_each_pixel(height, width, side, seed):
    pixels = noise(seed, height, width, 4)
    pixels[: height // 2, :, 3] = 0
    alpha = block_sums(pixels[..., 3:], side)
    colors = rounded(block_sums(pixels[..., :3] * pixels[..., 3:].astype(int), side), alpha)
    visible = (2 * alpha >= alpha.max()) & (alpha > 0)
    expected = np.dstack([colors, np.full_like(alpha, 255)]) * visible
    assert (shrink_by_alpha(pixels, side, (0, 0, width, height)) == expected).all()


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([3, 4]), seeds)
def test_mirrors_and_turns_commute_with_loading(height, width, channels, seed):
    pixels = noise(seed, height, width, channels) | 1
    for change in (np.fliplr, np.flipud, np.rot90):
        assert (load(change(pixels), 128) == change(load(pixels, 128))).all()


@pytest.mark.parametrize("shape", [(1_000_000, 1, 3), (1, 1_000_000, 3)])
def test_the_longest_side_overflows_nothing(shape):
    assert (load(np.full(shape, 255, np.uint8), 128) == 255).all()
