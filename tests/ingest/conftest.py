import pytest
from PIL import Image

from pictures import photo
from proxhist_adapters.manifest import index_manifest
from proxhist_index import Collection, index_paths
from proxhist_index.ingest import describing


class Library:
    """A folder of small pictures, each known by its seed, and a collection that follows it."""

    def __init__(self, root, collection):
        self.root, self.collection = root, collection
        self.decoded, self.opened = [], []

    def put(self, name, seed, format=None):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo(seed, (16, 16))).save(path, format or "BMP")  # all of one size
        return path

    def fill(self, *names):
        """Index pictures under these names, each with its name as its metadata."""
        for seed, name in enumerate(names):
            self.put(name, seed)
        self.index()
        self.collection.update([self.root / name for name in names], [{"is": n} for n in names])

    def move(self, old, new):
        (self.root / new).parent.mkdir(parents=True, exist_ok=True)
        (self.root / old).replace(self.root / new)

    def index(self, paths=None, **options):
        self.decoded.clear()
        self.opened.clear()
        self.report = index_paths(self.collection, paths or self.root, **options)
        return self.counts()

    def manifest(self, *lines, **options):
        """Its paths start at the library's folder."""
        self.opened.clear()
        (file := self.root / ".manifest").write_text("\n".join(lines))
        self.report = index_manifest(self.collection, file, **options)
        return self.counts()

    def items(self):
        return {item.id.removeprefix(f"{self.root}/"): item for item in self.collection.items()}

    def counts(self):
        names = ("added", "updated", "moved", "unchanged", "removed")
        counts = {name: getattr(self.report, name) for name in names}
        return {
            name: n for name, n in (counts | {"skipped": len(self.report.skipped)}).items() if n
        }

    def metadata(self):
        return {name: item.metadata for name, item in self.items().items()}

    def labels(self):
        return {name: metadata.get("is") for name, metadata in self.metadata().items()}

    def is_current(self):
        fex = self.collection.extractor
        return all(item.descriptor == fex.extract(item.id) for item in self.collection.items())


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "photos").mkdir()
    with Collection.open(tmp_path / "db") as collection:
        library = Library(tmp_path / "photos", collection)
        kind = type(collection.extractor)
        measure, open_picture = kind.measure_many, describing.open_picture
        monkeypatch.setattr(
            kind, "measure_many", lambda *a: library.decoded.append(1) or measure(*a)
        )
        monkeypatch.setattr(
            describing,
            "open_picture",
            lambda path: library.opened.append(path) or open_picture(path),
        )
        yield library
