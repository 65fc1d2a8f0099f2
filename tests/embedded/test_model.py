"""`Collection` on the embedded store behaves like a dictionary with an exact scan."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from pictures import photo
from proxhist_index import Collection
from proxhist_index.embedded import folder
from proxhist_index.embedded.check import check
from proxhist_plugin.filters import matches, parse_filter
from proxhist_plugin.store import Store

NAMES = ["a", "A", "a ", "é", "e\u0301", "caf\udce9", "\ud83d\ude00", "😀", "0", "00", "it's", "%_"]
IDS = st.lists(st.sampled_from(NAMES), unique=True, max_size=8)
DATES = ["2020-06-01", "2020-07-01T12:00"]
SCALARS = st.sampled_from([0, 1, 1.0, 2.5, -3, 2**53 + 1, True, False, "1", "a", "\udce9", *DATES])
KEYS = st.sampled_from(["x", "y", "\"x'"])
METADATA = st.dictionaries(KEYS, SCALARS | st.none() | st.lists(SCALARS, max_size=2), max_size=3)
BOUND = st.sampled_from(["gt", "gte", "lt", "lte"])
TESTS = (
    st.dictionaries(BOUND, st.integers(-3, 3), min_size=1)
    | st.dictionaries(BOUND, st.just("2020-06"), min_size=1)
    | st.fixed_dictionaries({"not": SCALARS})
    | st.fixed_dictionaries({"exists": st.booleans()})
)
PLAIN = st.dictionaries(KEYS, SCALARS | st.lists(SCALARS, max_size=3) | TESTS, max_size=2)
WHERE = PLAIN | st.fixed_dictionaries({"$or": st.tuples(PLAIN, st.builds(dict, **{"$ids": IDS}))})
PICTURES = st.integers(0, 7)


class Machine(RuleBasedStateMachine):
    def __init__(self, fex, descriptors):
        super().__init__()
        self.fex, self.descriptors, self.model = fex, descriptors, {}
        self.folder = Path(tempfile.mkdtemp())
        self.photos = Collection.open(self.folder, extractor=fex)
        self.reader = Collection.open(self.folder, extractor=fex, read_only=True)

    def teardown(self):
        self.photos.close()
        self.reader.close()
        shutil.rmtree(self.folder)

    @rule(ids=IDS, data=st.data())
    def add(self, ids, data):
        images = [self.descriptors[data.draw(PICTURES)] for _ in ids]
        metadata = [data.draw(METADATA) for _ in ids]
        self.photos.add(images, ids, metadata, workers=1)
        self.model.update(zip(ids, zip(images, metadata, strict=True), strict=True))

    @rule(ids=IDS, metadata=METADATA)
    def update(self, ids, metadata):
        ids = [id_ for id_ in ids if id_ in self.model]
        self.photos.update(ids, [metadata] * len(ids))
        self.model.update({id_: (self.model[id_][0], metadata) for id_ in ids})

    @rule(ids=IDS)
    def delete(self, ids):
        assert self.photos.delete(ids) == sum(bool(self.model.pop(id_, None)) for id_ in ids)

    @rule(lose_caches=st.booleans())
    def reopen(self, lose_caches):
        self.photos.close()
        if lose_caches:
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
        self.photos = Collection.open(self.folder, extractor=self.fex)

    @rule()
    def check(self):
        report = check(self.photos)
        assert (report.rows, report.damaged, report.rebuilt) == (len(self.model), {}, True)

    @rule(picture=PICTURES, k=st.integers(1, 6), where=WHERE, exact=st.booleans())
    def search(self, picture, k, where, exact):
        query = self.descriptors[picture]
        expected = sorted(
            (self.fex.distance(query, descriptor), id_, metadata)
            for id_, (descriptor, metadata) in self.model.items()
            if matches(parse_filter(where), id_, metadata)
        )
        for photos in (self.photos, self.reader):
            hits = photos.search(query, k=k, where=where, exact=exact)
            assert [(hit.distance, hit.id, hit.metadata) for hit in hits] == expected[:k]
            assert photos.count(where) == len(expected)
            assert {item.id for item in photos.items(where)} == {row[1] for row in expected}

    @rule(key=KEYS, where=WHERE, limit=st.sampled_from([None, 1, 3]))
    def count_values(self, key, where, limit):
        """Against the contract's own methods, which scan."""
        kept, where = self.reader.store, parse_filter(where)
        assert kept.count_values(key, where, limit) == Store.count_values(kept, key, where, limit)
        assert kept.keys() == Store.keys(kept)

    @invariant()
    def holds_the_same_rows(self):
        found = [item and (item.descriptor, item.metadata) for item in self.reader.get(NAMES)]
        assert found == [self.model.get(name) for name in NAMES]
        hits = self.reader.search(self.descriptors[0], k=len(NAMES))
        assert sorted(hit.id for hit in hits) == sorted(self.model)


def test_collection_against_a_dictionary(fex, monkeypatch):
    monkeypatch.setattr(folder, "COMPACT_FROM", 4)
    descriptors = [fex.extract(photo(seed)) for seed in range(8)]
    run_state_machine_as_test(
        lambda: Machine(fex, descriptors),
        settings=settings(max_examples=15, stateful_step_count=30, phases=[Phase.generate]),
    )
