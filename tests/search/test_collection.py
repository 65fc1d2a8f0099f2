import datetime
import io
import weakref
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pictures import flat, photo
from proxhist_index import Collection
from proxhist_plugin import (
    AddError,
    CollectionError,
    DescriptorError,
    PluginError,
    UsageError,
    get_extractor,
)


def test_every_form_of_a_picture_is_stored_alike(empty, fex, tmp_path):
    array, path = photo(1), tmp_path / "a.png"
    Image.fromarray(array).save(path)
    expected = fex.extract(array)
    forms = [array, path, path.read_bytes(), io.BytesIO(path.read_bytes()), Image.fromarray(array)]
    forms += [expected, expected.to_bytes(), memoryview(expected.to_bytes())]
    assert empty.add(forms, range(8)).added == list("01234567")
    empty.add([array[..., ::-1]], ["bgr"], channel_order="bgr")
    empty.add(np.stack([array, array]), np.array([20, 21]))
    assert [item.descriptor for item in empty.items()] == [expected] * 11


def test_a_path_is_its_own_id(empty, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photo(1)).save("a.png")
    empty.add(["a.png", Path("./a.png")])
    assert [item.id for item in empty.items()] == [str(tmp_path / "a.png")]
    assert tmp_path / "a.png" in empty
    with pytest.raises(UsageError, match="pass ids="):
        empty.add([photo(1)])


def test_replace_update_get_and_delete(empty, descriptors):
    assert empty
    empty.add(descriptors[:3], [1, "2", "1"], [{"v": 0}, None, {"v": 2}])
    assert len(empty) == 2
    one, missing, again = empty.get([1, "x", "1"])
    assert (one.descriptor, one.metadata, missing, again) == (descriptors[2], {"v": 2}, None, one)
    empty.update([2], [{"v": 9}])
    assert [item.id for item in empty.items({"v": 9})] == ["2"]
    assert empty.delete({1, "1", "x"}) == 1
    assert (1 in empty, 2 in empty) == (False, True)


def test_an_update_with_an_unknown_id_changes_nothing(empty, descriptors):
    empty.add(descriptors[:1], ["a"], [{"v": 1}])
    with pytest.raises(UsageError, match="no id 'b'"):
        empty.update(["a", "b"], [{"v": 2}, {"v": 3}])
    assert empty.get(["a"])[0].metadata == {"v": 1}


def test_numpy_values_become_json(empty, descriptors):
    given = {"i": np.int64(3), "f": np.float32(0.5), "b": np.True_, "a": np.arange(2), "t": (1, {})}
    empty.add(descriptors[:1], ["a"], [given])
    stored = empty.get(["a"])[0].metadata
    assert stored == {"i": 3, "f": 0.5, "b": True, "a": [0, 1], "t": [1, {}]}
    assert stored["b"] is True


CYCLE = {}
CYCLE["self"] = CYCLE


@pytest.mark.parametrize(
    ("ids", "metadata", "message"),
    [
        ("ab", None, "ids must be a list"),
        ({"a", "b"}, None, "must have an order"),
        (["a"], None, "2 images, 1 ids"),
        (["a", "b"], [{}], "1 metadata"),
        (["a", ""], None, "input 1: an id has 1 to"),
        (["a", "b" * 5000], None, "an id has 1 to"),
        (["a", 1.5], None, "text or a whole number"),
        (["a", True], None, "text or a whole number"),
        (["a", "b"], {"k": 1, "l": 2}, "metadata must be a list"),
        (["a", "b"], [{}, "x"], "is a dict"),
        (["a", "b"], [{}, {"price": float("nan")}], "'price' is nan"),
        (["a", "b"], [{}, {"price": [np.float32("inf")]}], "'price' is inf"),
        (["a", "b"], [{}, {"day": datetime.timedelta(1)}], "'day' is a timedelta"),
        (["a", "b"], [{}, {"day": np.timedelta64(0, "ns")}], "'day' is a timedelta64"),
        (["a", "b"], [{}, {1: 2}], "keys are text"),
        (["a", "b"], [{}, CYCLE], "nested deeper"),
        (["a", "b"], [{}, {"text": "x" * 10**6}], "past the limit"),
    ],
)
@pytest.mark.parametrize("kind", [list, np.stack])
def test_bad_columns_are_refused_before_anything_is_stored(
    empty, monkeypatch, kind, ids, metadata, message
):
    monkeypatch.setattr(type(empty.store), "batch_size", 1)
    with pytest.raises(UsageError, match=message):
        empty.add(kind([photo(0), photo(1)]), ids, metadata, workers=1)
    assert len(empty) == 0


@pytest.mark.parametrize("one", ["a.jpg", Path("a.jpg"), b"x", io.BytesIO(), flat((1, 2, 3))])
def test_one_picture_is_not_a_list(empty, one):
    with pytest.raises(UsageError, match="must be a list"):
        empty.add(one)
    with pytest.raises(UsageError, match="must be a list"):
        empty.search_many(one)


def test_one_id_is_not_a_list(empty, descriptors):
    empty.add(descriptors[:2], ["a", "b"])
    with pytest.raises(UsageError, match="must be a list"):
        empty.delete("ab")
    assert len(empty) == 2


def test_lazy_columns_that_differ_in_length(empty, descriptors):
    with pytest.raises(UsageError, match="ids ended after 2"):
        empty.add(iter(descriptors[:3]), iter("ab"))


def test_a_stream_is_not_held_in_memory(empty, monkeypatch):
    monkeypatch.setattr(type(empty.store), "batch_size", 50)
    made, most = [], 0

    def stream():
        nonlocal most
        for n in range(400):
            array = flat((n % 256, 0, 0), (8, 8))
            made.append(weakref.ref(array))
            most = max(most, sum(ref() is not None for ref in made))
            yield array

    empty.add(stream(), range(400), workers=2)
    assert len(empty) == 400
    assert most < 150


def test_a_bad_picture_stops_no_other(empty, tmp_path):
    given = [photo(0), b"junk", tmp_path / "missing.jpg", photo(1)]
    with pytest.raises(AddError, match="2 not added") as caught:
        empty.add(given, list("abcd"), [{"n": n} for n in range(4)])
    assert list(caught.value.failed) == ["b", "c"]
    assert {item.id: item.metadata["n"] for item in empty.items()} == {"a": 0, "d": 3}
    report = empty.add(given, list("abcd"), errors="return")
    assert (report.added, list(report.failed)) == (["a", "d"], ["b", "c"])


def test_a_failed_write_is_raised(empty, descriptors, monkeypatch):
    def fail(*arguments):
        raise CollectionError("the disk is full")

    monkeypatch.setattr(empty.store, "upsert", fail)
    with pytest.raises(CollectionError, match="disk is full"):
        empty.add(descriptors[:2], [1, 2])


def test_foreign_and_damaged_descriptors_are_refused(empty, descriptors):
    with pytest.raises(DescriptorError, match="hsv-histogram"):
        empty.add([get_extractor("hsv-histogram").extract(photo(0))], ["a"])
    with pytest.raises(DescriptorError, match="damaged"):
        empty.add([descriptors[0].to_bytes()[:-9]], ["a"])
    assert len(empty) == 0


def test_the_extractor_and_its_settings_are_remembered(tmp_path):
    db = tmp_path / "db"
    Collection.open(db, ignore_background=True).close()
    same = get_extractor(ignore_background=True)
    for options in [{}, {"extractor": "proxhist"}, {"extractor": same}, {"ignore_background": "1"}]:
        with Collection.open(db, **options) as collection:
            assert collection.extractor.settings == same.settings
    for options in [{"settings": {"ignore_background": False}}, {"extractor": get_extractor()}]:
        with pytest.raises(CollectionError, match="ignore_background=True, not False"):
            Collection.open(db, **options)
    with pytest.raises(CollectionError, match="'proxhist', not by 'hsv-histogram'"):
        Collection.open(db, extractor="hsv-histogram")


def test_a_newer_format_is_refused(tmp_path, fex):
    later = type("Later", (type(fex),), {"format_version": fex.format_version + 1})
    Collection.open(tmp_path / "db", extractor=later()).close()
    with pytest.raises(CollectionError, match="upgrade"):
        Collection.open(tmp_path / "db")


def test_a_new_summary_version_rebuilds_the_spaces(tmp_path, fex, descriptors):
    earlier = type("Earlier", (type(fex),), {"summary_version": "earlier"})
    with Collection.open(tmp_path / "db", extractor=earlier()) as collection:
        collection.add(descriptors[:5], range(5))
        before = collection.search(descriptors[0]), collection.store.header()
    with Collection.open(tmp_path / "db") as collection:
        assert collection.store.header() == collection.schema.header != before[1]
        assert collection.search(descriptors[0]) == before[0]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"create": False}, CollectionError),
        ({"read_only": True}, CollectionError),
        ({"extractor": "nothing"}, PluginError),
        ({"extractor": 3}, UsageError),
        ({"nothing": 1}, UsageError),
    ],
)
def test_a_refused_open_leaves_no_trace(tmp_path, options, error):
    with pytest.raises(error):
        Collection.open(tmp_path / "db", **options)
    assert not list(tmp_path.iterdir())


def test_closed_and_read_only_collections_say_so(empty, tmp_path, descriptors):
    empty.add(descriptors[:1], ["a"])
    empty.close()
    empty.close()
    with pytest.raises(CollectionError, match="is closed"):
        empty.search(descriptors[0])
    with Collection.open(tmp_path / "db", read_only=True) as reader:
        assert reader.search(descriptors[0])[0].id == "a"
        for write in (
            lambda: reader.add(descriptors[:1], ["b"]),
            lambda: reader.update(["a"], [{}]),
            lambda: reader.delete(["a"]),
        ):
            with pytest.raises(CollectionError, match="read-only"):
                write()
