"""LanceDB and Chroma, as people use them who never touch `Collection`."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from pictures import photo
from proxhist_index import ColorQuery, rerank
from proxhist_plugin import CollectionError, ImageError, UsageError


def in_a_new_process(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def lance(photos, example):
    pytest.importorskip("lancedb")
    names = {"__name__": __name__}
    exec(example("reranking.md", "LanceDB")[0], names)
    return names


def test_lancedb_reopens_in_a_new_process(lance, example):
    assert in_a_new_process(example("reranking.md", "LanceDB")[1]) == "photos/4.png"


def test_lancedb_reranks_as_rerank_does(lance, photos, descriptors):
    from lancedb.index import FTS

    from proxhist_adapters.lance_functions import ProxhistReranker

    table, colors = lance["table"], ColorQuery("red")
    table.create_index("path", config=FTS())
    for query, search in [
        (photos[4], table.search(photos[4]).rerank(ProxhistReranker())),
        (colors, table.search(photos[4]).rerank(ProxhistReranker(query=colors))),
        (colors, table.search("png", query_type="fts").rerank(ProxhistReranker(query=colors))),
        (photos[4], table.search(photos[4], query_type="hybrid").rerank(ProxhistReranker())),
    ]:
        expected = rerank(query, descriptors[:12])
        found = search.limit(12).to_list()
        assert [row["path"] for row in found] == [photos[each.index] for each in expected]
        assert [row["_relevance_score"] for row in found] == [-each.score for each in expected]
    own_order = ProxhistReranker(query=colors, color_weight=0, return_score="all")
    distances = table.search(photos[4]).rerank(own_order).to_arrow()["_distance"].to_pylist()
    assert distances == sorted(distances)
    assert table.search(photos[4]).where("path = ''").rerank(ProxhistReranker()).to_list() == []
    with pytest.raises(UsageError, match="'descriptor'"):
        table.search(photos[4]).select(["path"]).rerank(ProxhistReranker()).to_list()


def test_lancedb_names_a_bad_picture_at_once(lance):
    with pytest.raises(ImageError, match=r"gone\.png"):
        lance["table"].search("gone.png").to_list()


def test_lancedb_never_mixes_two_summary_versions(lance, fex, photos, descriptors, monkeypatch):
    import lancedb

    monkeypatch.setattr(type(fex), "summary_version", "later")
    table = lancedb.connect("lance").open_table("photos")
    with pytest.raises(CollectionError, match="'later'"):
        table.search(photos[0]).to_list()
    with pytest.raises(Exception, match="'later'"):
        table.add([{"path": "new", "descriptor": descriptors[0].to_bytes()}])
    assert table.to_arrow().num_rows == 12


@pytest.fixture
def chroma(photos, example, monkeypatch):
    pytest.importorskip("chromadb")
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "False")
    names = {}
    exec(example("reranking.md", "Chroma")[0], names)
    yield names
    names["client"].close()


def test_chroma_reopens_in_a_new_process(chroma, example):
    chroma["client"].close()
    assert in_a_new_process(example("reranking.md", "Chroma")[1]) == "photos/4.png"


def test_chroma_reads_arrays_and_palette_files(chroma, fex):
    collection = chroma["collection"]
    assert collection.query(query_images=[photo(7)], n_results=1)["ids"] == [["photos/7.png"]]
    Image.fromarray(photo(30)).quantize().save("palette.png")
    collection.add(ids=["palette"], uris=["palette.png"])
    stored = collection.get("palette", include=["embeddings"])["embeddings"][0]
    assert np.allclose(stored, fex.summary(fex.extract("palette.png")), atol=1e-5)


def test_chroma_never_mixes_two_kinds_of_summary(chroma, fex, photos, monkeypatch):
    from chromadb.utils.embedding_functions import known_embedding_functions

    from proxhist_adapters.chroma_functions import embedding_function, load_paths

    client, name = chroma["client"], embedding_function().name()
    assert embedding_function("proxhist-2009", {"n_max": 3}).name().endswith("?n_max=3")
    monkeypatch.delitem(known_embedding_functions, name)
    monkeypatch.setattr(type(fex), "summary_version", "later")
    with pytest.raises(ValueError, match="conflict"):
        client.get_or_create_collection("photos", embedding_function=embedding_function())
    reopened = client.get_collection("photos", data_loader=load_paths)
    with pytest.raises(ValueError, match="not found"):
        reopened.add(ids=["new"], uris=photos[:1])
    assert sorted(reopened.get(include=["uris"])["uris"]) == sorted(photos)
