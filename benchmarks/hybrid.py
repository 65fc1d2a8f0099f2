"""Hybrid search with DINOv2, beside either signal alone.

    python benchmarks/hybrid.py DATA WORK [shop] [sets] [scale] [indexing]

WORK keeps the embeddings, which take about a minute for each thousand pictures.
"""

import csv
import itertools
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import proxhist
from common import data_parser, pictures, print_table, side_by_side
from proxhist import Collection, ColorQuery, Stored
from proxhist_index.evaluation.metrics import fixed_shuffle, score_matrix
from proxhist_plugin.describing import Describer
from proxhist_plugin.loading import open_upright
from proxhist_plugin.support.threads import in_batches
from variants import Variants

MEANINGS = (0, 0.4, 0.5, 0.75, 1)


def embedded(data: Path, work: Path, name: str) -> tuple[list[Path], np.ndarray]:
    files, kept = pictures(data, name), work / f"{name}.dinov2.npy"
    if not kept.exists():
        describe = Describer(proxhist.get_extractor(), proxhist.get_embedder("dinov2"))
        found = [each for batch in in_batches(files, 16) for each in describe(batch)]
        np.save(kept, [np.frombuffer(each.embedding, "<f4") for each in found])
    return files, np.load(kept)


def shop(data: Path, work: Path, tuning: bool) -> None:
    """One half of `fashion`, searched by its own pictures."""
    files, vectors = (each[(not tuning) :: 2] for each in embedded(data, work, "fashion"))
    with (data / "fashion.csv").open() as table:
        rows = {str(data.resolve() / row["path"]): row for row in csv.DictReader(table)}
    labels = {str(file): (rows[str(file)]["kind"], rows[str(file)]["color"]) for file in files}
    sizes = Counter(labels.values())

    def share(hits: list[proxhist.Hit], query: str, wanted: tuple[str, str], k: int = 10) -> float:
        others = [hit.id for hit in hits if hit.id != query][:k]
        return sum(labels[id_] == wanted for id_ in others) / k

    with tempfile.TemporaryDirectory() as folder, Collection.open(folder) as products:
        products.add(files, embeddings=vectors)
        queries = [id_ for id_, label in labels.items() if sizes[label] > 10]
        shares = [
            np.mean(
                [share(products.search(Stored(q), 11, meaning=m), q, labels[q]) for q in queries]
            )
            for m in MEANINGS
        ]
        print(f"The query's kind and color in the top 10, for {len(queries)} queries:\n")
        print_table([f"meaning {m}" for m in MEANINGS], [[f"{s:.1%}" for s in shares]])

        rng = np.random.default_rng(0)
        pairs = [
            (q, to) for q, own in labels.items() for to in sizes if to[0] == own[0] and to != own
        ]
        pairs = [pairs[n] for n in rng.permutation(len(pairs))[:200]]
        ways = {
            "the embedding alone": lambda q, c: products.search(Stored(q), 11, meaning=1),
            "the color alone": lambda q, c: products.search(
                ColorQuery(c, ignore_background=True), 11
            ),
            **{
                f"both, meaning {m}": lambda q, c, m=m: products.search(
                    Stored(q), 11, colors=ColorQuery(c), meaning=m
                )
                for m in MEANINGS[1:]
            },
            "both, with no embedding": lambda q, c: products.search(
                products.get([q])[0].descriptor, 11, colors=ColorQuery(c)
            ),
        }
        found = {name: [(way(q, to[1]), q, to) for q, to in pairs] for name, way in ways.items()}
        sheets = [
            proxhist.contact_sheet(products, Stored(q), hits[:5], colors=ColorQuery(to[1]))
            for hits, q, to in found["both, meaning 0.75"][:8]
        ]
        Image.fromarray(np.vstack(sheets)).save(work / "in-that-color.png")
        print("This, in that color: both right, for 200 pairs:\n")
        print_table(
            ["search", "first hit", "top 10"],
            [
                [name, *(f"{np.mean([share(*each, k) for each in hits]):.1%}" for k in (1, 10))]
                for name, hits in found.items()
            ],
        )


def sets(data: Path, work: Path) -> None:
    fex, rows = proxhist.get_extractor(), []
    for name in ("ukbench", "corel1k", "flowers17"):
        files, vectors = embedded(data, work, name)
        order = fixed_shuffle(range(len(files)))
        files, units = [files[n] for n in order], vectors[order]
        units /= np.linalg.norm(units, axis=1, keepdims=True)
        records = fex.records(list(fex.extract_many(files)))
        looks, kinds = np.array([fex.score(r, records) for r in records]), 1 - units @ units.T
        classes = [file.parent.name for file in files]
        scores = [score_matrix((1 - m) * looks + m * kinds, classes).anmrr for m in MEANINGS]
        rows.append([name, *(f"{score:.4f}" for score in scores)])
    print_table(["ANMRR", *(f"meaning {m}" for m in MEANINGS)], rows)


def indexing(data: Path) -> None:
    files, embedder = pictures(data, "corel1k")[::4], proxhist.get_embedder("dinov2")
    square = (embedder.settings.size,) * 2
    ready = [open_upright(file, 999).convert("RGB").resize(square) for file in files]

    def index() -> None:
        with (
            tempfile.TemporaryDirectory() as folder,
            Collection.open(folder, embedding=embedder) as photos,
        ):
            proxhist.index_paths(photos, files)

    def model() -> None:
        for batch in in_batches(ready, embedder.batch_size):
            embedder.embed(batch)

    seconds = side_by_side({"index": index, "the model alone": model}, rounds=2)
    rates = [f"{len(files) / each:.1f}" for each in seconds.values()]
    ratio = f"{seconds['the model alone'] / seconds['index']:.2f}"
    print_table([*(f"{name}, a second" for name in seconds), "ratio"], [[*rates, ratio]])


def scale(data: Path, work: Path, rows: int = 100_000) -> None:
    """Rows are altered crops of real pictures, each with its picture's vector and some noise."""
    known = {}
    for name in ("fashion", "ukbench", "corel1k", "flowers17"):
        known |= dict(zip(*embedded(data, work, name), strict=True))
    variants, rng = Variants.of(proxhist.get_extractor(), data, work), np.random.default_rng(0)
    variants.make(2 * rows)
    sources = enumerate(itertools.cycle(variants.originals))
    chosen = dict(itertools.islice(((n, file) for n, file in sources if file in known), rows))
    vectors = np.array([known[file] for file in chosen.values()])
    vectors += 0.5 * vectors.std() * rng.standard_normal(vectors.shape, np.float32)
    queries = [(variants.fex.extract(f), known[f]) for f in variants.queries if f in known]
    with Collection.open(work / "hybrid.db") as photos:
        if len(photos) < rows:
            photos.add(variants.descriptors(chosen), list(chosen), embeddings=vectors)

        def search(meaning: float, exact: bool = False, count: int | None = None) -> list[set[str]]:
            options = {"meaning": meaning, "exact": exact}
            found = (photos.search(d, embedding=v, **options) for d, v in queries[:count])
            return [{hit.id for hit in hits} for hits in found]

        seconds, table = side_by_side({m: partial(search, m) for m in MEANINGS}, rounds=3), []
        for m, taken in seconds.items():
            pairs = zip(search(m, count=50), search(m, True, 50), strict=True)
            recall = np.mean([len(ours & exact) / 10 for ours, exact in pairs])
            milliseconds = 1000 * taken / len(queries)
            table.append([m, f"{milliseconds:.2f}", f"{taken / seconds[0]:.2f}", f"{recall:.1%}"])
    print_table(["meaning", "ms", "against a plain search", "of the exact top 10"], table)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=["shop", "sets", "scale", "indexing"])
    parser.add_argument("--tuning", action="store_true", help="take the other half of fashion")
    args = parser.parse_args()
    parts = {
        "shop": partial(shop, args.data, args.work, args.tuning),
        "sets": partial(sets, args.data, args.work),
        "scale": partial(scale, args.data, args.work),
        "indexing": partial(indexing, args.data),
    }
    for name in args.parts:
        parts[name]()


if __name__ == "__main__":
    main()
