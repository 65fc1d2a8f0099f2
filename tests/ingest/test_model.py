"""All the ways in, mixed at random, against a plain model of what the manual promises.

Every new picture and every new file name is one that was never used before. Swaps, which use a
name again, have their own tests.
"""

import itertools
import json
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from PIL import Image

from pictures import photo
from proxhist_adapters.manifest import index_manifest
from proxhist_index import Collection, export_collection, import_collection, index_paths
from proxhist_plugin import get_extractor, plugin_manager

MANAGER = plugin_manager()
FEX = get_extractor("hsv-histogram", manager=MANAGER)
SOME = st.integers(0, 99)


class Stored(NamedTuple):
    seed: int
    metadata: dict
    vector: list | None = None
    is_pinned: bool = False


def picture(seed):
    return photo(seed, (16, 16 + seed))


@cache
def descriptor(seed):
    return FEX.extract(picture(seed))


class WaysIn(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home, self.numbers = Path(tempfile.mkdtemp()), itertools.count(1)
        self.collection = Collection.open(self.home / "db", extractor=FEX, manager=MANAGER)
        self.files, self.deleted = {}, []  # the seeds of pictures
        self.rows, self.aside, self.exported = {}, {}, None
        for folder in "xy":
            (self.home / "photos" / folder).mkdir(parents=True)
            self.create()

    def teardown(self):
        self.collection.close()
        shutil.rmtree(self.home)

    def file(self, which):
        return sorted(self.files)[which % len(self.files)]

    def new_path(self):
        number = next(self.numbers)
        folder = "x" if number % 3 or len(self.files) < 2 else "y"
        return str(self.home / "photos" / folder / f"{number}.bmp")

    def put(self, path, seed):
        Image.fromarray(picture(seed)).save(path)
        self.files[path] = seed

    def reread(self, id_, seed):
        old = self.rows.get(id_, Stored(seed, {}))
        self.rows[id_] = old._replace(seed=seed, vector=old.vector if old.seed == seed else None)

    def merge(self, id_, cells):
        self.rows[id_] = self.rows[id_]._replace(metadata=self.rows[id_].metadata | cells)

    @rule()
    def create(self):
        self.put(self.new_path(), next(self.numbers))

    @rule(which=SOME)
    def edit(self, which):
        self.put(self.file(which), next(self.numbers))

    @rule(which=SOME)
    def move(self, which):
        old, new = self.file(which), self.new_path()
        Path(old).rename(new)
        self.files[new] = self.files.pop(old)

    @precondition(lambda self: len(self.files) > 1)
    @rule(which=SOME)
    def delete(self, which):
        Path(path := self.file(which)).unlink()
        self.deleted.append(self.files.pop(path))

    @precondition(lambda self: self.deleted)
    @rule()
    def undelete(self):
        self.put(self.new_path(), self.deleted.pop())

    @rule(which=SOME, id_=st.sampled_from([None, "sku"]))
    def add(self, which, id_):
        path, number = self.file(which), next(self.numbers)
        self.collection.add([path], id_ and [id_], [{"added": number}], embeddings=[[1, number]])
        self.rows[id_ or path] = Stored(self.files[path], {"added": number}, [1, number], True)

    @precondition(lambda self: self.rows)
    @rule(which=SOME)
    def attach_a_vector(self, which):
        id_, vector = sorted(self.rows)[which % len(self.rows)], [2, next(self.numbers)]
        self.collection.update([id_], embeddings=[vector])
        self.rows[id_] = self.rows[id_]._replace(vector=vector)

    @rule(which=SOME, id_=st.sampled_from([None, None, "sku"]))
    def manifest(self, which, id_):
        cells = {"uri": (path := self.file(which)), "listed": next(self.numbers)}
        (self.home / "manifest").write_text(json.dumps({"id": id_ or path} | cells))
        index_manifest(self.collection, self.home / "manifest")
        self.reread(id_ or path, self.files[path])
        self.merge(id_ or path, cells)

    @rule(which=SOME)
    def index_with_a_table(self, which):
        path, number = self.file(which), next(self.numbers)
        (self.home / "table").write_text(f"file;cell\n{Path(path).name};{number}")
        self.index()
        index_paths(self.collection, self.home / "photos", metadata=self.home / "table")
        self.merge(path, {"cell": number})

    @rule()
    def index(self):
        index_paths(self.collection, self.home / "photos")
        for id_, row in list(self.rows.items()):
            if id_ != "sku" and id_ not in self.files and not row.is_pinned:
                self.aside[id_, row.seed] = self.rows.pop(id_)
        for path, seed in self.files.items():
            if path not in self.rows or self.rows[path].seed != seed:
                self.inherit(path, seed)
            self.reread(path, seed)
        self.aside = {key: row for key, row in self.aside.items() if row.metadata or row.vector}

    def inherit(self, path, seed):
        """Where several rows have had this picture, any of them may give what it had."""
        candidates = [key for key in self.aside if key[1] == seed]
        if candidates:
            (item,) = self.collection.get([path])
            found = (item.metadata, None if item.embedding is None else item.embedding.tolist())
            key = next((key for key in candidates if self.aside[key][1:3] == found), candidates[0])
            self.rows[path] = self.aside.pop(key)

    @rule()
    def export(self):
        export_collection(self.collection, self.home / "backup")
        self.exported = dict(self.rows), dict(self.aside)

    @precondition(lambda self: self.exported)
    @rule()
    def restore(self):
        import_collection(self.home / "backup", self.collection)
        for id_, row in self.exported[0].items():
            self.reread(id_, row.seed)
            self.rows[id_] = row._replace(vector=row.vector or self.rows[id_].vector)
        self.aside |= self.exported[1]

    @invariant()
    def holds_what_the_model_does(self):
        items = {item.id: item for item in self.collection.items()}
        assert items.keys() == self.rows.keys()
        for id_, item in items.items():
            seed, metadata, vector, _ = self.rows[id_]
            assert (item.descriptor, item.metadata) == (descriptor(seed), metadata)
            assert (None if item.embedding is None else item.embedding.tolist()) == vector
            assert item.picture["width"] == 16 + seed
            assert item.picture.get("folder") == (None if id_ == "sku" else str(Path(id_).parent))


TestWaysIn = WaysIn.TestCase
TestWaysIn.settings = settings(max_examples=10, stateful_step_count=40)
