import numpy as np
import pytest
from skimage.measure import label

from pictures import flat, photo
from proxhist_plugin.default.backdrop import _flood, backdrop


def blocks(rgb):
    return np.dstack([rgb, np.full((64, 64), 255)]).astype(np.uint8)


def shop(subject, behind=(255, 255, 255)):
    picture = blocks(flat(behind))
    picture[12:64, 20:44, :3] = subject
    return picture


SUBJECT = np.zeros((64, 64), bool)
SUBJECT[12:64, 20:44] = True


@pytest.mark.parametrize("behind", [(255, 255, 255), (0, 0, 0), (90, 160, 220)])
def test_the_backdrop_is_all_but_the_subject(behind):
    assert (backdrop(shop((200, 30, 30), behind)) == ~SUBJECT).all()


def test_studio_lighting_is_still_a_backdrop():
    picture = blocks(np.tile(np.linspace(205, 235, 64)[:, None, None], (1, 64, 3)))
    picture[SUBJECT, :3] = (200, 30, 30)
    assert (backdrop(picture) == ~SUBJECT).all()


def test_white_in_the_subject_and_a_white_shirt_survive():
    logo = shop((200, 30, 30))
    logo[30:40, 26:38] = 255
    assert (backdrop(logo) == ~SUBJECT).all()
    assert not backdrop(shop((246, 246, 246)))[13:, 21:43].any()


def test_pictures_without_a_backdrop():
    framed, halves, cut_out = blocks(photo(0, (64, 64))), blocks(flat((255, 0, 0))), shop(99)
    framed[[0, -1], :, :3] = framed[:, [0, -1], :3] = 0
    halves[:32] = 255
    cut_out[~SUBJECT] = 0
    for picture in (blocks(photo(0, (64, 64))), framed, halves, cut_out, blocks(flat((9, 9, 9)))):
        assert not backdrop(picture).any()


@pytest.mark.parametrize("seed", range(10))
def test_mirroring_and_turning_commute(seed):
    rng = np.random.default_rng(seed)
    picture = blocks(rng.integers(247, 256, (64, 64, 1)).repeat(3, axis=2))
    for y, x in rng.integers(0, 56, (6, 2)):
        picture[y : y + 12, x : x + 9, :3] = rng.integers(200, 256)
    found = backdrop(picture)
    assert 0 < found.mean() < 1
    for move in (np.fliplr, np.rot90):
        assert (backdrop(move(picture).copy()) == move(found)).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_flood_agrees_with_connected_components(seed):
    passable = np.random.default_rng(seed).random((64, 64)) < 0.6
    parts = label(passable, connectivity=1)
    reached = passable & np.isin(parts, [parts[0], parts[-1], parts[:, 0], parts[:, -1]])

    def words(mask):
        return np.packbits(mask, axis=1, bitorder="little").view("<u8")[:, 0].copy()

    assert (_flood(words(passable)) == words(reached)).all()
