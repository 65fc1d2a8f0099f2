import shutil

import numpy as np
import pytest
from PIL import Image

from pictures import flat, photo
from proxhist_adapters.drawing import contact_sheet, explanation_picture, thumbnail
from proxhist_adapters.drawing.thumbnails import local_picture
from proxhist_index import Collection, ColorQuery, Stored, explain
from proxhist_plugin import UsageError

RED, BLUE, GREEN = (220, 20, 30), (20, 60, 210), (30, 150, 50)


def area(image, color):
    return int((np.asarray(image.convert("RGB")) == color).all(axis=-1).sum())


def test_a_sheet_shows_the_part_that_was_asked_for_and_its_hits(collection, gallery):
    query, box = gallery["red-blue"], (80, 0, 144, 96)
    hits = collection.search(query, 1, box=box)
    sheet = contact_sheet(collection, query, hits, box=box)
    assert area(sheet, RED) == 0
    assert area(sheet, BLUE) > 2 * area(contact_sheet(collection, query, [], box=box), BLUE) > 0


def test_every_kind_of_query_can_be_drawn(collection, gallery, fex):
    red = gallery["red"]
    queries = [Stored(red), fex.extract(red), flat(RED), [red, red], ColorQuery("#dc141e")]
    for query in queries:
        assert area(contact_sheet(collection, query, []), RED) > 10_000
        why = collection.explain(query, gallery.odd)
        drawn = explanation_picture(why, query, Stored(gallery.odd), collection=collection)
        assert area(drawn, RED) > 10_000


def test_a_sheet_has_a_limit(collection, gallery):
    with pytest.raises(UsageError, match="at most 500"):
        contact_sheet(collection, gallery["red"], collection.search(gallery["red"], 1) * 501)


def test_only_matching_colors_get_a_ribbon(gallery):
    def ribbons(a, b):
        drawn = np.asarray(explanation_picture(explain(a, b), a, b))
        return int((drawn[64:384, drawn.shape[1] // 2] != 255).any(axis=-1).sum())

    assert ribbons(gallery["red"], gallery["blue"]) == 0
    assert ribbons(gallery["red-blue"], gallery["red"]) == pytest.approx(160, abs=8)


def test_a_row_with_no_file_shows_its_palette(collection, gallery):
    image = thumbnail(collection, gallery.markup, 100)
    assert area(image, GREEN) > 0.9 * image.width * image.height


def test_an_id_that_names_another_picture_does_not_show_it(tmp_path):
    private = tmp_path / "private.png"
    Image.fromarray(photo(1)).save(private)
    with Collection.open(tmp_path / "db") as rows:
        rows.add([photo(2)], ids=[str(private)])
        assert local_picture(rows, str(private), 64) is None


def test_a_file_that_was_replaced_or_removed_is_not_shown(cli, gallery, tmp_path):
    path = tmp_path.resolve() / "pictures" / "a.png"
    path.parent.mkdir()
    shutil.copy(gallery["red"], path)
    assert cli("index", path.parent, "--db", tmp_path / "db")[0] == 0
    with Collection.open(tmp_path / "db", read_only=True) as rows:
        assert area(local_picture(rows, str(path), 48), RED) == 48 * 32
        shutil.copy(gallery["photo1"], path)
        assert local_picture(rows, str(path), 48) is None
        path.unlink()
        assert local_picture(rows, str(path), 48) is None
