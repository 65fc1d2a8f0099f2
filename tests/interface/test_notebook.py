import io
import pickle

from PIL import Image

import proxhist
from pictures import flat

TEAL = (0, 128, 128)


def shows(result, color):
    image = Image.open(io.BytesIO(result._repr_png_())).convert("RGB")
    return {rgb: count for count, rgb in image.getcolors(1 << 24)}.get(color, 0) > 2000


def test_hits_palettes_and_explanations_show_as_pictures(tmp_path):
    Image.fromarray(flat(TEAL)).save(tmp_path / "teal.png")
    with proxhist.Collection.open(tmp_path / "db") as photos:
        photos.add([tmp_path / "teal.png"])
        for query in (
            flat((0, 0, 9)),
            proxhist.ColorQuery("red"),
            proxhist.Sketch(flat((9, 0, 0))),
        ):
            hits = photos.search(query)
            assert shows(hits, TEAL)
        assert shows(photos.explain(flat((0, 0, 9)), hits[0].id), TEAL)
        assert shows(photos.palette(), TEAL)
    assert shows(proxhist.palette(flat(TEAL)), TEAL)
    assert hits._repr_png_() is None
    assert pickle.loads(pickle.dumps(hits)) == hits


def test_import_proxhist_has_every_name_that_it_lists():
    assert all(callable(getattr(proxhist, name)) for name in proxhist.__all__)
