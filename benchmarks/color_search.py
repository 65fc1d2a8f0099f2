"""Search by color: precision on shop pictures, flags, and what the shortlist finds of exact search.

python benchmarks/color_search.py DATA
"""

import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from common import LABELLED_SETS, data_parser, pictures, print_table
from proxhist_index import Collection, ColorQuery, Stored
from proxhist_plugin.color.names import EVERYDAY

QUERIES = 40  # of each kind


def precision(collection: Collection, labels: Sequence[str]) -> None:
    """Each label as the query. The names' constants were chosen on the even half alone."""

    def shares(k: int, ignore_background: bool, **where: Any) -> list[float]:
        queries = [ColorQuery(label, ignore_background=ignore_background) for label in labels]
        found = collection.search_many(queries, k, where={"set": "fashion", **where})
        return [
            statistics.mean(hit.metadata["label"] == label for hit in hits)
            for label, hits in zip(labels, found, strict=True)
        ]

    results = {
        "all, at 50": shares(50, True),
        "all, at 50, background counted": shares(50, False),
        "half used for tuning, at 25": shares(25, True, half=0),
        "half held out, at 25": shares(25, True, half=1),
    }
    print_table(
        ["fashion, precision", "mean", *labels],
        ([name, f"{np.mean(p):.3f}", *(f"{x:.2f}" for x in p)] for name, p in results.items()),
    )


def flags(collection: Collection) -> None:
    queries = {
        "consists of red 50, white 50": ColorQuery(["red:50", "white:50"], mode="consists"),
        "consists of blue 50, yellow 50": ColorQuery(["blue:50", "yellow:50"], mode="consists"),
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
        precision(collection, sorted({file.parent.name for file in pictures(data, "fashion")}))
        flags(collection)
        recall(collection, ids)


if __name__ == "__main__":
    main()
