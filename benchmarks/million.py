"""The embedded store at 10,000, 100,000 and 1,000,000 rows (Linux).

    python benchmarks/million.py DATA WORK [--sizes 10000 100000] [--only searches recalls]

WORK keeps the descriptors and the collections, so a run without the phase "build" uses those of an
earlier one. A million rows need 18 GB there.
"""

import multiprocessing
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from common import data_parser, print_table, side_by_side, warm
from proxhist import (
    Collection,
    ColorQuery,
    Sketch,
    copy_collection,
    export_collection,
    get_extractor,
)
from proxhist_index.search import example
from proxhist_plugin.support.threads import map_in_order
from serving import PROXHIST
from startup import BASELINE
from variants import Variants

Figures = dict[str, float]
Search = tuple[Any, dict[str, Any]]  # a query, and the keywords of `search`

NAMES = ["red", "teal", "olive", "pink", "brown", "navy", "yellow", "purple", "orange", "green"]
PAIRS = list(pairwise(["white", *NAMES, "black"]))
COLOR_SEARCHES = {
    "by a color's name": [ColorQuery(name) for name in NAMES],
    "by a hex color": [ColorQuery(f"#{n * 0x9E3779 % 2**24:06x}") for n in range(1, 11)],
    "by two colors": [ColorQuery(list(pair)) for pair in PAIRS],
    "by colors in proportion": [ColorQuery(list(pair), mode="consists") for pair in PAIRS],
    "by colors next to each other": [ColorQuery(next_to=pair) for pair in PAIRS],
    "by colors apart": [ColorQuery(apart_from=pair) for pair in PAIRS],
}
FILTERS: dict[str, Callable[[int], dict[str, Any]]] = {  # each search gets another filter
    "that keeps 0.1%": lambda n: {"lot": n % 1000},
    "that keeps 2%, 20 values": lambda n: {"lot": [(n + 50 * i) % 1000 for i in range(20)]},
    "that keeps 10%": lambda n: {"shop": f"shop {n % 10}"},
    "that keeps 25%, two keys": lambda n: {"price": {"gte": 50 + n / 1e3}, "lot": {"lt": 500}},
    "that keeps 50%": lambda n: {"price": {"gte": n % 50, "lt": n % 50 + 50}},
    "by picture set": lambda n: {"set": ["corel5k", "fashion", "flowers17", "ukbench"][n % 4]},
    "not a value": lambda n: {"shop": {"not": f"shop {n % 10}"}},
    "either of two keys": lambda n: {"$or": [{"shop": f"shop {n % 10}"}, {"lot": {"lt": 50 + n}}]},
    "of 100 ids": lambda n: {"$ids": [row_id(number) for number in range(n, 10_000, 100)]},
    "a missing key": lambda n: {"day": {"exists": False}, "lot": {"not": n}},
    "by date, keeps 25%": lambda n: {"day": {"gte": f"2021-{1 + n % 12:02}-{1 + n // 12:02}"}},
    "by a fact": lambda n: {"picture.color": ["red", "green", "blue", "gray", "brown"][n % 5]},
}
FIRST_SCREEN = ["picture.color", "picture.colors", "picture.monochrome", "set", "shop", "lot"]


def add_rows(photos: Collection, variants: Variants, numbers: Sequence[int]) -> None:
    def metadata(n: int) -> dict[str, Any]:
        day = datetime(2006, 1, 1) + timedelta(seconds=n * 982_451_653 % (20 * 365 * 86400))
        return {
            "set": variants.theme(n).partition("/")[0],
            "shop": f"shop {n % 10}",
            "lot": n % 1000,
            "price": n * 7919 % 10007 / 100,
            "day": day.isoformat() if n % 20 else None,
        }

    photos.add(variants.descriptors(numbers), map(row_id, numbers), map(metadata, numbers))


def row_id(number: int) -> str:
    """Like a library's folders, these do not arrive in sorted order."""
    return f"/srv/pictures/products/{number * 7 % 10409 // 30:03}/{number:07}.jpg"


def build(variants: Variants, db: Path, size: int) -> Figures:
    shutil.rmtree(db, ignore_errors=True)
    start = time.perf_counter()
    with Collection.open(db) as photos:
        add_rows(photos, variants, range(size))
    return {
        "build, s": time.perf_counter() - start,
        "build, peak memory, MB": megabytes("VmHWM"),
        "disk, KB a row": disk_bytes(db) / size / 1e3,
    }


def kinds_of_search(variants: Variants) -> dict[str, list[Search]]:
    paths = variants.queries[::10]
    examples = [variants.fex.extract(path) for path in paths]
    kinds = {f"search {name}": [(q, {}) for q in qs] for name, qs in COLOR_SEARCHES.items()}
    kinds["search with context"] = [(query, {"context": True}) for query in examples[::2]]
    kinds["search by a sketch"] = [(Sketch(Image.open(p).resize((5, 5))), {}) for p in paths]
    for name, where in FILTERS.items():
        kinds[f"filter {name}"] = [(q, {"where": where(n)}) for n, q in enumerate(examples)]
    return kinds


def searches(variants: Variants, db: Path) -> Figures:
    queries = [variants.fex.extract(path) for path in variants.queries]
    fresh = [(query, {}) for query in variants.query_variants(1000)]
    kinds = kinds_of_search(variants)
    warm(db)
    start = time.perf_counter()
    with Collection.open(db, read_only=True) as photos:
        photos.search(queries[0])
        figures = {"open and first search, ms": 1e3 * (time.perf_counter() - start)}
        latencies(photos, [(query, {}) for query in queries])
        median, tail = np.percentile(latencies(photos, fresh), [50, 99])
        figures |= {"search, median, ms": median, "search, 99th percentile, ms": tail}
        photos.count({"set": "fashion"})  # loads the kernel
        figures["first filter on a key, ms"] = timed(partial(photos.count, {"price": {"lt": 5}}))
        for name, kind in kinds.items():
            figures[f"{name} / plain search"] = np.median(latencies(photos, kind * 3)) / median
        figures["search, own memory, MB"] = megabytes("RssAnon")
        exact = np.median(latencies(photos, [(query, {"exact": True}) for query in queries[:3]]))
        flat = flat_milliseconds(photos, queries[:20])
        figures |= {"exact scan, ms": exact, "exact scan / search": exact / median}
        figures |= {"IndexFlatIP, ms": flat, "IndexFlatIP / search": flat / median}
    return figures | library(db, median)


def library(db: Path, plain: float) -> Figures:
    """A facet gets a new filter each time, since the same question is answered from memory."""

    def first_screen() -> object:
        facets = [photos.facets(key, limit=20) for key in FIRST_SCREEN]
        return facets, photos.count(), photos.keys(), photos.browse(order_by="day", limit=60)

    with Collection.open(db, read_only=True) as photos:
        figures = {"first screen, the first time, ms": timed(first_screen)}
        figures["first screen, later, ms"] = np.median([timed(first_screen) for _ in range(9)])
        wheres = [{"price": {"lt": 50 + n}} for n in range(15)]
        asks = {
            f"facet of {k}": partial(photos.facets, k, limit=20) for k in ("shop", "lot", "day")
        }
        asks["facet of colors"] = partial(photos.facets, "picture.colors")
        asks["browse"] = partial(photos.browse, order_by="day", limit=60)
        for name, ask in asks.items():
            times = [timed(partial(ask, where)) for where in wheres]
            figures[f"{name} under a filter / plain search"] = np.median(times) / plain
    return figures


def recalls(variants: Variants, db: Path) -> Figures:
    kinds = {"search": [(variants.fex.extract(path), {}) for path in variants.queries]}
    kinds |= kinds_of_search(variants)
    del kinds["search with context"]  # which does not order by distance
    with Collection.open(db, read_only=True) as photos:
        return {f"recall, {name}, %": recall(photos, kind) for name, kind in kinds.items()}


def latencies(photos: Collection, asked: Iterable[Search]) -> list[float]:
    return [timed(partial(photos.search, query, **options)) for query, options in asked]


def recall(photos: Collection, asked: Iterable[Search]) -> float:
    """The share of hits that are no farther than the exact tenth, so a tie counts as found."""

    def found(search: Search) -> float:
        query, options = search
        best = photos.search(query, exact=True, **options)
        hits = photos.search(query, **options)
        return sum(hit.distance <= best[-1].distance for hit in hits) / len(best)

    return 100 * np.mean(list(map_in_order(found, asked)))


def flat_milliseconds(photos: Collection, queries: Sequence[Any]) -> float:
    import faiss

    fex = photos.extractor
    flat = faiss.IndexFlatIP(fex.summary_length)
    for page in photos.store.scan_records([example.KIND.name]):
        flat.add(fex.summarize(page.records[example.KIND.name]))
    medians = []
    for threads in (1, faiss.omp_get_max_threads()):  # the peer gets whichever suits it
        faiss.omp_set_num_threads(threads)
        asks = [partial(flat.search, fex.summary(query)[None], 10) for query in queries]
        medians.append(np.median([timed(ask) for ask in asks]))
    return min(medians)


def processes(variants: Variants, db: Path) -> Figures:
    script = db.with_name("baseline.py")
    script.write_text(BASELINE)
    warm(db)
    commands = {
        "baseline": [sys.executable, script],
        "search": [PROXHIST, "search", variants.queries[0], "--db", db],
        "--help": [PROXHIST, "--help"],
    }
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    seconds = side_by_side({name: partial(run, command) for name, command in commands.items()})
    baseline = seconds.pop("baseline")
    ratios = {f"`proxhist {name}` / baseline script": s / baseline for name, s in seconds.items()}
    return {"`proxhist search`, s": seconds["search"], **ratios}


def upkeep(variants: Variants, db: Path) -> Figures:
    def indexes() -> set[tuple[Path, int]]:
        return {(path, path.stat().st_mtime_ns) for path in db.rglob("*.faiss")}

    before, queries = indexes(), [variants.fex.extract(path) for path in variants.queries[:9]]
    with Collection.open(db) as photos:
        adds = [timed(partial(photos.add, [q], [f"new {n}"])) for n, q in enumerate(queries)]
        photos.delete([f"new {n}" for n in range(len(queries))])
    return {
        "add one row, ms": np.median(adds),
        "indexes rewritten by that": len(indexes() - before),
    }


def duplicates(variants: Variants, db: Path) -> Figures:
    warm(db)
    with Collection.open(db, read_only=True) as photos:
        return {"duplicates, s": timed(photos.duplicates) / 1e3}


def transfers(variants: Variants, db: Path) -> Figures:
    export, twin = db.with_suffix(".export"), db.with_suffix(".copy")
    shutil.rmtree(twin, ignore_errors=True)
    warm(db)
    figures = {"export, s": timed(partial(export_collection, db, export)) / 1e3}
    export.unlink()
    figures["copy, s"] = timed(partial(copy_collection, db, twin)) / 1e3
    shutil.rmtree(twin)
    return figures


def growth(variants: Variants, db: Path, size: int) -> list[tuple[object, ...]]:
    """One open collection grows a hundredfold, theme after theme, and then loses half its rows."""
    shutil.rmtree(db, ignore_errors=True)
    order, rows = sorted(range(size), key=variants.theme), []
    asked = [(variants.fex.extract(path), {}) for path in variants.queries]

    def note(stage: str) -> None:
        share, disk = recall(photos, asked), disk_bytes(db) / 1e6
        rows.append((stage, f"{photos.count():,}", f"{share:.1f}", f"{disk:.0f}"))

    with Collection.open(db) as photos:
        for start, stop in pairwise([0, *(size * share // 100 for share in (1, 15, 50, 100))]):
            add_rows(photos, variants, order[start:stop])
            note("added, sorted by theme")
        gone = order[: size // 6], order[size // 3 :: 2]
        for numbers, stage in zip(gone, ("whole themes", "every other row"), strict=True):
            photos.delete([row_id(n) for n in numbers])
            note(f"deleted {stage}")
    return rows


def timed(job: Callable[[], object]) -> float:
    """Milliseconds."""
    start = time.perf_counter()
    job()
    return 1e3 * (time.perf_counter() - start)


def megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1.024e-3


def disk_bytes(db: Path) -> int:
    return sum(path.stat().st_size for path in db.rglob("*") if path.is_file())


def in_new_process(job: Callable[..., Any], *arguments: Any) -> Any:
    print(job.__name__, *arguments[1:], file=sys.stderr, flush=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


PHASES = [searches, recalls, processes, upkeep, duplicates, transfers]


def measure(variants: Variants, db: Path, size: int, only: Sequence[str]) -> Figures:
    figures = (
        in_new_process(build, variants, db, size) if "build" in only or not db.exists() else {}
    )
    for phase in PHASES:
        if phase.__name__ in only:
            figures |= in_new_process(phase, variants, db)
    print(figures, file=sys.stderr)
    return figures


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("work", type=Path, help="a folder for descriptors and collections")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    phases = ["build", *(phase.__name__ for phase in PHASES), "growth"]
    parser.add_argument("--only", nargs="+", choices=phases, default=phases, metavar="PHASE")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    variants, sizes = Variants.of(get_extractor(), args.data, args.work), sorted(args.sizes)
    variants.make(max(sizes[-1], 10_000))
    compiling = [name for name in args.only if name in ("build", "searches", "duplicates")]
    measure(variants, args.work / "rows-warm-up", 10_000, compiling)
    columns = [measure(variants, args.work / f"rows-{size}", size, args.only) for size in sizes]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [(name, *(shown(c[name]) if name in c else "" for c in columns)) for name in names]
    print_table(["rows", *(f"{size:,}" for size in sizes)], rows)
    if "growth" in args.only:
        size = min(sizes[-1], 100_000)
        stages = in_new_process(growth, variants, args.work / "rows-sorted", size)
        print_table(["stage", "rows", "recall, %", "disk, MB"], stages)


if __name__ == "__main__":
    main()
