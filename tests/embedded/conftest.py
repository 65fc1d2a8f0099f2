import pytest

from embedded import toy
from proxhist_index.embedded import folder as open_folder
from proxhist_index.embedded import space


@pytest.fixture
def small_thresholds(monkeypatch):
    """A few hundred rows go through FAISS, and a few deletions start a compaction."""
    monkeypatch.setattr(space, "INDEX_FROM", 128)
    monkeypatch.setattr(open_folder, "COMPACT_FROM", 8)


@pytest.fixture
def points():
    return toy.vectors(600)


@pytest.fixture
def folder(tmp_path, points, small_thresholds):
    """A closed collection of `points`, with a FAISS index."""
    opened = toy.open_store(tmp_path / "db")
    toy.put(opened, points)
    opened.close()
    assert len(list(tmp_path.glob("db/cache/*.faiss"))) == 1
    return tmp_path / "db"
