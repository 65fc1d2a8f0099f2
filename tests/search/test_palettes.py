import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from color_pictures import BLUE, GREEN, RED, WHITE, on, stripes
from pictures import flat
from proxhist_index import palette
from proxhist_plugin import ImageError, UsageError


def shares(swatches):
    return {swatch.hex: round(swatch.weight, 2) for swatch in swatches}


@pytest.fixture(params=["picture", "descriptor", "bytes"])
def given(request, fex):
    """Each form in which `palette` takes a picture."""
    forms = {"picture": np.copy, "descriptor": fex.extract}
    return forms.get(request.param, lambda picture: fex.extract(picture).to_bytes())


def test_a_palette_leaves_out_blurred_edges(fex, given):
    found = palette(given(stripes(RED, RED, RED, WHITE, BLUE, BLUE, width=17)), fex)
    assert list(shares(found).items()) == [("#dc141e", 0.5), ("#143cc8", 0.33), ("#ffffff", 0.17)]
    assert [swatch.name for swatch in found] == ["red", "blue", "white"]


def test_a_palette_merges_shades_and_keeps_an_accent(fex):
    picture = np.tile(
        np.linspace((95, 100, 95), (135, 140, 135), 128).astype(np.uint8), (128, 1, 1)
    )
    picture[60:70, 60:70] = RED
    gray, accent = palette(picture, fex)
    assert "gray" in gray.name
    assert (accent.hex, accent.weight) == ("#dc141e", pytest.approx(100 / 128**2, abs=1e-4))


def test_a_palette_without_the_backdrop(fex, given):
    picture = given(on(WHITE, (RED, 33, 61)))
    assert palette(picture, fex)[0].hex == "#ffffff"
    assert shares(palette(picture, fex, ignore_background=True)) == {"#dc141e": 1}


@pytest.mark.parametrize("most", [1, 3, 8])
def test_a_palette_is_whole_and_in_order(photos, fex, descriptors, most):
    for swatches in (
        photos.palette(max_colors=most),
        palette(descriptors[1], fex, max_colors=most),
    ):
        weights = [swatch.weight for swatch in swatches]
        assert len(weights) <= most
        assert weights == sorted(weights, reverse=True)
        assert sum(weights) == pytest.approx(1)
    with pytest.raises(UsageError, match="max_colors"):
        photos.palette(max_colors=0)


def test_the_palette_of_a_collection_or_filter(empty):
    pictures = [flat(RED), stripes(RED, BLUE), on(WHITE, (GREEN, 32, 64))]
    empty.add(pictures, range(3), [{"shop": shop} for shop in "aab"])
    assert shares(empty.palette({"shop": "a"})) == {"#dc141e": 0.75, "#143cc8": 0.25}
    expected = {"#dc141e": 0.5, "#1ea032": 0.33, "#143cc8": 0.17}
    assert shares(empty.palette(ignore_background=True)) == expected


def fine_stripes(*colors, width=6, side=600):
    row = np.array(colors, np.uint8)[np.arange(side) // width % len(colors)]
    return Image.fromarray(np.tile(row, (side, 1, 1)))


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: fine_stripes(RED, WHITE, width=1),
        lambda: as_jpeg(fine_stripes(RED, WHITE, side=2400)),
        lambda: fine_stripes(RED, WHITE).rotate(30, Image.BICUBIC).crop((150, 150, 450, 450)),
        lambda: fine_stripes(RED, WHITE, width=50).filter(ImageFilter.GaussianBlur(3)),
    ],
    ids=["hairlines", "jpeg", "smoothed", "blurred"],
)
def test_fine_stripes_keep_their_inks(make):
    red, white = sorted(palette(make()), key=lambda swatch: swatch.hex)
    assert [*bytes.fromhex(red.hex[1:] + white.hex[1:])] == pytest.approx([*RED, *WHITE], abs=15)
    assert red.weight == pytest.approx(0.5, abs=0.02)


def test_an_ink_between_two_others_stays():
    found = palette(fine_stripes((0, 0, 0), (128, 128, 128), WHITE, width=2))
    assert shares(found) == pytest.approx(
        dict.fromkeys(["#000000", "#808080", "#ffffff"], 1 / 3), abs=0.02
    )


def test_transparent_pixels_have_no_color():
    picture = np.zeros((400, 400, 4), np.uint8)
    with pytest.raises(ImageError, match="transparent"):
        palette(picture)
    picture[100:300, 100:200] = (*RED, 255)
    assert shares(palette(picture)) == {"#dc141e": 1}
