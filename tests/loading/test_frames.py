"""Animations, and documents of several pages."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from loading.files import BLUE, ORANGE, color
from pictures import flat, photo
from proxhist_plugin.loading import decode, decode_frames, load

pytestmark = pytest.mark.filterwarnings("error")

ANIMATED = ["GIF", "PNG", "WEBP", "AVIF"]
BLACK = (0, 0, 0)


@pytest.fixture
def animate(encode):
    def animate(format, first, *later, **options):
        images = [Image.fromarray(frame) for frame in later]
        return encode(first, format, save_all=True, append_images=images, quality=95, **options)

    return animate


def gap(first, second):
    return np.abs(load(first, 8).astype(int) - load(second, 8)).mean()


@pytest.mark.parametrize("format", [*ANIMATED, "TIFF", "MPO"])
def test_an_ordinary_first_frame_stands_for_the_file(animate, format):
    assert list(ORANGE) == color(animate(format, flat(ORANGE), flat(BLUE)))
    first = photo(1, (64, 64))
    assert gap(animate(format, first, 255 - first, 255 - first[::-1]), first) < 3


@pytest.mark.parametrize("format", ANIMATED)
def test_a_blank_or_fading_start_does_not(animate, format):
    scene = photo(1, (64, 64))
    fade = animate(format, scene * 0, scene // 3, scene // 2, scene, duration=[40, 40, 40, 900])
    assert gap(fade, scene) < 3
    assert gap(Image.open(io.BytesIO(fade)), scene) < 3
    assert gap(animate(format, flat(BLUE), scene), scene) < 3
    assert list(ORANGE) == color(animate(format, flat(BLACK), flat(ORANGE)))


def test_a_transparent_first_frame(animate):
    assert list(ORANGE) == color(animate("PNG", flat((*BLUE, 0)), flat((*ORANGE, 255))))


def test_a_cut_off_animation_is_read_as_far_as_it_goes(animate):
    scene = photo(1, (64, 64))
    assert gap(animate("GIF", scene * 0, scene, 255 - scene)[:-500], scene) < 3


def test_an_animated_pngs_stand_in_is_no_frame(animate):
    file = animate("PNG", flat(BLUE), flat(ORANGE), flat(BLACK), default_image=True)
    assert list(ORANGE) == color(file)
    assert len(list(decode_frames(file, 8))) == 2


@pytest.mark.parametrize("format", [*ANIMATED, "TIFF"])
def test_all_frames_in_order(animate, encode, format):
    file = animate(format, flat(BLACK), flat(ORANGE), flat(BLUE))
    frames = list(decode_frames(file, 8))
    colors = np.array([frame.picture(1)[0, 0, :3] for frame in frames])
    assert colors == pytest.approx(np.array([BLACK, ORANGE, BLUE]), abs=3)
    assert decode(file, 8).has_more_frames
    still = encode(flat(ORANGE), format)
    assert not decode(still, 8).has_more_frames
    assert [frame.size for frame in decode_frames(still, 8)] == [(64, 64)]


def test_previews_are_no_frames(animate):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(flat(BLUE, (8, 8)), subfiletype=1)
        writer.write(flat(ORANGE))
    for source in (file, animate("MPO", flat(ORANGE), flat(BLUE))):
        assert list(ORANGE) == color(source)
        assert [frame.has_more_frames for frame in decode_frames(source, 8)] == [False]
