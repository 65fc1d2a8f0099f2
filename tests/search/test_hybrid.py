"""An embedding beside the descriptor."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import proxhist
from pictures import photo
from proxhist import Collection, CollectionError, ColorQuery, Stored, UsageError
from search.hits import ids

KINDS = {"disc": [1, 0, 0], "bar": [0, 1, 0]}
COLORS = {"black": "#111111", "red": "#d01820", "blue": "#1840c8"}
PRODUCTS = [f"{color} {kind}" for kind in KINDS for color in COLORS]


def product(name):
    color, kind = name.split()
    image = Image.new("RGB", (96, 96), "white")
    draw = ImageDraw.Draw(image)
    if kind == "disc":
        draw.ellipse((20, 20, 76, 76), COLORS[color])
    else:
        draw.rectangle((8, 34, 88, 62), COLORS[color])
    return image


class Outline(proxhist.Embedder):
    """Sees where the subject is, and not its color."""

    name = "outline"

    def embed(self, images):
        small = np.array([np.asarray(image.resize((8, 8))).min(axis=2) for image in images])
        return (small < 200).reshape(len(images), 64) + np.float32(0.01)


class Inverse(Outline):
    def embed(self, images):
        return -super().embed(images)


def manager_with(embedder):
    class Plugin:
        @proxhist.hookimpl
        def proxhist_embedders(self):
            return [embedder]

    manager = proxhist.plugin_manager()
    manager.register(Plugin())
    return manager


@pytest.fixture
def shop(empty):
    vectors = [KINDS[name.split()[1]] for name in PRODUCTS]
    empty.add(map(product, PRODUCTS), PRODUCTS, embeddings=np.array(vectors))
    return empty


def test_meaning_moves_the_order_from_the_color_to_the_kind(shop):
    assert ids(shop.search(Stored("red disc"), 2, meaning=0)) == ["red disc", "red bar"]
    by_kind = shop.search(Stored("red disc"), 4, meaning=1)
    assert [hit.distance for hit in by_kind] == pytest.approx([0, 0, 0, 1], abs=1e-4)
    assert sorted(ids(by_kind[:3])) == ["black disc", "blue disc", "red disc"]


def test_a_hit_shows_both_parts_and_no_other_row_changes_them(shop, fex):
    def red_bar():
        hits = shop.search(product("red disc"), 99, embedding=[3, 4, 0], meaning=0.25)
        return next(hit for hit in hits if hit.id == "red bar")

    hit, looks = red_bar(), fex.distance(*(fex.extract(product(f"red {kind}")) for kind in KINDS))
    assert hit.parts == pytest.approx({"color": looks, "meaning": 1 - 4 / 5}, abs=1e-4)
    assert hit.distance == pytest.approx(0.75 * looks + 0.25 * 0.2, abs=1e-4)
    why = shop.explain(product("red disc"), "red bar", embedding=[3, 4, 0], meaning=0.25)
    assert (why.distance, why.parts) == (hit.distance, hit.parts)
    shop.add(map(photo, range(20)), range(20), embeddings=np.random.default_rng(0).random((20, 3)))
    assert red_bar() == hit


def test_this_thing_in_that_color(shop):
    hits = shop.search(Stored("black disc"), colors=ColorQuery("red"))
    assert ids(hits) == ["red disc", "red bar"]
    assert shop.search(ColorQuery("blue"), embedding=KINDS["bar"])[0].id == "blue bar"


def test_this_thing_in_that_color_without_an_embedding(empty, cli, tmp_path):
    empty.add(map(product, PRODUCTS), PRODUCTS)
    search = ("search", "--id", "black bar", "--color", "blue", "--db", tmp_path / "db")
    assert cli(*search)[:2] == (0, "blue bar\nblue disc\n")


def test_rerank_keeps_those_in_the_color_in_the_order_of_their_kind(fex):
    shortlist = [fex.extract(product(name)) for name in PRODUCTS]
    red = ColorQuery("red")
    by_host = proxhist.rerank(
        None, shortlist, colors=red, distances=[9, 9, 9, 1, 1, 1], color_weight=0.2
    )
    assert [PRODUCTS[each.index] for each in by_host] == ["red bar", "red disc"]
    by_example = proxhist.rerank(product("red disc"), [*shortlist, None], colors=red)
    assert [each.index for each in by_example] == [1, 4, 6]


def test_a_row_without_a_vector_is_unlike_the_query_in_meaning(shop):
    shop.add([product("red disc")], ["bare"])
    with pytest.warns(proxhist.ProxhistWarning, match="1 row has no embedding"):
        hits = {hit.id: hit for hit in shop.search(Stored("red disc"))}
    assert hits["bare"].parts == pytest.approx({"color": 0, "meaning": 1}, abs=1e-5)
    assert shop.search(Stored("bare"))[0].parts is None  # as a query, it has only its colors
    with pytest.raises(UsageError, match="meaning needs an embedding"):
        shop.search(Stored("bare"), meaning=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"embedding": [1, 2]}, "has 2 numbers; the collection's, 3"),
        ({"embedding": [1, np.nan, 0]}, "NaN"),
        ({"embedding": [0, 0, 0]}, "all zeros"),
        ({"embedding": "dinov2"}, "list of numbers"),
        ({"embedding": np.ones((2, 3))}, "one row"),
        ({"meaning": 1.5}, "from 0 to 1"),
        ({"colors": "red"}, "takes a ColorQuery"),
    ],
)
def test_bad_queries(shop, options, message):
    with pytest.raises(UsageError, match=message):
        shop.search(Stored("red bar"), **options)


def test_a_collection_remembers_its_plugin_and_refuses_another_model(tmp_path):
    db, manager = tmp_path / "db", manager_with(Outline)
    with Collection.open(db, embedding="outline", manager=manager) as shop:
        shop.add(map(product, PRODUCTS), PRODUCTS)
    with Collection.open(db, manager=manager) as shop:
        assert shop.search(product("black bar"), colors=ColorQuery("blue"))[0].id == "blue bar"
        with pytest.raises(proxhist.ProxhistError, match="outline"):
            shop.add([photo(0)], ["mine"], embeddings=[[1, 2, 3]])
    with Collection.open(db) as shop:  # without the plugin, what is stored still serves
        assert shop.search(Stored("red bar"), 3, meaning=1)[2].distance < 0.1
    with pytest.raises(CollectionError, match="another outline model"):
        Collection.open(db, embedding=Inverse())


@pytest.mark.parametrize("meaning", [0, 0.5, 1])
def test_the_shortlist_finds_the_exact_hits(empty, descriptors, meaning):
    vectors = np.random.default_rng(0).normal(size=(600, 12))
    empty.add(descriptors, range(600), embeddings=vectors)
    for query in map(Stored, range(10)):
        assert empty.search(query, meaning=meaning) == empty.search(
            query, meaning=meaning, exact=True
        )
    assert empty.search(Stored(5), meaning=meaning, context=True)[0].id == "5"


def test_evaluate_scores_the_embedding_alone_and_mixed(tmp_path):
    for name in PRODUCTS:
        (tmp_path / name.split()[1]).mkdir(exist_ok=True)
        product(name).save(tmp_path / name.split()[1] / f"{name}.png")
    found = proxhist.evaluate(tmp_path, ["hsv-histogram"], embedding=Outline(), meaning=0.9)
    names = [score.name for score in found.scores]
    assert names == ["hsv-histogram", "outline", "hsv-histogram+outline"]
    assert [score.metrics.anmrr == 0 for score in found.scores] == [False, True, True]


class TestDinov2:
    """The real model, from its hub."""

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls):
        pytest.importorskip("transformers")
        embedder = proxhist.get_embedder("dinov2", size=112)
        embedder.ensure_set_up()
        return embedder

    def test_it_knows_a_cat_in_other_colors(self, model, tmp_path, cli):
        from skimage import data

        pictures = {"cat": data.chelsea(), "coffee": data.coffee(), "rocket": data.rocket()}
        pictures["blue coffee"] = data.coffee()[..., ::-1]
        Image.fromarray(data.chelsea()[..., ::-1]).save(tmp_path / "blue cat.png")
        with Collection.open(tmp_path / "db", embedding=model) as photos:
            photos.add(pictures.values(), list(pictures))
            assert photos.embedding["dimension"] == 384
        search = ("search", tmp_path / "blue cat.png", "--db", tmp_path / "db", "--json")
        status, out, err = cli(*search, "--meaning", 1)
        assert (status, err) == (0, "")
        assert json.loads(out)[0]["id"] == "cat"
        assert json.loads(out)[0]["parts"]["meaning"] < 0.3

    def test_a_folder_of_the_same_weights_is_the_same_model(self, model, tmp_path):
        Collection.open(tmp_path / "db", embedding=model).close()
        model.model.save_pretrained(tmp_path / "model")
        local = {"model": tmp_path / "model", "size": 112}
        Collection.open(tmp_path / "db", embedding=proxhist.get_embedder("dinov2", **local)).close()
        with pytest.raises(CollectionError, match="another dinov2 model"):
            Collection.open(tmp_path / "db", embedding=proxhist.get_embedder("dinov2", size=56))

    def test_a_model_or_device_that_is_not_there(self, model, tmp_path, monkeypatch):
        from huggingface_hub import constants

        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        for settings, message in [
            ({"model": "facebook/dinov2-not-cached"}, "cannot load the model"),
            ({"model": tmp_path}, "cannot load the model"),
            ({"device": "abacus"}, "cannot use the device"),
        ]:
            with pytest.raises(proxhist.ProxhistError, match=message) as caught:
                Collection.open(
                    tmp_path / "db", embedding=proxhist.get_embedder("dinov2", **settings)
                )
            assert "\n" not in str(caught.value)
            assert not (tmp_path / "db").exists()
