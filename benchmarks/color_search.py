"""Search by color: names and precision on shop pictures, flags, monochrome, and shortlist recall.

    python benchmarks/color_search.py DATA

Recall is over 40 random queries of each kind, half of them with the background ignored.
"""

import io
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from common import LABELLED_SETS, data_parser, pictures, print_table
from proxhist_index import Collection, ColorQuery, Stored, describe
from proxhist_plugin.color.names import EVERYDAY, parse_color

QUERIES = 40  # of each kind


def shop_names(collection: Collection, files: Sequence[Path]) -> None:
    """The seller's labels against `picture.color`, and as queries. Half 0 alone was fitted to.

    A label is the everyday name of the same spelling ("grey" is gray). No seller's label is teal or
    turquoise, so a product that is named so counts as wrong.
    """
    labels = sorted({parse_color(file.parent.name).key for file in files})

    def searched(half: int, ignore_background: bool) -> list[float]:
        queries = [ColorQuery(label, ignore_background=ignore_background) for label in labels]
        found = collection.search_many(queries, 25, where={"set": "fashion", "half": half})
        return [
            statistics.mean(parse_color(hit.metadata["label"]).key == label for hit in hits)
            for label, hits in zip(labels, found, strict=True)
        ]

    def named(half: int, key: str) -> list[float]:
        right: dict[str, list[bool]] = {label: [] for label in labels}
        for item in collection.get([str(file) for file in files[half::2]]):
            label = parse_color(item.metadata["label"]).key
            right[label].append(label in np.atleast_1d(item.picture[key]))
        return list(map(statistics.mean, right.values()))

    rows = []
    for half, title in enumerate(("fitted", "held out")):
        results = {
            "`picture.color` is the label": named(half, "color"),
            "`picture.colors` holds it": named(half, "colors"),
            "precision at 25, background ignored": searched(half, True),
            "precision at 25, background counted": searched(half, False),
        }
        for name, shares in results.items():
            rows.append([title, name, f"{np.mean(shares):.3f}", *(f"{x:.2f}" for x in shares)])
    print_table(["half of fashion", "", "mean", *labels], rows)


def monochrome(files: Sequence[Path]) -> None:
    """How often changed photos, saved as JPEG, are called monochrome."""

    def toned(*tones: str) -> Callable[[Image.Image], Image.Image]:
        return lambda image: ImageOps.colorize(image.convert("L"), *tones)

    def dull(saturation: float) -> Callable[[Image.Image], Image.Image]:
        return lambda image: ImageEnhance.Color(image).enhance(saturation)

    changes = {
        "gray": dull(0),
        "warm": toned("#1a140c", "#fff0dc"),
        "cool": toned("#0a1018", "#e4f0ff"),
        "yellowed": toned("#232326", "#f0e1b4"),
        "sepia": toned("#201005", "#fff5e0", "#a07040"),
        "in color": dull(1),
        "half the saturation": dull(0.5),
        "a quarter of it": dull(0.25),
    }
    photos, rows = [Image.open(file).convert("RGB") for file in files], []
    for name, change in changes.items():
        called = 0
        for photo in photos:
            change(photo).save(jpeg := io.BytesIO(), "JPEG")
            called += describe(jpeg.getvalue()).facts["monochrome"]
        rows.append([name, f"{called / len(photos):.1%}"])
    print_table([f"{len(photos)} photos", "monochrome"], rows)


def flags(collection: Collection) -> None:
    queries = {
        "consists of red 50, white 50": ColorQuery(["red:50", "white:50"], mode="consists"),
        "consists of blue 50, yellow 50": ColorQuery(["blue:50", "yellow:50"], mode="consists"),
        "red without white": ColorQuery("red", exclude="white"),
        "red next to white": ColorQuery(next_to=[("red", "white")]),
        "red apart from white": ColorQuery(apart_from=[("red", "white")]),
    }
    found = collection.search_many(queries.values(), where={"set": "flags"})
    codes = [" ".join(Path(hit.id).stem for hit in hits) for hits in found]
    print_table(["flags", "top 10"], zip(queries, codes, strict=True))


def kinds(ids: Sequence[str]) -> Iterator[tuple[str, list[Any], dict[str, Any]]]:
    """Kinds of search: a name, seeded queries, and keywords for `search`."""
    rng = np.random.default_rng(0)

    def names(count: int) -> list[str]:
        return rng.choice(EVERYDAY, count, replace=False).tolist()

    def shades(count: int) -> list[Any]:
        return rng.integers(0, 256, (count, 3)).tolist()

    recipes = {
        "one name": lambda: {"colors": names(1)},
        "one hex": lambda: {"colors": shades(1)},
        "three names": lambda: {"colors": names(3)},
        "three hexes": lambda: {"colors": shades(3)},
        "a name without another": lambda: dict(zip(("colors", "exclude"), names(2), strict=True)),
        "exclusion alone": lambda: {"exclude": names(1)},
        "consists of two names": lambda: {"colors": names(2), "mode": "consists"},
        "consists of five hexes": lambda: {"colors": shades(5), "mode": "consists"},
        "within three names": lambda: {"colors": names(3), "mode": "within"},
        "within three hexes": lambda: {"colors": shades(3), "mode": "within"},
        "next to": lambda: {"next_to": [names(2)]},
        "apart from": lambda: {"apart_from": [names(2)]},
    }
    mixed = []
    for name, recipe in recipes.items():
        queries = [ColorQuery(**recipe(), ignore_background=n % 2 == 1) for n in range(QUERIES)]
        mixed += queries[:4]
        yield name, queries, {}
    examples = [[Stored(ids[n]) for n in row] for row in rng.choice(len(ids), (QUERIES, 3))]
    single = [row[0] for row in examples]
    yield "by color, filter keeps 0.1%", mixed, {"where": {"lot": 7}}
    yield "by color, filter keeps 50%", mixed, {"where": {"half": 1}}
    yield "by example", single, {}
    yield "by example, filter keeps 0.1%", single, {"where": {"lot": 7}}
    yield "by three examples", examples, {}
    for penalty in ("mismatch", "global", "spatial"):
        yield f"by example, {penalty} penalty alone", single, {"weights": {penalty: 1}}


def recall(collection: Collection, ids: Sequence[str]) -> None:
    rows = []
    for name, queries, options in kinds(ids):
        shares, seconds = [], []
        for query in queries:
            exact = collection.search(query, exact=True, **options)
            start = time.perf_counter()
            hits = collection.search(query, **options)
            seconds.append(time.perf_counter() - start)
            shares.append(sum(hit.distance <= exact[-1].distance for hit in hits) / len(exact))
        rows.append([name, f"{np.mean(shares):.3f}", f"{np.median(seconds) * 1e3:.2f}"])
    print_table([f"search of {len(ids):,} rows", "share of the exact top 10", "median ms"], rows)


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as folder, Collection.open(Path(folder, "db")) as collection:
        ids: list[str] = []
        for name in (*LABELLED_SETS, "flags"):
            files = pictures(data, name)
            metadata = [
                {
                    "set": name,
                    "label": file.parent.name,
                    "half": n % 2,
                    "lot": (len(ids) + n) % 1000,
                }
                for n, file in enumerate(files)
            ]
            ids += collection.add(files, metadata=metadata).added
        shop_names(collection, pictures(data, "fashion"))
        monochrome(pictures(data, "corel1k")[::5])
        flags(collection)
        recall(collection, ids)


if __name__ == "__main__":
    main()
