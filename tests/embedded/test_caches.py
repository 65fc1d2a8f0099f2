"""Whatever happens to a cache, answers stay right and the file is made again."""

import dataclasses
import shutil

import numpy as np
import pytest

from embedded import toy
from proxhist_index.embedded import kernels
from proxhist_index.embedded.slot_files import VectorFile
from proxhist_plugin.store import Batch, Row

KINDS = ["vectors", "records", "faiss"]


def cache_file(folder, kind):
    (path,) = folder.glob(f"cache/*.{kind}")
    return path


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 4]) + data[middle + 1 :]


DAMAGES = {
    "emptied": lambda data: b"",
    "cut off": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "shifted": lambda data: data[4:] + data[:4],
    "one bit": flip_a_bit,
    "noise": lambda data: np.random.default_rng(0).bytes(len(data)),
}


def refuse(rows):
    raise AssertionError("sound caches were made again")


def assert_heals(folder, points):
    reader = toy.open_store(folder, read_only=True)
    toy.shortlist(reader, points[0], len(points) - 1)  # reads every vector
    toy.assert_answers(reader, points)
    toy.assert_answers(toy.open_store(folder, derive=refuse), points)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_made_again(folder, points, kind, damage):
    path = cache_file(folder, kind)
    before = path.read_bytes()
    path.write_bytes(DAMAGES[damage](before))
    assert_heals(folder, points)
    used = len(before) * 64 // 65  # the rest is spare room
    assert path.read_bytes()[:used] == before[:used]


def test_deleted_caches_are_made_again(folder, points):
    shutil.rmtree(folder / "cache")
    assert_heals(folder, points)
    assert cache_file(folder, "faiss").stat().st_size


def test_caches_may_be_deleted_under_a_writer(folder, points):
    store, more = toy.open_store(folder), toy.vectors(100, seed=1)
    toy.assert_answers(store, points)
    shutil.rmtree(folder / "cache")
    toy.put(store, more, 600)
    toy.assert_answers(store, np.vstack([points, more]))


@pytest.mark.parametrize("kind", KINDS)
def test_the_file_of_a_copy_that_went_its_own_way_is_not_believed(folder, points, kind):
    twin = shutil.copytree(folder, folder.with_name("twin"))
    for seed, path in enumerate([twin, folder], 1):
        store, more = toy.open_store(path), toy.vectors(300, seed)
        toy.put(store, more, 600)
        store.close()
    theirs = shutil.copy(cache_file(twin, kind), folder / "cache")
    assert_heals(folder, np.vstack([points, more]))
    assert cache_file(folder, kind) == folder / theirs
    assert cache_file(folder, kind).read_bytes() != cache_file(twin, kind).read_bytes()


def test_stale_caches_bring_back_no_replaced_row(folder, points):
    stale = shutil.copytree(folder / "cache", folder.with_name("stale"))
    store, more = toy.open_store(folder), toy.vectors(100, seed=1)
    toy.put(store, more, 500)
    store.close()
    shutil.copytree(stale, folder / "cache", dirs_exist_ok=True)
    assert_heals(folder, np.vstack([points[:500], more]))


def test_an_interrupted_change_of_summaries_is_never_searched(folder, points):
    def negate(rows):
        negated = [(-np.frombuffer(row.descriptor, np.float32)).tobytes() for row in rows]
        return Batch(rows, toy.derive([Row("", data, {}) for data in negated]).spaces)

    header = dataclasses.replace(toy.SCHEMA.header, summary_version="2")
    with pytest.raises(AssertionError):
        toy.open_store(folder, header=header, derive=refuse)
    toy.assert_answers(toy.open_store(folder, derive=refuse), points)
    store = toy.open_store(folder, header=header, derive=negate)
    toy.assert_answers(store, -points)
    assert store.header() == header
    assert len(list(folder.glob("cache/toy*"))) == 3


def test_every_bit_of_an_entry_is_under_its_checksum():
    entry = np.random.default_rng(0).integers(0, 2**32, (1, 41), dtype=np.uint32)
    flipped = entry.repeat(40 * 32, axis=0)
    for bit, words in enumerate(flipped):
        words[bit // 32] ^= np.uint32(1 << bit % 32)
    kernels.set_checksums(entry, np.array([2]), 7)
    kernels.set_checksums(flipped, np.full(len(flipped), 2), 7)
    assert entry[0, -1] not in flipped[:, -1]


def test_stored_vectors_score_like_the_originals(tmp_path, points):
    file, slots = VectorFile(tmp_path / "v", toy.DIMENSION, ""), np.arange(len(points))
    scaled = points * np.geomspace(1e-3, 1e3, len(points), dtype=np.float32)[:, None]
    file.write(slots, 2 * slots, file.encode(scaled))
    scores = file.scores(slots, 2 * slots, file.padded(points[0]))
    assert np.all(np.abs(scores - scaled @ points[0]) < 0.01 * np.linalg.norm(scaled, axis=1))
