"""What a release stored opens, whole, in every later one. Never remake the files in `version_1`.

They hold three drawings: red over white, all blue, and `photo(0)`. A fourth file was indexed with
metadata and then deleted, which left a note.
"""

import shutil
from pathlib import Path

import pytest

from pictures import flat, photo
from proxhist_index import Collection, ColorQuery, import_collection
from proxhist_plugin import get_extractor

STORED = Path(__file__).parent / "version_1"
FLAG = flat((255, 255, 255))
FLAG[:32] = (220, 20, 30)
PICTURES = {"flag": FLAG, "blå": flat((20, 40, 200)), "/pictures/photo.png": photo(0)}
METADATA = {
    "flag": {"sku": "0042", "price": 9.5, "tags": ["red", "white"]},
    "blå": {"price": 20, "new": True},
    "/pictures/photo.png": {},
}
EXTRACTORS = "proxhist proxhist-2009 correlogram auto-correlogram mpeg7-dcd hsv-histogram"


@pytest.fixture(params=["collection", "export"])
def photos(request, tmp_path):
    db = tmp_path / "photos.db"
    if request.param == "export":
        import_collection(STORED / "photos.backup", db)
    else:
        shutil.unpack_archive(STORED / "photos.db.zip", db)
    with Collection.open(db, create=False) as collection:
        yield collection


def test_every_row_and_note_is_there(photos):
    assert {item.id: item.metadata for item in photos.items()} == METADATA
    assert list(photos.store.files()) == ["/pictures/photo.png"]
    assert "deleted but remembered" in str(photos.store.read_notes())


def test_the_parquet_of_a_ray_stage_imports(tmp_path):
    with Collection.open(tmp_path / "db") as photos:
        import_collection(STORED / "photos.parquet", photos)
        assert {item.id: item.metadata for item in photos.items()} == METADATA
        assert photos.search(FLAG, k=1)[0].id == "flag"


def test_it_can_be_searched_and_added_to(photos):
    for id_, picture in PICTURES.items():
        (hit,) = photos.search(picture, k=1)
        assert (hit.id, hit.distance) == (id_, pytest.approx(0, abs=0.01))
    assert photos.search(ColorQuery(["blue"]), k=1)[0].id == "blå"
    assert [hit.id for hit in photos.search(FLAG, where={"price": {"gt": 10}})] == ["blå"]
    photos.add([photo(1)], ids=["new"])
    assert photos.count() == 4


@pytest.mark.parametrize("name", EXTRACTORS.split())
def test_descriptor_bytes_keep_their_meaning(name):
    fex = get_extractor(name)
    stored = fex.from_bytes((STORED / f"{name}.descriptor").read_bytes())
    same, other = (fex.distance(stored, fex.extract(photo(seed))) for seed in (0, 1))
    assert same < other / 20
