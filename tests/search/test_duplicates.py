import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from pictures import flat, photo
from proxhist_index.duplicates.fingerprints import are_copies, fingerprints
from proxhist_index.duplicates.forest import group_numbers
from proxhist_plugin import UsageError


def jpeg(image):
    data = io.BytesIO()
    image.save(data, "JPEG", quality=70)
    return data.getvalue()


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
    assert empty.duplicates() == [["0", "0 half", "0 jpeg"], *pairs]
    assert empty.duplicates({"jpeg": False}, workers=1) == [["0", "0 half"], *pairs]
    assert empty.duplicates(threshold=0) == pairs
    assert len(empty) == 154


def test_the_same_colors_rearranged_or_the_same_light_recolored_are_no_copies(empty):
    badge = photo(0)
    badge[40:50, 60:70] = 255 - badge[40:50, 60:70]
    equally_bright = [flat((200, 50, 50)), flat((50, 126, 50)), flat((95, 95, 95))]
    empty.add([photo(0), np.roll(photo(0), 40, axis=1), badge, *equally_bright], range(6))
    assert empty.duplicates() == []


def test_links_and_missing_files_are_never_reported(empty, tmp_path):
    names = ("a link.png", "b.png", "c hard link.png", "d gone.png", "e copy.png")
    link, file, hard_link, gone, copy = (tmp_path / name for name in names)
    for path in (file, gone, copy):
        Image.fromarray(photo(0)).save(path)
    link.symlink_to(file)
    hard_link.hardlink_to(file)
    empty.add([link, file, hard_link, gone])
    gone.unlink()
    assert empty.duplicates() == []
    empty.add([copy])
    assert empty.duplicates() == [[str(file), str(copy)]]


def test_an_id_that_only_looks_like_a_path_is_reported(empty):
    empty.add([photo(0)] * 2, ["/products/1.jpg", "/products/2.jpg"])
    assert empty.duplicates() == [["/products/1.jpg", "/products/2.jpg"]]


@pytest.fixture(scope="module")
def prints(fex, descriptors):
    return fingerprints(fex.compositions(fex.unpack(descriptors)))


def test_keys_are_never_further_apart_than_thumbnails(prints):
    keys, luma = prints[0], prints[1]["thumbnail"].astype(float)
    for n in range(100):
        views = [np.rot90(side, t) for side in (luma[n + 1], luma[n + 1].T) for t in range(4)]
        least = min(np.sqrt(np.mean((luma[n] - view) ** 2)) for view in views)
        assert np.linalg.norm(keys[n] - keys[n + 1]) <= least + 1e-3


def test_the_check_agrees_with_its_formula(prints):
    rng, outcomes = np.random.default_rng(0), set()
    for n in range(100):
        pair = prints[1][[n, n]]
        luma = pair["thumbnail"][0].astype(int)
        noisy = np.clip(luma + np.rint(rng.normal(0, rng.uniform(1, 3), luma.shape)), 0, 255)
        pair["thumbnail"][1] = np.rot90(noisy[:: (-1) ** (n // 4)], n)
        squares, allowed = (noisy - luma) ** 2, 0.05**2 * float(pair["contrast"][0])
        expected = squares.mean() <= allowed and squares.max() <= 36 * allowed
        assert are_copies(pair[0], pair[1], 0.05) == expected
        outcomes.add(expected)
    assert outcomes == {False, True}


def test_thousands_of_identical_rows_hide_no_other_pair(prints):
    rows = np.random.default_rng(0).permutation(np.r_[[0] * 20000, 1:600, 1:600])
    numbers = group_numbers(np.ascontiguousarray(prints[0][rows]), prints[1][rows], 0.05, 1)
    assert (rows[numbers] == rows).all()
    assert len(set(numbers)) == 600


@pytest.mark.parametrize("threshold", [-0.1, 2, float("nan"), "0.1"])
def test_a_bad_threshold_is_refused(empty, threshold):
    with pytest.raises(UsageError, match="threshold"):
        empty.duplicates(threshold=threshold)
