"""docs/hosts/recipes.md, on a shop whose products stand on white."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

PAGE = Path(__file__).parents[2] / "docs/hosts/recipes.md"
COMMON, POSTGRESQL, QDRANT = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
NAVY, RED, YELLOW = (20, 30, 80), (200, 20, 30), (250, 220, 30)
PRODUCTS = {  # category, color, embedding
    1: ("shirts", RED, [1.0, 0.0]),
    2: ("shirts", NAVY, [1.0, 0.1]),
    3: ("shirts", YELLOW, [1.0, 0.2]),
    4: ("bags", NAVY, [0.0, 1.0]),
    5: ("bags", None, [0.1, 1.0]),
}


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for id_, (_, color, _) in PRODUCTS.items():
        picture = Image.new("RGB", (96, 128), "white")
        ImageDraw.Draw(picture).ellipse((24, 30, 72, 100), color)
        picture.save(f"{id_}.png")
    Path("5.png").write_text("no picture")
    names = {"clip_vector": [1.0, 0.0]}
    exec(COMMON, names)
    return names


def run_twice(recipe, names, change_third_to_first, capsys):
    """The second run reads only the picture that has changed, and the one that failed."""
    exec(recipe, names)
    assert names["best"] == [2, 4, 5]  # navy, nearest in kind first; then the one that is unknown
    change_third_to_first()
    Path("2.png").unlink()
    exec(recipe, names)
    assert ["5.png" in line for line in capsys.readouterr().out.splitlines()] == [True, True]


def test_postgresql(host_url, names, capsys):
    url = host_url("pgvector")
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:
        db.execute("CREATE TEMP TABLE products (id int, category text, image text, clip vector)")
        for id_, (category, _, clip) in PRODUCTS.items():
            row = [id_, category, f"{id_}.png", clip]
            db.execute("INSERT INTO products VALUES (%s, %s, %s, %s::vector)", row)
        change = "UPDATE products SET image = '1.png' WHERE id = 3"
        run_twice(POSTGRESQL, names := names | {"db": db}, lambda: db.execute(change), capsys)
    assert names["page"][0] == (2, "navy")
    assert sorted(names["page"][1:]) == [(1, "red"), (3, "red")]


def test_qdrant(host_url, names, capsys):
    host_url("qdrant")
    from qdrant_client import QdrantClient, models

    def change():
        client.set_payload("products", {"image": "1.png"}, [3])

    client = QdrantClient(":memory:")
    client.create_collection("products", {"clip": models.VectorParams(size=2, distance="Cosine")})
    for id_, (category, _, clip) in PRODUCTS.items():
        payload = {"category": category, "image": f"{id_}.png"}
        client.upsert(
            "products", [models.PointStruct(id=id_, vector={"clip": clip}, payload=payload)]
        )
    run_twice(QDRANT, names := names | {"client": client}, change, capsys)
    page = [(point.id, point.payload["colors"]) for point in names["page"]]
    assert page[0] == (2, ["navy"])
    assert sorted(page[1:]) == [(1, ["red"]), (3, ["red"])]
    assert np.allclose(
        client.retrieve("products", [1], with_vectors=True)[0].vector["clip"], [1, 0]
    )
