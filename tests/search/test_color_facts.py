import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from skimage import data

from color_pictures import BLUE, GREEN, RED, WHITE, YELLOW, on, stripes
from pictures import flat
from proxhist_index import ColorQuery, palette
from proxhist_plugin.color.facts import color_facts
from proxhist_plugin.color.names import EVERYDAY
from proxhist_plugin.color.records import color_records
from proxhist_plugin.color.scoring import ColorMatcher
from proxhist_plugin.composition import Compositions


@pytest.fixture
def records(fex):
    return lambda *pictures: color_records(
        fex.compositions(fex.unpack([fex.extract(picture) for picture in pictures]))
    )


@pytest.fixture
def facts(records):
    return lambda picture: color_facts(records(picture))[0]


def worn(shirt, skin, backdrop):
    """A third of this subject is skin and hair."""
    picture = Image.new("RGBA", (240, 320), backdrop)
    pen = ImageDraw.Draw(picture)
    pen.ellipse((85, 5, 155, 85), "#20150f")
    pen.ellipse((93, 25, 147, 105), skin)
    pen.rectangle((45, 110, 195, 260), skin)
    pen.rectangle((72, 105, 168, 270), shirt)
    return picture


@pytest.mark.parametrize("backdrop", ["white", (0, 0, 0, 0)])
@pytest.mark.parametrize("skin", ["#f1c9a5", "#c68642", "#5c3a28"])
@pytest.mark.parametrize("shirt", ["red", "navy", "gray"])
def test_a_product_is_not_named_after_its_model_or_backdrop(facts, shirt, skin, backdrop):
    found = facts(worn(shirt, skin, backdrop))
    assert (found["color"], found["colors"]) == (shirt, [shirt])


@pytest.mark.parametrize(
    ("picture", "colors"),
    [
        (on(WHITE, (RED, 10, 60), ((0, 0, 0), 70, 44)), ["red", "black"]),
        (on(WHITE, (BLUE, 24, 80), (YELLOW, 56, 16)), ["blue"]),
        (on(WHITE, ((139, 90, 43), 24, 80), (BLUE, 56, 20)), ["brown"]),  # leather is no skin
        (stripes(*[(222, 200, 165)] * 2, BLUE), ["beige", "blue"]),  # and neither is a beach
    ],
)
def test_colors_are_those_that_cover_a_good_part(facts, picture, colors):
    assert facts(picture)["colors"] == colors


def test_palettes_facts_and_search_agree_on_a_name(records):
    colors = [(0xFD, 0xE7, 0x8B), *np.random.default_rng(0).integers(0, 256, (60, 3)).tolist()]
    pictures = [flat(tuple(color)) for color in colors]
    rows = records(*pictures)
    names = [found["color"] for found in color_facts(rows)]
    distances = np.array([ColorMatcher(ColorQuery(name)).distances(rows) for name in EVERYDAY])
    assert names[0] == "yellow"
    assert [palette(picture)[0].name.split()[-1] for picture in pictures] == names
    assert [EVERYDAY[n] for n in distances.argmin(axis=0)] == names
    assert distances.min(axis=0).max() < ColorQuery("red").match_limit


@pytest.mark.parametrize(
    "tones",
    [
        ("#000000", "#ffffff", None),
        ("#1a140c", "#fff0dc", None),  # warm
        ("#0a1018", "#e4f0ff", None),  # cool
        ("#232326", "#f0e1b4", None),  # yellowed
        ("#201005", "#fff5e0", "#a07040"),  # sepia
        ("#08204a", "#f0f6ff", "#3070a8"),  # cyanotype
    ],
)
@pytest.mark.parametrize("margin", [0, 30])
def test_a_print_of_one_cast_is_monochrome(facts, tones, margin):
    toned = ImageOps.colorize(Image.fromarray(data.camera()), *tones)
    assert facts(ImageOps.expand(toned, margin, "white"))["monochrome"]


@pytest.mark.parametrize("photo", [data.astronaut, data.rocket, data.coffee])
@pytest.mark.parametrize("saturation", [1, 0.25])
def test_a_dull_color_photo_is_not_monochrome(facts, photo, saturation):
    dull = ImageEnhance.Color(Image.fromarray(photo())).enhance(saturation)
    assert not facts(dull)["monochrome"]


def test_an_extractor_may_give_few_colors_and_no_places():
    near = np.full((1, 7, 2, 2), 0.5, np.float32)
    weight, rgb = np.float32([[0.7, 0.3]]), np.float32([[RED, BLUE]])
    records = color_records(Compositions(rgb, weight, 0 * weight, near, np.zeros((1, 16, 16))))
    assert color_facts(records) == [
        {"color": "red", "colors": ["red", "blue"], "monochrome": False}
    ]
    assert color_facts(records[:0]) == []


def test_one_colored_thing_on_gray_is_not_monochrome(facts):
    spotted = np.dstack([data.camera()] * 3)
    spotted[300:360, 300:360] = GREEN
    assert not facts(spotted)["monochrome"]
    assert not facts(on(WHITE, ((139, 90, 43), 32, 64)))["monochrome"]
    assert facts(on(WHITE, ((60, 60, 60), 32, 64)))["monochrome"]
