"""Every release opens the collections that earlier ones wrote. Never make the fixture again."""

import shutil
from pathlib import Path

from pictures import photo
from proxhist_index import Collection


def test_format_1_opens(tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), tmp_path / "collection.sqlite")
    with Collection.open(tmp_path) as photos:
        assert {item.id: item.metadata for item in photos.items()} == {
            "a": {"shop": "x", "price": 9.5},
            "写真": {"shop": ["x", "y"], "price": 20},
            "caf\udce9": {},
        }
        assert photos.store.read_notes() == {"note": {"kept": True}}
        assert [item.id for item in photos.items({"shop": "x", "price": {"gt": 10}})] == ["写真"]
        assert photos.search(photo(3))[0].id == "caf\udce9"
        photos.add([photo(1)], ["new"], [{"shop": "x"}])
        assert photos.count({"shop": "x"}) == 3
