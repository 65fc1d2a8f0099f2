import numpy as np
import pytest
from skimage.color import rgb2lab, rgb2luv

from proxhist_plugin.color_spaces import damped_lab, lab, luv

EDGES = np.indices((3, 3, 3)).reshape(3, -1) * 127.5
RANDOM = np.random.default_rng(0).uniform(0, 255, (3, 2000))
RGB = np.hstack([EDGES, RANDOM, RANDOM / 20]).astype(np.float32)


@pytest.mark.parametrize(("ours", "theirs"), [(lab, rgb2lab), (luv, rgb2luv)])
def test_agrees_with_scikit_image(ours, theirs):
    np.testing.assert_allclose(ours(RGB), theirs(RGB.T / 255).T, atol=0.03)


def test_damped_lab_keeps_hue_and_shortens_lightness_and_chroma():
    light, a, b = rgb2lab(RGB.T / 255).T
    gain = 2.16 / np.sqrt(1 + np.hypot(a, b) / 7)
    np.testing.assert_allclose(damped_lab(RGB), [0.6 * light, gain * a, gain * b], atol=0.03)
