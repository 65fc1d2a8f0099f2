"""Copies among files: what the pixels decide, and which one comes first."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pictures import photo
from proxhist_adapters.manifest import index_manifest
from proxhist_index import Stored, index_paths
from proxhist_index.copies.planes import ORIENTATIONS, oriented, planes_of


def scaled(image, factor, kind=Image.Resampling.LANCZOS):
    return image.resize((round(image.width * factor), round(image.height * factor)), kind)


def written(text, size, color, mode="RGB", ink="white", height=30):
    image = Image.new(mode, size, color)
    center, font = (size[0] / 2, size[1] / 2), ImageFont.load_default(height)
    ImageDraw.Draw(image).text(center, text, ink, font, "mm")
    return image


def wallpapers(real):
    return [written(word, (960, 540), "black") for word in ("ABC", "xyz", "471", "HOW")]


def alpha_icons(real):
    """Middle gray all over, so that only the alpha channel holds the letter."""
    icons = [Image.new("RGBA", (64, 64), "#808080") for _ in range(6)]
    for icon, letter in zip(icons, "EFOQCG", strict=True):
        icon.putalpha(written(letter, (64, 64), 0, "L", height=40))
    return icons


def icons_on_tiles(real):
    icons = [written(letter, (128, 128), "#2050c0", height=50).convert("RGBA") for letter in "EFOQ"]
    mask = Image.new("L", (128, 128))
    ImageDraw.Draw(mask).rounded_rectangle((8, 8, 120, 120), 24, 255)
    for icon in icons:
        icon.putalpha(mask)
    return icons


def forms(real):
    lines = "\n".join(f"{n}. The quick brown fox jumps over the lazy dog" for n in range(20))
    sums = ("1384.00", "1884.00", "1384,00", "1111.11", "9086.80")
    return [written(f"{lines}\nSum {s}", (620, 877), "white", ink="black", height=18) for s in sums]


def text_pages(real):
    def page(seed):
        letters = np.random.default_rng(seed).choice(list("abcdehnopqu "), (40, 56))
        text = "\n".join(map("".join, letters))
        return written(text, (620, 877), "white", ink="black", height=15)

    return [page(seed) for seed in range(3)]


def star_fields(real):
    skies = np.zeros((3, 400, 600), np.uint8)
    for seed, sky in enumerate(skies):
        rng = np.random.default_rng(seed)
        sky[rng.integers(400, size=80), rng.integers(600, size=80)] = rng.integers(60, 256, 80)
    return [Image.fromarray(sky) for sky in skies]


def dark_photos(real):
    names = ("astronaut", "coffee", "chelsea")
    return [real(name).resize((300, 200)).point(lambda level: level // 48) for name in names]


def smile_and_frown(real):
    scenes = [real("coffee"), real("coffee")]
    for scene, arc in zip(scenes, ((20, 160), (200, 340)), strict=True):
        ImageDraw.Draw(scene).ellipse((400, 100, 480, 200), "#e0ac8c")
        ImageDraw.Draw(scene).arc((420, 160, 460, 185), *arc, "#821e28", 4)
    return scenes


def lipsticks(real):
    pictures = [Image.new("RGB", (120, 160), "white") for _ in range(3)]
    for picture, shade in zip(pictures, ("#b01828", "#8c2078", "#a02838"), strict=True):
        ImageDraw.Draw(picture).rectangle((48, 70, 72, 140), "#303030")
        ImageDraw.Draw(picture).rectangle((53, 35, 67, 70), shade)
    return pictures


LOOK_ALIKES = [wallpapers, alpha_icons, icons_on_tiles, forms, text_pages, star_fields]
LOOK_ALIKES += [dark_photos, lipsticks]


@pytest.mark.parametrize("make", [*LOOK_ALIKES, smile_and_frown])
def test_look_alikes_are_no_copies_and_hide_none(library, real, make):
    pictures = make(real)
    library.add({f"{n}.png": picture for n, picture in enumerate(pictures)})
    library.add({"again.webp": (pictures[1], {"lossless": True, "method": 0})})
    assert library.groups() == [["1.png", "again.webp"]]
    if make in LOOK_ALIKES:
        assert library.groups(edits=True) == [["1.png", "again.webp"]]


@pytest.mark.parametrize("make", [wallpapers, forms, text_pages, smile_and_frown, lipsticks])
def test_among_look_alikes_each_smaller_jpeg_joins_its_own(library, real, make):
    pictures = make(real)[:2]
    library.add({f"{n}.jpg": picture for n, picture in enumerate(pictures)})
    library.add({f"{n} small.jpg": scaled(p, 0.75) for n, p in enumerate(pictures)}, quality=80)
    assert library.groups() == [["0.jpg", "0 small.jpg"], ["1.jpg", "1 small.jpg"]]


def test_a_gray_copy_of_a_dark_photo_is_a_version(library, real):
    dark = real("coffee").point(lambda level: level // 24)
    library.add({"gray.png": dark.convert("L"), "dark.png": dark})
    assert library.groups() == []
    assert library.groups(edits=True) == [["dark.png", "gray.png"]]


def test_ten_bits_in_sixteen_are_told_apart(library):
    scans = [(photo(0)[..., 0].astype(np.uint16) * 4) for _ in range(3)]
    scans[2][40:46, 60:66] += 60
    for n, scan in enumerate(scans):
        tifffile.imwrite(library.folder / f"{n}.tif", scan, compression="zlib" if n else None)
    index_paths(library.collection, [library.folder])
    assert [sorted(group) for group in library.groups()] == [["0.tif", "1.tif"]]


def test_transparency_counts(library):
    opaque = Image.fromarray(photo(0)).convert("RGBA")
    veiled, cut, cut_and_cleared = opaque.copy(), np.array(opaque), np.array(opaque)
    veiled.putalpha(150)
    cut[:30, :, 3] = cut_and_cleared[:30] = 0
    library.add({"opaque.png": opaque, "veiled.png": veiled, "cut.png": Image.fromarray(cut)})
    library.add({"cleared.png": Image.fromarray(cut_and_cleared)})
    assert library.groups() == [["cut.png", "cleared.png"]]


@pytest.mark.parametrize("suffix", ["gif", "tif"])
def test_further_frames_and_pages_count(library, suffix):
    a, b, c = (Image.fromarray(photo(seed)).convert("L") for seed in range(3))
    files = {"a": [], "ab": [b], "ac": [c], "abc": [b, c], "ab again": [b]}
    saving = {"save_all": True, "compression": "jpeg"}
    for name, rest in files.items():
        own = saving | {"append_images": rest, "comment": name, "description": name}
        library.add({f"{name}.{suffix}": (a, own)})
    assert (
        library.groups() == library.groups(edits=True) == [[f"ab.{suffix}", f"ab again.{suffix}"]]
    )


def test_no_chain_joins_the_ends_of_a_slow_fade(library):
    start, end = (Image.fromarray(photo(seed)) for seed in (0, 1))
    library.add({f"{n}.jpg": Image.blend(start, end, n / 200) for n in range(40)})
    steps = [[int(Path(name).stem) for name in group] for group in library.groups()]
    assert steps
    assert max(max(group) - min(group) for group in steps) <= 6  # of 200: a few levels at most


def test_the_one_to_keep_has_the_most_real_detail_then_the_least_loss_then_the_most_years(
    library, real
):
    cat = real("chelsea")
    library.add(
        {
            "enlarged.png": scaled(cat, 2, Image.Resampling.BICUBIC),
            "enlarged blocks.jpg": scaled(cat, 3, Image.Resampling.NEAREST),
            "enlarged from small.png": scaled(scaled(cat, 0.6), 2.5),
            "small.png": scaled(cat, 0.5),
            "rough.jpg": (cat, {"quality": 60}),
            "old.jpg": cat,
            "young mirrored.jpg": ImageOps.mirror(cat),
        }
    )
    shutil.copy(library.folder / "old.jpg", library.folder / "a twin.jpg")
    library.collection.add([library.folder / "a twin.jpg"])
    members = library.members()
    assert next(iter(members)) == "old.jpg"
    assert {name: member.differences for name, member in members.items()} == {
        "old.jpg": (),
        "a twin.jpg": ("identical file",),
        "young mirrored.jpg": ("saved again", "mirrored"),
        "rough.jpg": ("more compressed",),
        "small.png": ("smaller",),
        "enlarged.png": ("enlarged",),
        "enlarged blocks.jpg": ("enlarged",),
        "enlarged from small.png": ("enlarged",),
    }
    assert all(member.verified for member in members.values())
    assert members["small.png"].picture["width"] == 226


def test_a_screenshot_of_a_jpeg_is_no_better_than_the_jpeg(library, real):
    library.add({"photo.jpg": real("coffee")})
    with Image.open(library.folder / "photo.jpg") as shown:
        library.add({"screenshot.png": shown})
    assert library.groups() == [["photo.jpg", "screenshot.png"]]
    library.add({"lossless.png": real("coffee")})
    assert library.groups()[0][0] == "lossless.png"


def test_large_files_are_judged_by_their_own_detail(library):
    rng = np.random.default_rng(0)
    smooth = np.asarray(Image.fromarray(photo(3)).resize((2100, 1600)), np.int16)
    large = Image.fromarray(
        (smooth + rng.integers(-9, 10, (1600, 2100, 1))).clip(0, 255).astype("u1")
    )
    library.add({"half.jpg": scaled(large, 0.5), "large.jpg": large})
    with Image.open(library.folder / "large.jpg") as shown:
        library.add({"screenshot.bmp": shown})
    assert library.groups() == [["large.jpg", "screenshot.bmp", "half.jpg"]]


def test_links_are_no_copies(library):
    names = ("a link.png", "b.png", "c hard link.png", "d copy.png")
    link, file, hard_link, copy = (library.folder / name for name in names)
    library.add({file.name: Image.fromarray(photo(0))})
    link.symlink_to(file)
    hard_link.hardlink_to(file)
    library.collection.add([link, hard_link])
    assert library.groups() == library.groups(edits=True) == []
    library.add({copy.name: Image.fromarray(photo(0))})
    assert library.groups() == library.groups(edits=True) == [[file.name, copy.name]]


def by_manifest(collection, paths):
    manifest = paths[0].parent.parent / "list.jsonl"
    rows = [json.dumps({"id": path.name, "uri": str(path)}) for path in paths]
    manifest.write_text("\n".join(rows))
    index_manifest(collection, manifest)


WAYS_IN = {
    "folder": lambda collection, paths: index_paths(collection, [paths[0].parent]),
    "paths": lambda collection, paths: collection.add(paths),
    "paths with ids": lambda collection, paths: collection.add(paths, [p.name for p in paths]),
    "manifest": by_manifest,
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_a_file_that_is_gone_or_changed_is_never_listed(library, way):
    paths = [library.folder / f"{name}.png" for name in ("a", "b", "changed", "gone")]
    for path in paths:
        Image.fromarray(photo(0)).save(path)
    WAYS_IN[way](library.collection, paths)
    Image.fromarray(photo(1)).save(paths[2])
    paths[3].unlink()
    paths[1].touch()
    assert library.groups() == library.groups(edits=True) == [["a.png", "b.png"]]
    assert library.members()["b.png"].verified


def test_a_row_without_a_file_is_never_the_one_to_keep(library):
    library.add({"small.png": scaled(Image.fromarray(photo(0)), 0.75)})
    library.collection.add([photo(0)], ["a"])
    assert [(n, m.verified) for n, m in library.members().items()] == [
        ("small.png", False),
        ("a", False),
    ]


def test_the_copies_of_one_picture_stored_or_not(library, real, tmp_path):
    cat, coffee = real("chelsea"), real("coffee")
    library.add({"cat.jpg": cat, "small.jpg": scaled(cat, 0.5), "a.jpg": coffee, "b.jpg": coffee})
    scaled(cat, 0.7).save(tmp_path / "outside.png")
    (tmp_path / "link.jpg").symlink_to(small := library.folder / "small.jpg")
    for stored in (small, Stored(small), tmp_path / "link.jpg"):
        assert library.groups(image=stored) == [["cat.jpg", "small.jpg"]]
    assert library.groups(image=tmp_path / "outside.png") == [
        ["cat.jpg", "outside.png", "small.jpg"]
    ]
    assert list(library.members(image=scaled(cat, 0.7))) == ["cat.jpg", "", "small.jpg"]
    assert library.groups(image=real("astronaut")) == []


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_planes_agree_with_their_slow_twin(orientation):
    pixels = np.random.default_rng(0).integers(0, 256, (7, 10, 4), np.uint8)
    red, green, blue, alpha = np.moveaxis(oriented(pixels, orientation) / 1, 2, 0)
    luma, seen = 0.299 * red + 0.587 * green + 0.114 * blue, alpha / 255
    exact = [luma * seen + 128 * (1 - seen), (blue - luma) / 1.772 * seen]
    exact = np.dstack([*exact, (red - luma) / 1.402 * seen, alpha])
    fine = exact.repeat(3, axis=0).repeat(4, axis=1)
    means = fine.reshape(3, len(exact), 4, -1, 4).mean(axis=(1, 3))
    np.testing.assert_allclose(planes_of(pixels, 3, 4, orientation), means, atol=0.01)


def test_two_shades_saved_alike_are_no_copies(library, real):
    shades = [
        ImageOps.expand(real("coffee").resize((120, 80)), (0, 0, 160, 80), "white") for _ in "ab"
    ]
    for picture, shade in zip(shades, ("#b03848", "#a83c50"), strict=True):
        ImageDraw.Draw(picture).rectangle((20, 20, 32, 36), shade)
    library.add({"a.jpg": shades[0], "b.jpg": shades[1]})
    with Image.open(library.folder / "a.jpg") as saved:
        library.add({"a again.jpg": saved})
    assert library.groups() == [["a.jpg", "a again.jpg"]]


@pytest.mark.parametrize("turn", list(Image.Transpose))
def test_an_enlargement_is_known_in_every_orientation(library, real, turn):
    picture = Image.new("RGB", (300, 200), "#406080")
    picture.paste(real("coffee").crop((200, 150, 280, 210)), (20, 10))
    library.add({"small.png": scaled(picture, 0.5).transpose(turn), "real.png": picture})
    library.add({"enlarged.png": scaled(picture, 2).transpose(turn)})
    assert library.groups() == [["real.png", "enlarged.png", "small.png"]]


def test_a_good_jpeg_is_kept_before_a_small_webp_and_a_gif(library, real):
    cat = real("chelsea")
    library.add({"a.gif": cat, "b.webp": (cat, {"quality": 70}), "c.jpg": cat})
    assert library.groups()[0][:2] == ["c.jpg", "b.webp"]
    assert library.groups(edits=True) == [["c.jpg", "b.webp", "a.gif"]]


def test_a_photo_saved_alike_from_a_slightly_other_source_is_a_copy(library, real):
    pixels = np.array(real("coffee"))
    library.add({"a.jpg": Image.fromarray(pixels)}, quality=85)
    pixels[::5, ::7] ^= 1
    library.add({"b.jpg": Image.fromarray(pixels)}, quality=85)
    assert library.groups() == [["a.jpg", "b.jpg"]]
