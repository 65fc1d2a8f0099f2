"""Small pictures of stored rows and of queries."""

from typing import Any

from PIL import Image

from proxhist_adapters.common.results import stored_palettes
from proxhist_adapters.drawing.canvas import palette_picture
from proxhist_index import Collection, ColorQuery, Sketch, Stored, Swatch, palette
from proxhist_index.ingest.local_files import local_file
from proxhist_index.inputs import Id, clean_id
from proxhist_plugin import Descriptor, ImageError, UsageError, get_extractor
from proxhist_plugin.describing import Description
from proxhist_plugin.loading import Box, open_upright, upright_size


def thumbnail(collection: Collection, id_: Id, side: int = 256) -> Image.Image:
    """A stored row's picture, at most `side` pixels wide and high, or else its palette."""
    key = clean_id(id_)
    return local_picture(collection, key, side) or stand_in(collection, key, side)


def local_picture(collection: Collection, id_: str, side: int) -> Image.Image | None:
    """The file that a row was made from, if it is on this computer and still is that picture."""
    (row,) = collection.store.get([id_])
    if row is None:
        raise UsageError(f"there is no picture {id_!r} in the collection")
    try:
        return open_upright(path, side) if (path := local_file(row, collection.extractor)) else None
    except (ImageError, OSError):
        return None


def stand_in(collection: Collection, id_: str, side: int) -> Image.Image:
    return palette_picture(stored_palettes(collection, [id_])[0], side)


def example_picture(
    example: Any, side: int, collection: Collection | None = None, box: Box | None = None
) -> Image.Image:
    """Any query but a list: a picture or the part of it in `box`, a stored row, or colors."""
    if isinstance(example, ColorQuery):
        shares = example.colors or example.wanted  # a pair must not turn 70:30 into 60:40
        wanted = [Swatch(color.hex, share, color.text) for color, share in shares]
        return palette_picture(wanted, side)
    if isinstance(example, Sketch):
        return example.image
    if isinstance(example, Description):
        example = example.descriptor
    if isinstance(example, Descriptor):
        fex = collection.extractor if collection is not None else get_extractor(example.extractor)
        return palette_picture(
            palette(example, fex) if "colors" in fex.capabilities() else [], side
        )
    if collection is not None and isinstance(example, Stored):
        return thumbnail(collection, example.id, side)
    if box is None:
        return open_upright(example, side)
    size = upright_size(example)
    longest = max(box[2] - box[0], box[3] - box[1])
    whole = open_upright(example, side * max(size) // longest)
    left, top, right, bottom = (edge * max(whole.size) // max(size) for edge in box)
    return whole.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
