import json
import math

import numpy as np
import pytest

from pictures import flat, photo
from proxhist_adapters.cli.showing import explanation_lines
from proxhist_adapters.common.results import explanation_data
from proxhist_adapters.drawing import explanation_picture
from proxhist_index import ColorQuery, Sketch, explain
from proxhist_plugin import get_extractor

RED, WHITE, BLUE = (220, 20, 30), (255, 255, 255), (20, 40, 200)


def stripes(*colors):
    return np.hstack([flat(color, (64, 16)) for color in colors])


def test_the_matched_share_is_the_area_that_two_pictures_have_in_common():
    picture = stripes(RED, BLUE, BLUE, BLUE)
    shares = [explain(flat(color), picture).matched for color in (WHITE, RED, BLUE)]
    assert shares == pytest.approx([0, 0.25, 0.75], abs=0.01)
    assert "matched     25%" in explanation_lines(explain(flat(RED), picture))


@pytest.mark.parametrize("name", ["proxhist", "proxhist-2009"])
def test_no_name_is_left_unmatched_on_both_sides(name):
    fex = get_extractor(name)
    descriptors = list(fex.extract_many(map(photo, range(16))))
    for a in descriptors:
        for b in descriptors:
            why = explain(a, b, fex)
            sides = (why.query, why.unmatched_query), (why.picture, why.unmatched_picture)
            ours, theirs = (
                {swatch.name for swatch, left in zip(*side, strict=True) if left > 1e-3}
                for side in sides
            )
            assert not ours & theirs


def test_a_color_query_keeps_its_shares_and_reports_every_condition():
    query = ColorQuery({"red": 70, "blue": 30}, exclude="green", next_to=("red", "blue"))
    why = explain(query, stripes(RED, RED, WHITE, BLUE))
    assert {s.name: s.weight for s in why.query} == pytest.approx({"red": 0.7, "blue": 0.3})
    assert why.matched == pytest.approx(0.75, abs=0.01)
    assert [(each.kind, each.colors, each.holds) for each in why.conditions] == [
        ("contains", ("red",), True),
        ("contains", ("blue",), True),
        ("exclude", ("green",), True),
        ("next_to", ("red", "blue"), False),
    ]


def test_an_excluded_color_is_named_as_the_reason_in_every_form():
    query, picture = ColorQuery("red", exclude="white"), stripes(RED, RED, RED, WHITE)
    why = explain(query, picture)
    assert why.distance == math.inf
    assert "  not met   white is excluded, and covers 25%" in explanation_lines(why)
    data = json.loads(json.dumps(explanation_data(why), allow_nan=False))
    assert (data["distance"], data["conditions"][1]["holds"]) == (None, False)
    plain = ColorQuery("red")
    drawn = explanation_picture(why, query, picture)
    assert drawn.height > explanation_picture(explain(plain, picture), plain, picture).height


def test_within_a_palette_only_what_lies_outside_is_unmatched():
    why = explain(
        ColorQuery(["red", "blue", "green"], mode="within"), stripes(RED, RED, RED, WHITE)
    )
    assert why.matched == pytest.approx(0.75, abs=0.01)
    assert max(why.unmatched_query) < 1e-3


def test_a_sketch_explains_itself_outside_a_collection():
    why = explain(Sketch(flat(RED)), flat(RED))
    assert (why.distance, why.matched) == (pytest.approx(0, abs=0.01), 1)
