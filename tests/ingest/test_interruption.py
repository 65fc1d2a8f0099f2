"""A run may end at any moment."""

import itertools
import random
import shutil

import pytest


class Killed(BaseException):
    pass


def die_at_write(patch, store, number):
    """As after a kill, this write and all later ones never happen."""
    writes = itertools.count()

    def guarded(method):
        def write(*arguments, **options):
            if next(writes) >= number:
                raise Killed
            return method(*arguments, **options)

        return write

    for name in ("upsert", "update", "delete", "write_notes"):
        patch.setattr(store, name, guarded(getattr(store, name)))


@pytest.fixture(autouse=True)
def small_batches(library, monkeypatch):
    monkeypatch.setattr(type(library.collection.store), "batch_size", 2)


def test_a_kill_before_any_write_loses_no_metadata(library, tmp_path, monkeypatch):
    for number in itertools.count():
        library.collection.delete([item.id for item in library.collection.items()])
        store = library.collection.store
        store.write_notes(dict.fromkeys(store.read_notes()))
        library.root = tmp_path / str(number)
        library.fill("old/m", "old/n", "old/o", "new/a", "new/b", "new/c", "new/e", "new/gone")
        library.move("old", "new/moved")
        for old, new in ("at", "ca", "bc", "tb"):
            library.move(f"new/{old}", f"new/{new}")
        library.put("new/e", 99)
        library.move("new/gone", "away")
        with monkeypatch.context() as patch:
            die_at_write(patch, store, number)
            try:
                library.index(library.root / "new")
                break
            except Killed:
                pass
        library.index(library.root / "new")
        assert "away" not in library.labels()
        library.index()
        assert library.labels() == {
            **{f"new/moved/{name}": f"old/{name}" for name in "mno"},
            **{"new/a": "new/c", "new/b": "new/a", "new/c": "new/b", "new/e": "new/e"},
            "away": "new/gone",
        }, f"killed at write {number}"
        assert library.is_current()
    assert number > 10


def test_ctrl_c_keeps_what_was_read_and_removes_nothing(library):
    def interrupt(done, total):
        if done == 5:
            raise KeyboardInterrupt

    library.fill("gone")
    (library.root / "gone").unlink()
    for seed in range(1, 9):
        library.put(str(seed), seed)
    with pytest.raises(KeyboardInterrupt):
        library.index(progress=interrupt)
    assert library.collection.count() == 6
    assert library.index() == {"added": 3, "unchanged": 5, "removed": 1}
    assert len(library.opened) == 3


@pytest.mark.parametrize("seed", range(5))
def test_metadata_follows_content_through_random_shuffles(library, seed):
    rng, names = random.Random(seed), [f"{folder}/{n}" for folder in "xy" for n in range(5)]
    library.put("anchor", 99)
    library.fill(*names[:7])
    contents = {name: (library.root / name).read_bytes() for name in names[:7]}
    for _ in range(4):
        for folder in "xy":
            shutil.rmtree(library.root / folder, ignore_errors=True)
        places = dict(zip(rng.sample(names, 7), contents, strict=True))
        for place, name in places.items():
            (library.root / place).parent.mkdir(exist_ok=True)
            (library.root / place).write_bytes(contents[name])
        library.index()
        assert library.labels() == places | {"anchor": None}
        assert library.is_current()
