import pytest

from proxhist_plugin import UsageError
from proxhist_plugin.color import ColorQuery, color_names, parse_color
from proxhist_plugin.color.names import EVERYDAY, nearest_names


@pytest.mark.parametrize(
    "given",
    [
        "#f00",
        "#FF0000",
        " ff0000 ",
        "rgb(255,0,0)",
        "RGB(255 0 0)",
        "hsl(0, 100%, 50%)",
        (255, 0, 0),
    ],
)
def test_ways_to_write_one_color(given):
    color = parse_color(given)
    assert (color.hex, color.region) == ("#ff0000", None)


def test_names_are_read_loosely():
    assert parse_color("Light-Grey").rgb == parse_color("light gray").rgb
    assert [parse_color(name).region for name in ("GREY", "navy blue", "sky blue")] == [
        "gray",
        "navy",
        None,
    ]
    assert parse_color("rebeccapurple").hex == "#663399"  # known to CSS alone
    assert all(parse_color(name).hex == value for name, value in color_names().items())
    assert tuple(color_names())[: len(EVERYDAY)] == EVERYDAY


def test_hex_that_is_no_word_needs_no_sign():
    found = [parse_color(text).hex for text in ("fff", "FFFFFF", "aabbcc", "efefef", "be3")]
    assert found == ["#ffffff", "#ffffff", "#aabbcc", "#efefef", "#bbee33"]


def test_a_pair_adds_no_share_to_a_color_that_has_one():
    query = ColorQuery(["red:70", "white:30"], next_to=("red", "white"))
    assert [share for _, share in query.wanted] == pytest.approx([0.7, 0.3])


def test_an_everyday_color_is_named_by_its_own_name():
    assert tuple(nearest_names([parse_color(name).rgb for name in EVERYDAY])) == EVERYDAY


@pytest.mark.parametrize(
    ("colors", "shares"),
    [
        ("red", [1]),
        ((255, 0, 0), [1]),
        (["red", "#102040"], [0.5, 0.5]),
        (["red:60", "#102040:40%"], [0.6, 0.4]),
        ({"red": 3, (1, 2, 3): 1}, [0.75, 0.25]),
        ([("red", 60), "blue", "white"], [0.6, 0.2, 0.2]),
        (["red:0.6", "blue"], [0.6, 0.4]),
        (["gray", "grey"], [1]),
        (["red", "blue", "Red"], [2 / 3, 1 / 3]),
    ],
)
def test_shares(colors, shares):
    query = ColorQuery(colors)
    assert [share for _, share in query.colors] == pytest.approx(shares)
    assert ColorQuery(query.colors) == query


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "at least one color"),
        ({"colors": "purpel"}, "did you mean purple"),
        ({"colors": "bed"}, "write #bed for hex"),
        ({"colors": "decade"}, "write #decade for hex"),
        ({"colors": "-red"}, "exclude it"),
        ({"exclude": "red", "mode": "within"}, "name the colors"),
        ({"next_to": ("gray", "Grey")}, "two different colors"),
        ({"colors": "navy", "exclude": "navy blue"}, "both wanted and excluded"),
        ({"colors": "#12345"}, "no color '#12345'"),
        ({"colors": "rgb(300, 0, 0)"}, "0 to 255"),
        ({"colors": [(0.5, 0.5, 0.5)]}, "three whole numbers"),
        ({"colors": "x" * 1000}, "at most 100"),
        ({"colors": "red:0"}, "above 0"),
        ({"colors": "red:nan"}, "above 0"),
        ({"colors": "red:much"}, "above 0"),
        ({"colors": ["red:100", "blue"]}, "leave nothing"),
        ({"colors": list(EVERYDAY[:9])}, "at most 8"),
        ({"colors": "red", "mode": "like"}, "mode must be"),
        ({"colors": "red", "exclude": "red"}, "both wanted and excluded"),
        ({"exclude": "red", "mode": "consists"}, "name the colors"),
        ({"next_to": ["red"]}, "takes pairs"),
        ({"apart_from": [("red", "red")]}, "two different colors"),
    ],
)
def test_bad_queries_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        ColorQuery(**options)
