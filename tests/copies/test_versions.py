"""Versions: crops and other edits, and what the command line shows of them."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from pictures import photo
from proxhist_index.copies.versions.alignment import refine, resized, warped


def marked(image):
    font = ImageFont.load_default(image.height // 20)
    corner = (image.width - 8, image.height - 8)
    ImageDraw.Draw(image).text(corner, "example.org", "white", font, "rs")
    return image


def warmer(image):
    return Image.fromarray((np.asarray(image) * [1.1, 1, 0.88]).clip(0, 255).astype(np.uint8))


EDITS = {
    "cropped": lambda image: image.crop((120, 60, 420, 280)),
    "border": lambda image: ImageOps.pad(image, (270, 585), color="black"),
    "watermark": marked,
    "tone": lambda image: ImageEnhance.Brightness(image).enhance(0.75),
    "white balance": warmer,
    "gray": ImageOps.grayscale,
    "tinted": lambda image: ImageOps.colorize(image.convert("L"), "#101830", "#d0e0ff"),
    "straightened": lambda image: image.rotate(3, Image.Resampling.BICUBIC).crop(
        (30, 20, 420, 280)
    ),
    "mirrored": lambda image: ImageOps.mirror(image.crop((0, 0, 380, 260))),
    "turned": lambda image: image.crop((40, 30, 440, 300)).rotate(90, expand=True),
    "stretched": lambda image: image.resize((224, 224)),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_a_version_of_its_original_and_is_named(library, real, name):
    library.add({"cat.jpg": real("chelsea"), "coffee.jpg": real("coffee")})
    library.add({"edited.jpg": EDITS[name](real("chelsea"))})
    assert library.groups() == []
    members = library.members(edits=True)
    assert [(n, m.kind) for n, m in members.items()] == [
        ("cat.jpg", "keep"),
        ("edited.jpg", "version"),
    ]
    assert name in members["edited.jpg"].differences


@pytest.mark.parametrize("name", ["cropped", "border", "watermark", "gray", "straightened"])
def test_the_original_comes_first_though_it_is_smaller_and_younger(library, real, name):
    edited = EDITS[name](real("chelsea"))
    library.add({"edited.png": edited.resize((2 * edited.width, 2 * edited.height))})
    library.add({"cat.jpg": real("chelsea")})
    assert library.groups(edits=True) == [["cat.jpg", "edited.png"]]


@pytest.mark.parametrize("backdrop", ["white", "black", "#4080c0"])
def test_flattened_transparency(library, real, backdrop):
    cutout, mask = real("astronaut").resize((256, 256)), Image.new("L", (256, 256))
    ImageDraw.Draw(mask).ellipse((20, 10, 220, 240), 255)
    flattened = Image.composite(cutout, Image.new("RGB", cutout.size, backdrop), mask)
    cutout.putalpha(mask)
    library.add({"flat.jpg": flattened, "cutout.png": cutout})
    library.collection.add([photo(seed) for seed in range(40)], range(40))
    assert library.groups() == []
    assert library.members(edits=True)["flat.jpg"].differences == ("flattened",)


def test_black_bars_join_no_pictures(library, real):
    names = ("astronaut", "chelsea", "coffee")
    library.add({f"{n}.jpg": ImageOps.pad(real(n), (270, 585), color="black") for n in names})
    assert library.groups(edits=True) == []


def test_a_collage_joins_no_pictures(library, real):
    halves = [real(name).resize((200, 400)) for name in ("astronaut", "coffee")]
    collage = Image.fromarray(np.hstack(halves))
    library.add({"left.jpg": halves[0], "right.jpg": halves[1], "collage.jpg": collage})
    (group,) = library.groups(edits=True)
    assert len(group) == 2
    assert "collage.jpg" in group


def test_copies_follow_the_version_that_they_are_copies_of(library, real):
    cat, crop = real("chelsea"), EDITS["cropped"](real("chelsea"))
    library.add({"crop.jpg": crop, "small crop.jpg": crop.reduce(2)})
    library.add({"cat.jpg": cat, "cat again.jpg": cat})
    for image in (None, library.folder / "small crop.jpg"):
        members = library.members(edits=True, image=image)
        assert [(name, member.kind) for name, member in members.items()] == [
            ("cat.jpg", "keep"),
            ("cat again.jpg", "copy"),
            ("crop.jpg", "version"),
            ("small crop.jpg", "version"),
        ]
        assert members["small crop.jpg"].box == pytest.approx((120, 60, 420, 280), abs=1)


def test_one_picture_is_found_among_more_rows_than_are_aligned(library, real):
    library.collection.add([photo(seed, (32, 48)) for seed in range(450)], range(450))
    library.add({"cat.jpg": real("chelsea")})
    for name in ("cropped", "gray"):
        assert library.groups(image=EDITS[name](real("chelsea")), edits=True) == [["cat.jpg"]]


def test_the_command_says_where_a_crop_lies_and_draws_it(library, real, cli, tmp_path):
    library.add({"cat.png": real("chelsea"), "coffee.jpg": real("coffee")})
    real("chelsea").crop((120, 60, 420, 280)).save(found := tmp_path / "found.png")
    command, sheet = ("duplicates", found, "--db", tmp_path / "db", "--edits"), tmp_path / "s.png"
    ids = [str(library.folder / "cat.png"), str(found)]
    status, out, err = cli(*command, "--sheet", sheet)
    assert (status, out.splitlines()) == (0, ids)
    assert "(120, 60, 420, 280)" in err
    assert (np.asarray(Image.open(sheet)) == (255, 212, 0)).all(axis=2).any()
    assert json.loads(cli(*command, "--json")[1]) == [ids]
    ((_, crop),) = json.loads(cli(*command, "--details", "--json")[1])
    assert (crop["id"], crop["differences"]) == (ids[1], ["cropped"])
    assert (crop["box"], crop["picture"]["width"]) == ([120, 60, 420, 280], 300)
    assert "version: cropped, at 120,60,420,280; 300 × 220, PNG" in cli(*command, "--details")[1]

    before = found.read_bytes()
    assert cli(*command, "--sheet", found)[0] == 2
    assert found.read_bytes() == before


def test_the_command_marks_groups_that_are_not_verified(empty, cli, tmp_path):
    empty.add([photo(0)] * 2, ["a", "b"])
    _, out, err = cli("duplicates", "--db", tmp_path / "db")
    assert out == "a\nb\n"
    assert "not verified: 1" in err
    assert cli("duplicates", "--db", tmp_path / "db", "--details")[1].startswith("not verified")


def test_refining_recovers_a_known_placement_under_another_tone(real):
    outer = resized(np.asarray(real("astronaut").convert("F")).copy(), 64, 64)
    true = np.array([[0.7, -0.03, 0.2], [0.03, 0.7, 0.1], [0, 0, 1]])
    placement = np.array([[0.72, 0, 0.18], [0, 0.68, 0.12], [0, 0, 1]])
    refine(0.6 * warped(outer, true, 45, 45) + 30, outer, placement, 10)
    np.testing.assert_allclose(placement, true, atol=0.003)
