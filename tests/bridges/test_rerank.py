import math
import os
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

from pictures import flat, photo
from proxhist_index import Collection, ColorQuery, rerank
from proxhist_plugin import DescriptorError, UsageError, get_extractor

RED, DARK_RED, BLUE = (220, 20, 20), (200, 20, 25), (20, 40, 220)


@pytest.fixture(scope="module")
def stored(fex):
    """Blue, none, red and dark red."""
    blue, red, dark = (fex.extract(flat(color)).to_bytes() for color in (BLUE, RED, DARK_RED))
    return [blue, None, memoryview(red), dark]


def order(ranked):
    return [each.index for each in ranked]


@pytest.mark.parametrize("query", [photo(3), ColorQuery(["red:60", "blue:40"])])
def test_it_agrees_with_an_exact_search(tmp_path, descriptors, query):
    with Collection.open(tmp_path) as collection:
        collection.add(descriptors, [f"{n:02}" for n in range(24)])
        hits = collection.search(query, k=24, exact=True)
    ranked = rerank(query, [descriptor.to_bytes() for descriptor in descriptors])
    assert [(r.index, r.score, r.distance, r.penalties) for r in ranked] == [
        (int(hit.id), hit.distance, hit.distance, hit.penalties) for hit in hits
    ]


def test_a_candidate_without_a_descriptor_comes_last_and_flagged(stored):
    ranked = rerank(stored[2], [*stored, b""])
    assert order(ranked) == [2, 3, 0, 1, 4]
    assert [each.missing for each in ranked] == [False, False, False, True, True]
    assert ranked[-1].score == math.inf


def test_the_blend_follows_the_stated_rule(stored):
    # Two candidates stand at z = 1 and -1; the host's 1, 2, 3 at -√1.5, 0 and √1.5.
    ranked = rerank(flat(RED), stored[:3], distances=[1, 2, 3], color_weight=0.75)
    edge = 0.75 - 0.25 * math.sqrt(1.5)
    assert order(ranked) == [2, 1, 0]
    assert [each.score for each in ranked] == pytest.approx([-edge, 0, edge])


def test_the_hosts_scale_and_sign_do_not_matter(stored):
    near = np.array([0.1, 0.2, 0.9, 0.3])
    expected = rerank(flat(RED), stored, distances=near)
    for host in ({"similarities": 1 - near}, {"distances": [Decimal(n) for n in "1293"]}):
        ranked = rerank(flat(RED), stored, **host)
        assert [r.score for r in ranked] == pytest.approx([r.score for r in expected])
        assert order(ranked) == order(expected)
    assert order(rerank(flat(RED), stored, distances=near, color_weight=0)) == [0, 1, 3, 2]


def test_shortlists_with_nothing_to_tell_apart(stored):
    assert rerank(flat(RED), [], distances=[]) == []
    assert order(rerank(flat(RED), [None, None], similarities=[1, 2])) == [1, 0]
    assert order(rerank(flat(RED), [stored[0]] * 3, distances=[0.1] * 3)) == [0, 1, 2]


def test_the_extractor_is_that_of_the_descriptors_and_is_found_once(monkeypatch):
    paper = get_extractor("proxhist-2009", n_max=3)
    blue, red = (paper.extract(flat(color)).to_bytes() for color in (BLUE, RED))
    assert order(rerank(flat(RED), [blue, red])) == [1, 0]
    monkeypatch.setattr("proxhist_plugin.registry.entry_points", None)
    assert order(rerank(flat(BLUE), [blue, red])) == [0, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"distances": [1, 2, 3, 4], "similarities": [1, 2, 3, 4]}, "not both"),
        ({"distances": [1]}, "1 distances for 4"),
        ({"distances": [1, 2, None, 4]}, "must be numbers"),
        ({"similarities": [1, 2, math.nan, 4]}, "finite"),
        ({"color_weight": 50}, "from 0 to 1"),
    ],
)
def test_wrong_calls(stored, options, cause):
    with pytest.raises(UsageError, match=cause):
        rerank(flat(RED), stored, **options)


def test_bad_candidates_are_named(stored):
    with pytest.raises(DescriptorError, match="candidate 1"):
        rerank(flat(RED), [stored[0], stored[0][:-9]])
    with pytest.raises(UsageError, match="candidate 0"):
        rerank(flat(RED), ["base64"])
    foreign = get_extractor("hsv-histogram").extract(flat(RED))
    with pytest.raises(DescriptorError, match="hsv-histogram"):
        rerank(flat(RED), [stored[0], foreign])


def test_the_first_example(photos, example):
    names = {}
    exec(example("reranking.md", "Reranking")[0], names)
    assert order(names["ranked"]) == [1, 0, 2]


def test_the_postgresql_recipe(postgres, photos, example, monkeypatch):
    import psycopg

    alter, backfill, search = example("reranking.md", "An existing PostgreSQL table")
    schema = f"shop_{uuid4().hex}"
    monkeypatch.setenv("SHOP_DB", postgres)
    monkeypatch.setenv("PGOPTIONS", f"-c search_path={schema},public")
    Path("photos/broken.png").write_bytes(b"no picture")
    paths = [*photos, "photos/broken.png", None]
    with psycopg.connect(postgres, autocommit=True) as db:
        db.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        db.execute(f"CREATE SCHEMA {schema}")
        db.execute("CREATE TABLE products (id bigint PRIMARY KEY, image text, clip vector(2))")
        for n, path in enumerate(paths):
            db.execute("INSERT INTO products VALUES (%s, %s, %s)", (n - 3, path, f"[1,{n / 9}]"))
        names = {"clip_vector": "[1,0.5]"}
        exec(alter + backfill.replace("LIMIT 500", "LIMIT 5"), names)
        done = "SELECT count(proxhist_descriptor), count(proxhist_error) FROM products"
        assert db.execute(done).fetchone() == (12, 1)

        # A run that stopped halfway, a changed picture, and the first ones gone from the disk.
        db.execute("UPDATE products SET proxhist_image = NULL WHERE id > 2")
        db.execute("UPDATE products SET proxhist_descriptor = NULL WHERE id > 2")
        db.execute("UPDATE products SET image = 'photos/11.png' WHERE id = 2")
        os.renames("photos/0.png", "gone/0.png")
        exec(alter + backfill + search, names)
        assert db.execute(done).fetchone() == (12, 1)
        same = "SELECT count(DISTINCT proxhist_descriptor) FROM products WHERE id IN (2, 8)"
        assert db.execute(same).fetchone() == (1,)
        assert names["best"][0] == 4 - 3
        assert sum(each.missing for each in names["ranked"]) == 2
        names["db"].close()
        db.execute(f"DROP SCHEMA {schema} CASCADE")
