"""A plugin's vectors, and the user's own, through every way in."""

import json

import numpy as np
import pytest

from pictures import flat
from proxhist_index import Collection, copy_collection, export_collection, import_collection
from proxhist_plugin import (
    CollectionError,
    Embedder,
    ProxhistWarning,
    UsageError,
    hookimpl,
    plugin_manager,
)
from proxhist_plugin.classic.hsv_histogram import HsvHistogram


class MeanColor(Embedder):
    name = "mean-color"
    batch_size = 4

    def set_up(self):
        self.batches = []

    def embed(self, images):
        self.batches.append(len(images))
        return np.array([np.mean(image, axis=(0, 1)) + 1 for image in images], np.float32)


def vectors(library):
    items = library.items().items()
    return {name: item.embedding.tolist() for name, item in items if item.embedding is not None}


def rows(db):
    with Collection.open(db, read_only=True) as collection:
        return collection.embedding, {r.id: r for page in collection.store.scan() for r in page}


@pytest.fixture
def own(library):
    library.fill("a", "b", "c")
    library.collection.update(
        [library.root / n for n in "abc"], embeddings=[[1, 0], [2, 0], [3, 0]]
    )
    return library


@pytest.mark.parametrize("way", ["index", "manifest"])
def test_a_plugin_is_added_to_a_collection_in_batches_and_resumably(library, tmp_path, way):
    names = [str(n) for n in range(10)]
    library.fill(*names)
    embedder = MeanColor()
    with Collection.open(tmp_path / "db", embedding=embedder) as library.collection:
        library.index([library.root / "0"])
        embedder.batches.clear()
        library.index() if way == "index" else library.manifest("uri", *names)
        assert (len(library.opened), sorted(embedder.batches)) == (9, [1, 4, 4])
        assert library.collection.lacking() == {}
        assert library.labels() == {name: name for name in names}


def test_a_plugins_vector_moves_with_its_file_and_is_made_again_after_an_edit(library, tmp_path):
    embedder = MeanColor()
    with Collection.open(tmp_path / "db", embedding=embedder) as library.collection:
        library.fill("a", "b", "c")
        before = vectors(library)
        library.move("a", "moved")
        library.put("b", 7)
        embedder.batches.clear()
        library.index()
        after = vectors(library)
    assert (embedder.batches, library.report.dropped_embeddings) == ([1], [])
    assert after["moved"] == before["a"] and after["b"] != before["b"]


def test_own_vectors_are_added_beside_pictures_and_descriptors(library, fex):
    given = [flat((9, 9, 9)), fex.extract(flat((9, 0, 0))), flat((0, 9, 0))]
    library.collection.add(given[:2], ["a", "b"], embeddings=np.eye(2))
    library.collection.add(iter(given), iter("cde"), embeddings=iter([None, (3, 4), None]))
    assert vectors(library) == {"a": [1, 0], "b": [0, 1], "d": [3, 4]}
    with pytest.warns(ProxhistWarning, match="2 rows"):
        assert library.collection.search(given[0], 1, embedding=[3, 4], meaning=1)[0].id == "d"


def test_the_first_vector_may_come_late_in_a_stream(library, fex, monkeypatch):
    monkeypatch.setattr(type(library.collection.store), "batch_size", 100)
    late = (None if n < 900 else [n, 1] for n in range(1000))
    library.collection.add([fex.extract(flat((9, 0, 0)))] * 1000, range(1000), embeddings=late)
    assert library.collection.lacking() == {"embedding": 900}


@pytest.mark.parametrize(
    ("embeddings", "message"),
    [
        ([[1, 2], [1, 2, 3]], "input 1: the embedding has 3 numbers"),
        ([[1, 2], [np.nan, 2]], "NaN"),
        ([[1, 2]], "differ in length"),
        ([1, 2], "one row"),
    ],
)
def test_bad_vectors_change_nothing(library, embeddings, message):
    with pytest.raises(UsageError, match=message):
        library.collection.add([flat((9, 9, 9))] * 2, ["a", "b"], embeddings=embeddings)
    assert (len(library.collection), library.collection.embedding) == (0, None)


def test_own_vectors_and_a_plugins_do_not_mix(tmp_path):
    with Collection.open(tmp_path / "db", embedding=MeanColor()) as collection:
        with pytest.raises(CollectionError, match="keeps mean-color embeddings"):
            collection.add([flat((9, 9, 9))], ["a"], embeddings=[[1, 2, 3]])
        assert len(collection) == 0


def test_vectors_are_attached_without_a_picture_or_not_at_all(own):
    own.opened.clear()
    with pytest.raises(UsageError, match="no id 'nobody'"):
        own.collection.update([own.root / "a", "nobody"], embeddings=[[7, 7], [8, 8]])
    own.collection.update([own.root / "b", own.root / "c"], embeddings=[[5, 6], None])
    assert (vectors(own), own.opened) == ({"a": [1, 0], "b": [5, 6]}, [])
    assert own.labels() == {name: name for name in "abc"}


@pytest.mark.parametrize("way", ["index", "manifest"])
def test_an_own_vector_outlives_a_touch_and_its_loss_to_an_edit_is_reported(own, way):
    (own.root / "a").touch()
    own.put("b", 2)  # the picture of c, whose vector is not for b
    own.index() if way == "index" else own.manifest("uri", *"abc")
    assert vectors(own) == {"a": [1, 0], "c": [3, 0]}
    assert own.report.dropped_embeddings == [str(own.root / "b")]


@pytest.mark.parametrize("batch", [1, 512])
def test_an_own_vector_follows_swaps_and_returns_with_its_file(own, monkeypatch, batch):
    monkeypatch.setattr(type(own.collection.store), "batch_size", batch)
    for old, new in ("at", "ba", "tb", ("c", "../away")):
        own.move(old, new)
    own.index()
    assert own.report.dropped_embeddings == []
    own.move("../away", "back")
    own.index()
    assert vectors(own) == {"a": [2, 0], "b": [1, 0], "back": [3, 0]}


def test_a_manifest_brings_own_vectors(library):
    library.fill("a", "b", "c")
    lines = [json.dumps({"id": n, "uri": n, "embedding": [1, ord(n)]}) for n in "ab"]
    assert library.manifest(*lines, dry_run=True) == {"added": 2}
    assert library.collection.embedding is None
    library.manifest(*lines)
    counts = library.manifest("id,uri,Embedding", 'a,a,"[0.5, 2]"', "b,b,", "c,c,[1 2 3]")
    assert (counts, library.opened) == ({"updated": 1, "unchanged": 1, "skipped": 1}, [])
    assert "line 4: the embedding has 3 numbers" in library.report.skipped[0].reason
    found = library.collection.get(["a", "b"])
    assert [(i.embedding.tolist(), [*i.metadata]) for i in found] == [
        ([0.5, 2], ["uri"]),
        ([1, 98], ["uri"]),
    ]


@pytest.mark.parametrize("is_own", [True, False])
def test_vectors_are_exported_imported_and_copied_without_their_model(tmp_path, is_own):
    pictures, embeddings = [flat((9, 0, 0)), flat((0, 9, 0))], [[1, 2], None] if is_own else None
    with Collection.open(tmp_path / "a", embedding=None if is_own else MeanColor()) as collection:
        collection.add(pictures, ["x", "y"], embeddings=embeddings)
    export_collection(tmp_path / "a", tmp_path / "backup")
    import_collection(tmp_path / "backup", tmp_path / "b")
    copy_collection(tmp_path / "b", tmp_path / "c")
    assert rows(tmp_path / "a") == rows(tmp_path / "b") == rows(tmp_path / "c")
    assert rows(tmp_path / "c")[1]["x"].embedding
    with Collection.open(tmp_path / "other") as other:
        other.use_own_embeddings(7)
        with pytest.raises(CollectionError, match="of 7 numbers"):
            import_collection(tmp_path / "backup", other)
        assert len(other) == 0


def test_an_applications_own_extractor_is_imported_with_its_manager(tmp_path):
    class Mine(HsvHistogram):
        name = "mine"

    class Plugin:
        @hookimpl
        def proxhist_extractors(self):
            return [Mine]

    manager = plugin_manager()
    manager.register(Plugin(), "application")
    with Collection.open(tmp_path / "a", extractor="mine", manager=manager) as collection:
        collection.add([flat((9, 0, 0))], ["x"])
    export_collection(tmp_path / "a", tmp_path / "backup", manager=manager)
    assert import_collection(tmp_path / "backup", tmp_path / "b", manager=manager).added == 1
    with Collection.open(tmp_path / "c", extractor="mine", manager=manager) as target:
        assert import_collection(tmp_path / "backup", target).added == 1
        assert copy_collection(target, tmp_path / "d").added == 1
