from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import proxhist
from pictures import flat, photo
from proxhist import Sketch, UsageError
from search.hits import ids

BLUE, SAND, GREEN = (70, 130, 220), (225, 200, 150), (40, 140, 60)
FORMAT_1 = Path(__file__).parents[1] / "formats/version_1/proxhist.descriptor"


def stacked(*colors):
    return np.vstack([flat(color, (64 // len(colors), 64)) for color in colors])


@pytest.fixture
def scenes(empty):
    beach = stacked(BLUE, SAND)
    pictures = {
        "beach": beach,
        "upside down": beach[::-1],
        "on its side": beach.swapaxes(0, 1),
        "meadow": stacked(BLUE, GREEN),
    }
    empty.add(pictures.values(), list(pictures), [{"n": n} for n in range(4)])
    return empty


def test_up_is_up(scenes):
    hits = scenes.search(Sketch(stacked(BLUE, SAND)))
    assert (hits[0].id, hits[-1].id) == ("beach", "upside down")
    assert hits[0].distance < 0.01
    assert scenes.search(Sketch(stacked(SAND, BLUE)))[0].id == "upside down"


def test_blank_means_anything(scenes):
    sky = stacked((*BLUE, 255), (*SAND, 0))
    hits = scenes.search(Sketch(sky))
    assert sorted(ids(hits[:2])) == ["beach", "meadow"]
    assert hits[1].distance < 0.01 < 0.1 < hits[2].distance


def test_a_sketch_of_any_size_stands_for_the_whole_picture(scenes):
    for size in [(1, 2), (900, 40), (50, 3000)]:
        sketch = Image.fromarray(stacked(BLUE, SAND)).resize(size, Image.Resampling.NEAREST)
        assert scenes.search(Sketch(sketch), 1)[0].id == "beach"


def test_filters_and_pages(scenes):
    sketch = Sketch(stacked(BLUE, SAND))
    assert scenes.search(sketch, 1, where={"n": {"gt": 0}})[0].id == "meadow"
    assert [scenes.search(sketch, 1, offset=n)[0] for n in range(4)] == scenes.search(sketch)


def test_a_rough_and_displaced_painting_finds_its_picture(photos):
    found = 0
    for seed in range(30):
        part = Image.fromarray(photo(seed, (48, 48))).crop((6, 2, 46, 42))
        found += str(seed) in ids(photos.search(Sketch(part.quantize(4)), 5))
    assert found >= 28


def test_rows_of_format_1_are_counted_and_left_out(scenes):
    scenes.add([FORMAT_1.read_bytes()], ["old"])
    with pytest.warns(proxhist.ProxhistWarning, match="1 row has no sketch data"):
        assert len(scenes.search(Sketch(flat(BLUE)))) == 4
    assert scenes.lacking() == {"sketch": 1}
    assert len(scenes.search(flat(BLUE))) == 5


def test_rerank_takes_a_sketch(fex):
    shortlist = [fex.extract(stacked(SAND, BLUE)), fex.extract(stacked(BLUE, SAND))]
    assert [r.index for r in proxhist.rerank(Sketch(stacked(BLUE, SAND)), shortlist)] == [1, 0]


def test_what_a_sketch_refuses(scenes, tmp_path):
    with pytest.raises(UsageError, match="blank"):
        Sketch(flat((0, 0, 0, 0)))
    with pytest.raises(UsageError, match="takes no"):
        scenes.search(Sketch(flat(BLUE)), box=(0, 0, 9, 9))
    with pytest.raises(UsageError, match="not one by colors or by a sketch"):
        scenes.search(Sketch(flat(BLUE)), context=True)
    with (
        proxhist.Collection.open(tmp_path / "hsv", extractor="hsv-histogram") as plain,
        pytest.raises(proxhist.CapabilityError),
    ):
        plain.search(Sketch(flat(BLUE)))


def test_on_the_command_line(scenes, cli, tmp_path):
    Image.fromarray(stacked(SAND, BLUE)).save(tmp_path / "sketch.png")
    search = ("search", "--sketch", tmp_path / "sketch.png", "--db", tmp_path / "db", "-k", 1)
    assert cli(*search, "--sheet", tmp_path / "sheet.png")[:2] == (0, "upside down\n")
    assert cli(*search, "--color", "red")[0] == 2


def test_an_explanation_says_what_lies_under_each_ink(scenes):
    why = scenes.explain(Sketch(stacked(BLUE, (200, 30, 30))), "meadow")
    under = {ink.hex: found.hex for ink, found in zip(why.query, why.picture, strict=True)}
    assert under["#4682dc"] == "#4682dc"
    assert why.picture[list(under).index("#c81e1e")].name.endswith("green")
    assert why.matched == pytest.approx(0.5)
