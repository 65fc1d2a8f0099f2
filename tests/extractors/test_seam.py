"""What every built-in extractor promises."""

import dataclasses
import io
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from pictures import flat, photo
from proxhist_plugin import (
    CapabilityError,
    DescriptorError,
    ImageError,
    UsageError,
    get_extractor,
)

NAMES = [
    "proxhist",
    "proxhist-2009",
    "correlogram",
    "auto-correlogram",
    "mpeg7-dcd",
    "hsv-histogram",
]
PICTURES = [*(photo(seed) for seed in range(8)), flat((0, 0, 0)), flat((255, 0, 0), (1, 1))]


@pytest.fixture(scope="module", params=NAMES)
def each(request):
    return get_extractor(request.param)


@pytest.fixture(scope="module")
def described(each):
    return [each.extract(picture) for picture in PICTURES]


def test_every_kind_of_source_gives_one_descriptor(each, described, tmp_path):
    image, path = Image.fromarray(PICTURES[0]), tmp_path / "a.png"
    image.save(path)
    for source in (image, path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes())):
        assert each.extract(source) == described[0]


def test_opencv_arrays(each, described):
    bgr = PICTURES[0][..., ::-1].copy()
    assert each.extract(bgr, channel_order="bgr") == described[0] != each.extract(bgr)
    assert list(each.extract_many([bgr], channel_order="bgr")) == described[:1]


def test_what_hides_under_transparent_pixels_does_not_count(each):
    left = np.dstack([flat((200, 30, 30), (256, 256)), np.zeros((256, 256), np.uint8)])
    left[:, :128, 3], left[:, 128:, :3] = 255, (0, 0, 255)
    red, cut_out, blue = map(each.extract, (flat((200, 30, 30)), left, flat((0, 0, 255))))
    assert each.distance(cut_out, red) < 0.25 * each.distance(cut_out, blue)


def test_distances_are_symmetric_and_zero_to_itself(each, described):
    matrix = np.array([[each.distance(a, b) for b in described] for a in described])
    assert np.allclose(matrix, matrix.T, atol=1e-5)
    assert np.abs(matrix.diagonal()).max() <= 1e-5
    assert matrix[np.triu_indices(len(matrix), 1)].min() > 1e-3


def test_a_batch_scores_as_pairs_do(each, described):
    records = each.records(described)
    assert each.score(records[0], records).tolist() == [
        each.distance(described[0], d) for d in described
    ]


def test_no_records(each, described):
    empty = each.records([])
    assert each.score(each.records(described)[0], empty).shape == (0,)
    assert each.summarize(empty).shape == (0, each.summary_length)


def test_summaries_are_unit_vectors_that_find_a_copy(each, described):
    summaries = each.summarize(each.records(described))
    assert (summaries.dtype, summaries.shape) == (np.float32, (len(PICTURES), each.summary_length))
    assert np.allclose(np.linalg.norm(summaries, axis=1), 1, atol=1e-5)
    assert np.allclose(each.summary(described[3]), summaries[3], atol=1e-4)
    for n in range(8):
        assert (summaries @ each.summary(each.extract(PICTURES[n][2:, 2:]))).argmax() == n


def test_threads_share_one_extractor(each, described):
    def work(picture):
        descriptor = each.extract(picture)
        return (
            descriptor,
            each.distance(descriptor, described[0]),
            each.summary(descriptor).tolist(),
        )

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, PICTURES * 4)) == list(map(work, PICTURES)) * 4


def test_an_extractor_can_travel_to_another_process(each, described):
    twin = pickle.loads(pickle.dumps(each))
    assert twin.extract(PICTURES[0]) == described[0]
    assert twin.distance(*described[:2]) == each.distance(*described[:2])


@pytest.mark.parametrize("workers", [1, 3])
def test_extract_many_keeps_order_and_reads_little_ahead(each, described, workers):
    taken = itertools.count()
    endless = (PICTURES[n % len(PICTURES)] for n in taken)
    results = each.extract_many(endless, workers=workers)
    assert list(itertools.islice(results, len(PICTURES))) == described
    assert next(taken) < 200


@pytest.mark.parametrize("workers", [1, 3])
def test_extract_many_names_a_bad_input_in_its_turn(each, described, workers, tmp_path):
    inputs = [PICTURES[0], tmp_path / "gone.jpg", b"no picture", PICTURES[1]]
    first, gone, junk, last = each.extract_many(inputs, workers=workers, errors="return")
    assert [first, last] == described[:2]
    assert "gone.jpg" in str(gone) and "input 2" in str(junk)
    results = each.extract_many(inputs, workers=workers)
    assert next(results) == described[0]
    with pytest.raises(ImageError, match=r"gone\.jpg"):
        next(results)


def test_penalties_add_up_or_are_refused_by_name(each, described):
    a, b = described[:2]
    if each.name in ("proxhist", "proxhist-2009"):
        assert sum(each.penalties(a, b).values()) == pytest.approx(each.distance(a, b))
        assert each.distance(a, b, each.default_weights) == pytest.approx(each.distance(a, b))
        return
    for call in (lambda: each.penalties(a, b), lambda: each.distance(a, b, (1, 1, 1))):
        with pytest.raises(CapabilityError, match=f"{each.name} lacks .*penalties"):
            call()


def test_settings_round_trip_and_an_unknown_one_is_named(each):
    as_typed = {key: str(value) for key, value in each.setting_values().items()}
    assert get_extractor(each.name, **as_typed).settings == each.settings
    with pytest.raises(UsageError, match="no setting 'colour'"):
        get_extractor(each.name, colour=1)


def test_bytes_round_trip(each, described):
    assert [each.from_bytes(each.to_bytes(d)) for d in described] == described


def test_foreign_descriptors_are_refused(each, described):
    other = get_extractor(NAMES[NAMES.index(each.name) - 1])
    with pytest.raises(DescriptorError, match=other.name):
        each.distance(described[0], other.extract(PICTURES[0]))
    with pytest.raises(DescriptorError, match="version 99"):
        each.from_bytes(dataclasses.replace(described[0], version=99).to_bytes())


def test_damaged_bytes_are_refused(each, described):
    data, rng = described[0].to_bytes(), np.random.default_rng(0)
    damaged = [data[:n] for n in (*range(60), len(data) - 1)] + [data + b"\0"]
    damaged += [rng.bytes(n) for n in range(200)]
    for position in (*range(80), *rng.integers(len(data), size=100)):
        for bit in range(8):
            damaged.append(
                data[:position] + bytes([data[position] ^ 1 << bit]) + data[position + 1 :]
            )
    for bad in damaged:
        with pytest.raises(DescriptorError):
            each.from_bytes(bad)


def arbitrary_payloads(payload, rng):
    yield from (bytes([value]) * len(payload) for value in (0, 1, 127, 128, 255))
    yield from (rng.bytes(len(payload)) for _ in range(50))
    for _ in range(400):
        changed = np.frombuffer(payload, np.uint8).copy()
        places = rng.integers(rng.choice([min(128, len(changed)), len(changed)]), size=3)
        changed[places] = rng.choice([0, 1, 126, 128, 254, 255], size=3)
        yield changed.tobytes()


@pytest.mark.filterwarnings("error")
def test_any_payload_with_a_valid_checksum_is_refused_or_scores(each, described):
    accepted = 0
    for payload in arbitrary_payloads(described[0].payload, np.random.default_rng(0)):
        try:
            odd = each.from_bytes(dataclasses.replace(described[0], payload=payload).to_bytes())
        except DescriptorError:
            continue
        accepted += 1
        assert np.isfinite([each.distance(odd, described[0]), each.distance(odd, odd)]).all()
        assert np.linalg.norm(each.summary(odd)) == pytest.approx(1, abs=1e-4)
    assert accepted
