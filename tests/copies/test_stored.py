"""Proposing from what is stored, and judging rows that have no file."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pictures import flat, photo
from proxhist_index import Collection
from proxhist_index.copies.forest import cluster_numbers
from proxhist_index.copies.signatures import are_alike, signatures
from proxhist_plugin import Descriptor, UsageError
from proxhist_plugin.default.extractor import ProxhistExtractor
from proxhist_plugin.errors import DamagedRowWarning
from proxhist_plugin.store import Row


def jpeg(image):
    data = io.BytesIO()
    image.save(data, "JPEG", quality=70)
    return data.getvalue()


def in_format_1(fex, image):
    descriptor = fex.extract(image)
    thumbnail = fex.compositions(fex.unpack([descriptor])).thumbnail.tobytes()
    return Descriptor("proxhist", 1, descriptor.settings, descriptor.payload[:2640] + thumbnail)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_copies_are_grouped_and_nothing_else(empty, mode):
    images = {str(seed): Image.fromarray(photo(seed)).convert(mode) for seed in range(150)}
    images |= {
        "0 half": images["0"].resize((64, 48)),
        "0 jpeg": jpeg(images["0"]),
        "1 mirrored": ImageOps.mirror(images["1"]),
        "2 turned": images["2"].rotate(90, expand=True),
    }
    empty.add(list(images.values()), list(images), [{"jpeg": "jpeg" in id_} for id_ in images])
    pairs = [["1", "1 mirrored"], ["2", "2 turned"]]
    assert empty.duplicates() == [["0", "0 jpeg", "0 half"], *pairs]
    assert empty.duplicates({"jpeg": False}, workers=1) == [["0", "0 half"], *pairs]
    assert empty.duplicates(threshold=0) == pairs
    assert not any(member.verified for group in empty.duplicate_details() for member in group)
    assert len(empty) == 154


def test_the_same_colors_rearranged_or_the_same_light_recolored_are_no_copies(empty):
    badge = photo(0)
    badge[40:50, 60:70] = 255 - badge[40:50, 60:70]
    equally_bright = [flat((200, 50, 50)), flat((50, 126, 50)), flat((95, 95, 95))]
    empty.add([photo(0), np.roll(photo(0), 40, axis=1), badge, *equally_bright], range(6))
    assert empty.duplicates() == []


def test_small_emblems_tell_wallpapers_apart_without_their_files(empty):
    for word in ("ABC", "xyz", "471"):
        wall = Image.new("RGB", (960, 540))
        ImageDraw.Draw(wall).text((480, 270), word, "white", ImageFont.load_default(30), "mm")
        empty.add([wall], [word])
    assert empty.duplicates() == empty.duplicates(edits=True) == []


def test_versions_without_files_are_not_verified(empty, real):
    cat = real("chelsea")
    empty.add([cat, cat.crop((50, 0, 350, 300)), real("coffee")], ["cat", "square", "coffee"])
    ((first, crop),) = empty.duplicate_details(edits=True)
    assert (first.id, crop.id, crop.verified) == ("cat", "square", False)
    assert crop.box == pytest.approx((50, 0, 350, 300), abs=4)


def test_an_id_that_only_looks_like_a_path_is_reported(empty):
    empty.add([photo(0)] * 2, ["/products/1.jpg", "/products/2.jpg"])
    assert empty.duplicates() == [["/products/1.jpg", "/products/2.jpg"]]


def test_rows_of_format_1_are_found_beside_newer_ones(empty, fex):
    old = [in_format_1(fex, image) for image in (photo(0), np.rot90(photo(0)), photo(1))]
    empty.add([*old, photo(0), photo(2)], ["old", "old turned", "old other", "new", "new other"])
    assert empty.duplicates() == empty.duplicates(edits=True) == [["new", "old", "old turned"]]


def test_an_extractor_without_grids_still_finds_copies(tmp_path):
    class Gridless(ProxhistExtractor):
        def compositions(self, measurements):
            return replace(super().compositions(measurements), grids=None)

    with Collection.open(tmp_path / "db", extractor=Gridless()) as collection:
        collection.add([photo(0), photo(0)[:, ::-1], photo(1)], ["a", "b", "c"])
        assert collection.duplicates() == collection.duplicates(edits=True) == [["a", "b"]]


@pytest.mark.parametrize("edits", [False, True])
def test_a_damaged_row_is_left_out_with_a_warning(empty, monkeypatch, edits):
    empty.add([photo(0)] * 2, ["a", "b"])
    pages = [*empty.store.scan(), [Row("damaged", b"\x95", {})]]
    monkeypatch.setattr(type(empty.store), "scan", lambda *_: iter(pages))
    with pytest.warns(DamagedRowWarning, match="left out 1 of"):
        assert empty.duplicates(edits=edits) == [["a", "b"]]


def test_nothing_is_found_in_an_empty_collection_or_among_one_row(empty):
    for rows in ([], [photo(0)]):
        empty.add(rows, ["a"][: len(rows)])
        assert empty.duplicates(edits=True) == empty.duplicates(image=photo(1), edits=True) == []


def test_progress_reaches_the_end_of_each_counted_stage(empty):
    empty.add([photo(0), photo(0), photo(1)], range(3))
    last = {}
    empty.duplicates(edits=True, progress=lambda stage, *counts: last.update({stage: counts}))
    assert (last["reading"], last["comparing"], last["aligning"]) == ((3, 3), (2, 2), (1, 1))


@pytest.fixture(scope="module")
def signed(fex):
    descriptors = [fex.extract(photo(seed, (48, 48))) for seed in range(300)]
    return signatures(fex.compositions(fex.unpack(descriptors)))


def test_keys_are_never_further_apart_than_thumbnails(signed):
    keys, luma = signed[0], signed[1]["thumbnail"].astype(float)
    for n in range(100):
        views = [np.rot90(side, t) for side in (luma[n + 1], luma[n + 1].T) for t in range(4)]
        least = min(np.sqrt(np.mean((luma[n] - view) ** 2)) for view in views)
        assert np.linalg.norm(keys[n] - keys[n + 1]) <= least + 1e-3


def test_the_check_agrees_with_its_formula(signed):
    rng, outcomes = np.random.default_rng(0), set()
    for n in range(100):
        pair = signed[1][[n, n]]
        luma = pair["thumbnail"][0].astype(int)
        noisy = np.clip(luma + np.rint(rng.normal(0, rng.uniform(1, 3), luma.shape)), 0, 255)
        pair["thumbnail"][1] = np.rot90(noisy[:: (-1) ** (n // 4)], n)
        squares, allowed = (noisy - luma) ** 2, 0.05**2 * float(pair["contrast"][0])
        expected = squares.mean() <= allowed and squares.max() <= 36 * allowed
        assert are_alike(pair[0], pair[1], 0.05) == expected
        outcomes.add(expected)
    assert outcomes == {False, True}


def test_thousands_of_identical_rows_hide_no_other_pair(signed):
    rows = np.random.default_rng(0).permutation(np.r_[[0] * 20000, 1:300, 1:300])
    numbers = cluster_numbers(signed[0][rows], signed[1][rows], 0.05, 1)
    assert (rows[numbers] == rows).all()
    assert len(set(numbers)) == 300


@pytest.mark.parametrize("threshold", [-0.1, 2, float("nan"), "0.1"])
def test_a_bad_threshold_is_refused(empty, threshold):
    with pytest.raises(UsageError, match="threshold"):
        empty.duplicates(threshold=threshold)
