"""A small collection of the pictures that ship inside scikit-image, and searches of it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import skimage
from PIL import Image

from proxhist_adapters.common.results import stored_palettes
from proxhist_adapters.drawing import contact_sheet, explanation_picture
from proxhist_index import Collection, ColorQuery, Hit, Stored, Swatch
from proxhist_index.search.queries import Query
from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading import open_upright

# Each sample's file in `skimage.data`, and how many crops to cut from it.
_SAMPLES = {
    "astronaut": ("astronaut.png", 0),
    "cat": ("chelsea.png", 5),
    "coffee": ("coffee.png", 6),
    "galaxies": ("hubble_deep_field.jpg", 3),
    "motorcycle": ("motorcycle_left.png", 11),
    "rocket": ("rocket.jpg", 8),
    "tissue": ("ihc.png", 4),
    "wheel": ("color.png", 7),
    "bricks": ("brick.png", 1),
    "coins": ("coins.png", 1),
    "photographer": ("camera.png", 1),
}
_HITS = 5


@dataclass(frozen=True)
class Demo:
    """Where `run_demo` put things, and what its search by example found."""

    db: Path
    count: int
    query: Path
    hits: list[Hit]
    palettes: list[list[Swatch]]
    sheet: Path
    explanation: Path


def run_demo(folder: Path) -> Demo:
    """Write the pictures, their collection and two drawings into `folder`."""
    db, sheet, explanation = (folder / n for n in ("demo.db", "results.png", "explanation.png"))
    samples = dict(_write_samples(folder.resolve() / "pictures"))
    query = folder / "pictures" / "coffee.jpg"
    with Collection.open(db) as collection:
        collection.add(list(samples), ids=list(samples), metadata=list(samples.values()))
        earlier = collection.items({"sample": list(_SAMPLES)})  # the folder may have been moved
        collection.delete([item.id for item in earlier if item.id not in samples])
        queries: list[Query] = [query, ColorQuery("navy"), ColorQuery(next_to=[("red", "black")])]
        found = [collection.search(each, _HITS) for each in queries]
        sheets = [contact_sheet(collection, *pair) for pair in zip(queries, found, strict=True)]
        _stacked(sheets).save(sheet)
        hits = found[0]
        why = collection.explain(query, hits[1].id)
        explanation_picture(why, query, Stored(hits[1].id), collection=collection).save(explanation)
        palettes = stored_palettes(collection, [hit.id for hit in hits])
        return Demo(db, collection.count(), query, hits, palettes, sheet, explanation)


def _write_samples(folder: Path) -> Iterator[tuple[str, Metadata]]:
    folder.mkdir(parents=True, exist_ok=True)
    # The functions of `skimage.data` may download. Its folder holds only what it ships.
    shipped = Path(skimage.__file__).with_name("data")
    wholes = {name: open_upright(shipped / file, 800) for name, (file, _) in _SAMPLES.items()}
    turns = [(number, name) for name, (_, crops) in _SAMPLES.items() for number in range(crops + 1)]
    for number, name in sorted(turns):  # mixed, as a collection is browsed in this order
        path = folder / (f"{name}-{number}.jpg" if number else f"{name}.jpg")
        image = _crop(wholes[name], random.Random(path.name)) if number else wholes[name]
        image.convert("RGB").save(path, quality=90)
        yield str(path), {"sample": name, "crop": number > 0, "width": image.width}


def _crop(image: Image.Image, chance: random.Random) -> Image.Image:
    width = int(min(image.size) * chance.uniform(0.45, 0.9))
    height = width * 3 // 4
    left, top = (
        int(chance.random() * room) for room in (image.width - width, image.height - height)
    )
    return image.crop((left, top, left + width, top + height))


def _stacked(images: list[Image.Image]) -> Image.Image:
    """The images are of one size."""
    width, height = images[0].size
    stack = Image.new("RGB", (width, height * len(images)))
    for place, image in enumerate(images):
        stack.paste(image, (0, place * height))
    return stack
