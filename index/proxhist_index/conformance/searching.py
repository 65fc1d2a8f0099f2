"""Shortlists, on the store itself and through `Collection`."""

from typing import Any

import numpy as np
import pluggy
import pytest

from proxhist_index.collection import Collection
from proxhist_index.conformance.kit import (
    SCHEMA,
    Fixtures,
    expected,
    make_rows,
    matching,
    put,
    unpacked,
)
from proxhist_plugin import CollectionError
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.filters import Metadata, parse_filter
from proxhist_plugin.store import Row, Store


class SearchTests(Fixtures):
    def test_a_shortlist_has_the_size_asked_for_and_the_nearest_rows(self, store: Store) -> None:
        rows = make_rows(700)
        put(store, rows)
        cases: list[tuple[int, Metadata]] = [
            (1, {}),
            (60, {}),
            (500, {}),
            (60, {"shop": "b"}),
            (60, {"rare": True}),
            (60, {"n": {"gte": 600}}),
            (60, {"$or": [{"picture.width": {"lt": 90}}, {"rare": True}], "shop": {"not": "a"}}),
        ]
        for name, space in SCHEMA.spaces.items():
            query = np.random.default_rng(0).normal(size=space.dimension).astype(np.float32)
            for size, given in cases:
                where = parse_filter(given)
                able = matching(rows, where)
                vectors = SCHEMA.derive(able).spaces[name].vectors
                nearest = {able[n].id for n in np.argsort(-vectors @ query)[:size]}
                also = [other for other in SCHEMA.spaces if other != name and size == 60]
                found = unpacked([store.shortlist(name, query, size, where, also)])
                ids = {row.id for row, _ in found}
                assert len(found) == len(ids) == len(nearest), (name, size, given)
                assert found == expected((row for row in able if row.id in ids), [name, *also])
                assert len(ids & nearest) >= int(0.9 * len(nearest)), (name, size, given)

    def test_equal_vectors_do_not_cut_a_shortlist_short(self, store: Store) -> None:
        """Copies of one picture leave parts of a graph index out of reach."""
        put(store, [Row(str(n), bytes([n % 2]), {}) for n in range(400)])
        found = unpacked([store.shortlist("summary", np.ones(12, np.float32), 390)])
        assert len({row.id for row, _ in found}) == len(found) == 390

    def test_search_through_a_collection(self, db: Any, manager: pluggy.PluginManager) -> None:
        pictures = [_patches(n) for n in range(24)]
        pictures[9] = np.full((32, 32, 3), (229, 0, 0), np.uint8)
        ids = [f"picture {n}" for n in range(24)]
        with Collection.open(db, manager=manager) as photos:
            photos.add(pictures, ids=ids, metadata=[{"n": n, "odd": n % 2} for n in range(24)])
        with Collection.open(db, manager=manager, read_only=True) as photos:
            fex = photos.extractor
            query = fex.extract(pictures[5])
            distances = [fex.distance(query, fex.extract(picture)) for picture in pictures]
            for where, able in ((None, range(24)), ({"odd": 0, "n": {"lt": 12}}, range(0, 12, 2))):
                best = sorted(able, key=distances.__getitem__)[:8]
                for exact in (False, True):
                    hits = photos.search(pictures[5], k=8, where=where, exact=exact)
                    assert [(h.id, h.metadata["n"]) for h in hits] == [(ids[n], n) for n in best]
                    wanted = pytest.approx([distances[n] for n in best], abs=1e-5)
                    assert [hit.distance for hit in hits] == wanted

            red = photos.search(ColorQuery("red"), k=3)[0]
            assert (red.id, red.picture["color"], red.picture["width"]) == ("picture 9", "red", 32)
            assert "picture 9" in [item.id for item in photos.items({"picture.color": "red"})]
            even = [
                photos.search(ColorQuery("red"), where={"odd": 0}, exact=e) for e in (False, True)
            ]
            assert [hit.id for hit in even[0]] == [hit.id for hit in even[1]]
            assert [hit.metadata["odd"] for hit in even[0]] == [0] * 10
        with pytest.raises(CollectionError, match="hsv-histogram"):
            Collection.open(db, manager=manager, extractor="hsv-histogram")


def _patches(seed: int) -> Any:
    colors = np.random.default_rng(seed).integers(0, 256, (2, 2, 3), np.uint8)
    return colors.repeat(16, axis=0).repeat(16, axis=1)
