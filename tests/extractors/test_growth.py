"""An extractor can change its format and its settings, measure in batches, and be wrapped."""

import pickle
import threading
from dataclasses import dataclass

import numpy as np
import pytest

import proxhist
from pictures import flat
from proxhist import Collection, CollectionError, Extractor, hookimpl


@dataclass(frozen=True)
class Old:
    gain: int = 1


@dataclass(frozen=True)
class New:
    offset: int = 0
    gain: int = 1


class Red(Extractor):
    name, summary_length, settings_type = "red", 2, Old
    layout = np.dtype([("red", "u1")])

    def measure(self, picture):
        return np.array([(picture[0, 0, 0],)], self.layout)

    def prepare(self, measurements):
        return measurements["red"].astype(np.uint8)[:, None]

    def summarize(self, records):
        return np.hstack([np.cos(records / 255), np.sin(records / 255)]).astype(np.float32)

    def score(self, query, records):
        return np.abs(records[:, 0] - np.float32(query[0]))


class Wider(Red):
    format_version, settings_type = 2, New
    layout = np.dtype([("red", "<u2")])

    def upgrades(self):
        return {1: lambda payload: payload + b"\0"}


def reds(*levels):
    return [flat((level, 0, 0)) for level in levels]


def test_rows_of_two_formats_and_a_new_setting_live_in_one_collection(tmp_path):
    with Collection.open(tmp_path / "db", extractor=Red(gain=3)) as photos:
        photos.add(reds(10), ["old"])
    with Collection.open(tmp_path / "db", extractor=Wider(gain=3)) as photos:
        photos.add(reds(30), ["new"])
        found = {hit.id: hit.distance for hit in photos.search(reds(15)[0])}
        assert found == {"old": 5, "new": 15}
        assert [item.descriptor.version for item in photos.get(["old", "new"])] == [1, 2]
    with pytest.raises(CollectionError, match="upgrade its package"):
        Collection.open(tmp_path / "db", extractor=Red(gain=3))


def test_what_no_upgrade_covers_is_refused(tmp_path, monkeypatch):
    Collection.open(tmp_path / "db", extractor=Red()).close()
    with pytest.raises(CollectionError, match="offset=0, not 5"):
        Collection.open(tmp_path / "db", extractor=Wider(offset=5))
    with pytest.raises(proxhist.DescriptorError, match="settings"):
        Wider(offset=5).unpack([Red().extract(reds(1)[0])])
    monkeypatch.setattr(Wider, "upgrades", lambda self: {})
    with pytest.raises(CollectionError, match="declares no upgrade"):
        Collection.open(tmp_path / "db", extractor=Wider())


class Batched(Red):
    batch_size = 4

    def set_up(self):
        self.lock, self.calls = threading.Lock(), [threading.current_thread().name]

    def measure_many(self, pictures, sizes):
        with self.lock:
            self.calls.append(sizes)
        return super().measure_many(pictures, sizes)


def test_set_up_comes_once_before_the_threads_and_pictures_come_in_batches():
    fex, pictures = Batched(), [flat((9, 0, 0), (3, 5))] * 9
    results = list(fex.extract_many([b"no picture", *pictures], workers=3, errors="return"))
    assert isinstance(results[0], proxhist.ImageError)
    assert [result.payload for result in results[1:]] == [b"\x09"] * 9
    assert fex.calls[0] == threading.current_thread().name
    assert sorted(fex.calls[1:]) == [[(5, 3)] * n for n in (2, 3, 4)]
    sent = pickle.loads(pickle.dumps(fex))
    assert not hasattr(sent, "lock")
    assert sent.extract(pictures[0]) == results[1]


def listed(*plugins):
    manager = proxhist.plugin_manager()
    for plugin in plugins:
        manager.register(plugin)
    return {info.name: info for info in proxhist.list_extractors(manager)}


class OnlyClassics:
    @hookimpl(wrapper=True)
    def proxhist_extractors(self):
        offered = [kind for kinds in (yield) for kind in kinds]
        return [[kind for kind in offered if not kind.name.startswith("proxhist")], [Red]]


class Failing:
    @hookimpl(wrapper=True)
    def proxhist_extractors(self):
        yield
        raise RuntimeError("no license")


def test_a_wrapper_can_take_away_and_add_and_a_broken_one_stops_nothing():
    found = listed(OnlyClassics(), Failing())
    assert "proxhist" not in found
    assert found["red"].error is None
    assert found["hsv-histogram"].package == "proxhist"
    assert [info.error for info in found.values() if info.error] == ["RuntimeError: no license"]


@dataclass(frozen=True)
class Needy:
    cells: int


class Demanding(Red):
    settings_type = Needy


class Offer:
    @hookimpl
    def proxhist_extractors(self):
        return [Demanding]


def test_a_setting_without_a_default():
    assert listed(Offer())["red"].settings == {"cells": None}
    assert Demanding(cells="4").settings == Needy(4)
    with pytest.raises(proxhist.UsageError, match="needs a value for its setting 'cells'"):
        Demanding()


def test_a_store_of_the_first_contract_is_refused_with_the_step(fex):
    class MemoryStore:
        location = "memory"

    with pytest.raises(CollectionError, match=r"subclass proxhist_plugin\.store\.Store"):
        Collection(MemoryStore(), fex)


def test_a_collection_says_why_it_cannot_be_pickled(tmp_path):
    with (
        Collection.open(tmp_path / "db") as photos,
        pytest.raises(proxhist.UsageError, match="URL"),
    ):
        pickle.dumps(photos)
