import base64
import io
import os
import re
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from pictures import flat, photo
from proxhist_adapters.common.results import explanation_data, hit_data, palette_data
from proxhist_adapters.web import create_app
from proxhist_adapters.web.folders import folder_level
from proxhist_index import Collection, ColorQuery, Sketch, Stored, explain
from proxhist_plugin import Embedder


@pytest.fixture(scope="module")
def client(collection):
    with TestClient(create_app(collection), base_url="http://127.0.0.1") as opened:
        yield opened


@pytest.fixture
def ask(client):
    def post(route, **body):
        response = client.post(f"/api/{route}", json=body)
        assert response.status_code == 200, response.text
        return Image.open(io.BytesIO(response.content)) if "." in route else response.json()

    return post


def encoded(path):
    return base64.b64encode(Path(path).read_bytes()).decode()


def test_search_gives_what_python_gives(ask, collection, gallery):
    def same(body, query, **options):
        hits = [hit_data(hit) for hit in collection.search(query, **options)]
        assert hits
        assert ask("search", **body, **options) == hits

    a, b = gallery["photo1"], gallery["red-blue"]
    same({"pictures": [encoded(a)]}, a, k=3, offset=2, exact=True)
    same({"pictures": [encoded(b)]}, b, box=(80, 0, 144, 96), max_distance=0.3)
    same({"pictures": [encoded(a)], "ids": [b]}, [a, Stored(b)], weights={"spatial": 1})
    same({"ids": [a]}, Stored(a), where={"shop": ["a"], "price": {"lt": 9}})
    same({"ids": [a]}, Stored(a), context=True, group_by="shop")
    same({"sketch": encoded(b)}, Sketch(b))
    in_red = collection.search(Stored(a), colors=ColorQuery("red"), meaning=0.3)
    assert ask("search", ids=[a], colors=["red"], meaning=0.3) == list(map(hit_data, in_red)) != []
    for body in (
        {"colors": ["red", "blue"], "mode": "within"},
        {"colors": ["red:60", "blue:40"], "mode": "consists"},
        {"colors": {"white": 1}, "exclude": ["red"], "ignore_background": True},
        {"next_to": [("red", "white")]},
        {"apart_from": [("red", "white")]},
    ):
        same(body, ColorQuery(**body))


def test_a_raw_upload_is_searched_or_described(client, ask, collection, gallery):
    picture = Path(gallery["red-blue"]).read_bytes()
    hits = client.post("/api/search/upload?k=2&where=shop=b", content=picture).json()
    assert hits == [hit_data(hit) for hit in collection.search(picture, 2, where={"shop": "b"})]
    described = client.post("/api/describe?box=80,0,144,96&preview=true", content=picture).json()
    (hit,) = ask("search", descriptors=[described["descriptor"]], k=1, palettes=True)
    assert (hit["id"], hit["palette"][0]["hex"]) == (gallery["blue"], "#143cd2")
    assert described["preview"].startswith("data:image/jpeg;base64,")


class Brightness(Embedder):
    name = "brightness"

    def embed(self, images):
        return np.array([[np.mean(image), 255 - np.mean(image)] for image in images], np.float32)


def test_a_described_upload_keeps_its_embedding(tmp_path):
    Image.fromarray(photo(9)).save(path := tmp_path / "query.png")
    with Collection.open(tmp_path / "db", embedding=Brightness()) as rows:
        rows.add([flat((0, 0, 0)), flat((255, 255, 255)), photo(1)], ids=["black", "white", "a"])
        client = TestClient(create_app(rows), base_url="http://127.0.0.1")
        described = client.post("/api/describe", content=path.read_bytes()).json()
        body = {"described": [described], "ids": ["a"], "meaning": 0.8}
        expected = rows.search([path, Stored("a")], meaning=0.8)
        assert client.post("/api/search", json=body).json() == list(map(hit_data, expected))
        assert expected[0].parts["meaning"] > 0
        assert client.post("/api/search", json={"embedding": [1, 0]}).json()[0]["id"] == "white"
        assert client.post("/api/search.png", json=body).status_code == 200


def test_keys_facets_counts_and_ordered_pages(ask, client, gallery):
    assert {"shop", "price", "picture.color"} <= set(client.get("/api/keys").json())
    by_shop = [{"value": "a", "count": 3}, {"value": "b", "count": 2}]
    assert ask("facets", key="shop", where=["price<5"]) == by_shop
    assert ask("count", where=["price<5"]) == {"count": 5, "hint": None}
    assert "did you mean 'shop'" in ask("count", where=["shpo=a"])["hint"]
    page = ask("items", where=["price<5"], order_by="price", offset=1, limit=2)["items"]
    assert [(item["metadata"]["price"], item["picture"]["width"]) for item in page] == [
        (3, 128),
        (2, 128),
    ]
    assert ask("items", order_by="price", offset=20_000) == {"count": gallery.count, "items": []}
    assert ask("folders") == {"folder": str(gallery.folder), "folders": []}


@pytest.mark.parametrize(
    ("counts", "folder", "inside"),
    [
        ({"/a/b": 1, "/a/bc": 2, "/a/b/d": 4}, "/a", {"/a/b": 5, "/a/bc": 2}),
        ({"/a": 1, "/a/b/c": 2}, "/a", {"/a/b": 2}),
        ({"/": 1, "/a": 2}, "/", {"/a": 2}),
        ({}, "", {}),
    ],
)
def test_a_level_of_folders_counts_all_that_lies_below(counts, folder, inside):
    level = folder_level(list(counts.items()))
    assert level["folder"] == folder
    assert [(each["value"], each["count"]) for each in level["folders"]] == list(inside.items())


def test_duplicates_in_detail_and_of_one_picture(ask, gallery):
    pair = {gallery["photo3"], gallery["mirrored"]}
    ((first, second),) = ask("duplicates", id=gallery["photo3"], details=True)
    assert {first["id"], second["id"]} == pair
    assert (first["kind"], second["kind"], second["verified"]) == ("keep", "copy", True)
    assert "mirrored" in second["differences"]
    (group,) = ask("duplicates", picture=encoded(gallery["photo3"]))
    assert pair <= set(group)


def test_every_example_of_the_api_page_runs_as_given(client):
    schema = client.get("/openapi.json").json()
    ran = []
    for path, methods in schema["paths"].items():
        content = methods.get("post", {}).get("requestBody", {}).get("content", {})
        if "application/json" in content:
            name = content["application/json"]["schema"]["$ref"].rpartition("/")[2]
            (example,) = schema["components"]["schemas"][name]["examples"]
            assert client.post(path, json=example).status_code == 200, path
            ran.append(path)
    assert len(ran) == 13


def test_explanations_as_data_and_as_pictures(ask, gallery):
    a, b = gallery["red-blue"], gallery["red"]
    expected = explanation_data(explain(a, b))
    assert ask("compare", a=encoded(a), b=encoded(b)) == expected
    assert ask("explain", ids=[a], id=b) == expected
    drawn = ask("compare.png", a=encoded(a), b=encoded(b))
    assert drawn.tobytes() == ask("explain.png", ids=[a], id=b).tobytes()
    assert ask("search.png", ids=[a], k=6).height > ask("search.png", ids=[a], k=5).height


def test_palettes_duplicates_and_listings(ask, client, collection, gallery):
    blue = [{"hex": "#143cd2", "weight": pytest.approx(1), "name": "blue"}]
    assert ask("palette", picture=encoded(gallery["product"]), ignore_background=True) == blue
    assert ask("palette", id=gallery["blue"]) == ask("palette", where=["price=37"]) == blue
    assert ask("palette", max_colors=3) == palette_data(collection.palette(max_colors=3))
    assert ask("duplicates") == collection.duplicates() != []
    listing = ask("items", where=["price<5"], limit=2)
    assert (listing["count"], len(listing["items"])) == (5, 2)
    assert client.get("/api/info").json()["count"] == gallery.count
    assert "navy" in client.get("/api/colors").json()
    assert client.get("/api/colors?text=rgb(1,2,3)").json() == {"rgb(1,2,3)": "#010203"}


def test_a_file_name_that_is_not_utf8_makes_the_round_trip(client, gallery):
    hits = client.post("/api/search/upload?k=1", content=Path(gallery.odd).read_bytes())
    assert hits.json()[0]["id"] == gallery.odd
    body = hits.text.replace('[{"id":', '{"k":1,"ids":[').partition(',"distance"')[0] + "]}"
    again = client.post("/api/search", content=body, headers={"content-type": "application/json"})
    assert again.json() == hits.json()
    shown = client.get(f"/api/thumbnail?side=64&id={quote(os.fsencode(gallery.odd))}")
    assert shown.headers["proxhist-shows"] == "picture"
    assert Image.open(io.BytesIO(shown.content)).size == (64, 48)


def test_a_path_in_a_request_is_never_opened(client, gallery, tmp_path):
    private = str(tmp_path / "private.png")
    Image.fromarray(photo(1)).save(private)
    roundabout = f"{gallery.folder}/db/../red.png"
    for path in (private, Path(private).as_uri(), roundabout, ""):
        assert client.get("/api/thumbnail", params={"id": path}).status_code == 404
    for route, body in (
        ("search", {"ids": [private]}),
        ("search", {"pictures": [private]}),
        ("search", {"pictures": [base64.b64encode(private.encode()).decode()]}),
        ("compare", {"a": private, "b": private}),
        ("palette", {"id": private}),
        ("palette", {"picture": private}),
        ("explain.png", {"colors": ["red"], "id": private}),
    ):
        assert client.post(f"/api/{route}", json=body).status_code in (400, 422)
    assert client.get("/static/%2e%2e/app.py").status_code == 404


def test_a_thumbnail_holds_nothing_but_pixels(tmp_path):
    path, exif = str(tmp_path / "a.jpg"), Image.Exif()
    exif[270] = "taken at home"
    Image.fromarray(photo(1)).save(path, exif=exif, comment="taken at home")
    with Collection.open(tmp_path / "db") as rows:
        rows.add([path], ids=[path])
        client = TestClient(create_app(rows), base_url="http://127.0.0.1")
        shown = client.get("/api/thumbnail", params={"id": path})
    assert shown.headers["proxhist-shows"] == "picture"
    assert b"home" not in shown.content


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("search", {}, 400, "nothing to search for"),
        ("search", {"colors": ["redd"]}, 400, "redd"),
        ("search", {"colors": ["red"], "k": 0}, 400, "at least 1"),
        ("search", {"colors": ["red"], "k": 10**9}, 400, "10,000"),
        ("search", {"colors": ["red"], "where": {"a": None}}, 400, "filter"),
        ("search", {"colours": ["red"]}, 422, "colours"),
        ("search", {"descriptors": ["AAAA"]}, 400, "descriptor"),
        ("search", {"ids": ["a"] * 17}, 422, "'ids' takes at most 16 items"),
        ("search", {"colors": "red"}, 422, "'colors' should be a list"),
        ("search", {"colors": [1]}, 422, "an item of 'colors' should be a valid string"),
        ("search", {"colors": ["red"], "k": "a"}, 422, "'k' should be a valid integer"),
        ("search", {"ids": ["a"]}, 400, "there is no picture 'a' in the collection"),
        ("search/upload", {}, 400, "this picture cannot be read"),
        ("explain", {"colors": ["red"]}, 400, "say what to explain"),
        ("facets", {}, 422, "'key' is missing"),
        ("palette", {"id": "a", "where": {}}, 400, "only one"),
        ("duplicates", {"threshold": 7}, 400, "threshold"),
    ],
)
def test_an_error_names_its_cause(client, route, body, status, cause):
    response = client.post(f"/api/{route}", json=body)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert not re.search(r"tuple|dict\[|bytes:", response.text)


def test_an_extractor_without_colors_serves_what_it_can(tmp_path):
    with Collection.open(tmp_path, extractor="hsv-histogram") as rows:
        rows.add([photo(1)], ids=["a"])
        client = TestClient(create_app(rows), base_url="http://127.0.0.1")
        (hit,) = client.post("/api/search", json={"ids": ["a"], "palettes": True}).json()
        assert (hit["penalties"], hit["palette"]) == (None, [])
        assert client.post("/api/explain.png", json={"ids": ["a"], "id": "a"}).status_code == 200
        assert "capability" in client.post("/api/search", json={"colors": ["red"]}).text


def test_json_sent_as_a_form_is_told_so(client):
    response = client.post("/api/search", content='{"colors": ["red"]}')
    assert (response.status_code, "application/json" in response.text) == (415, True)


def test_the_answers_have_the_fields_that_openapi_promises(client, ask, gallery):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    asked = {"ids": [gallery["red"]], "colors": ["red"], "palettes": True, "near_misses": True}
    (hit,) = ask("search", **asked, k=1)
    why = ask("explain", ids=[hit["id"]], colors=["red"], id=hit["id"])
    answers = {
        "Hit": hit,
        "Swatch": hit["palette"][0],
        "Explanation": why,
        "ExplainedSwatch": why["query"][0],
        "Match": why["matches"][0],
        "Condition": why["conditions"][0],
        "Listing": ask("items"),
        "Member": ask("duplicates", details=True)[0][0],
    }
    for name, answer in answers.items():
        assert answer.keys() == schemas[name]["properties"].keys()
