"""The embedded store at 10,000, 100,000 and 1,000,000 rows (Linux).

    python benchmarks/million.py DATA WORK [--sizes 10000 100000]

WORK keeps the descriptors for the next run. A million rows need 9 GB there.
"""

import multiprocessing
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from common import data_parser, print_table, side_by_side, warm
from proxhist_index import Collection
from proxhist_index.search.spaces import SUMMARY
from proxhist_plugin import get_extractor
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.support.threads import map_in_order
from serving import PROXHIST
from startup import BASELINE
from variants import Variants

Figures = dict[str, float]
Search = tuple[Any, Any]  # a query and a filter

BUILD, MEDIAN, DUPLICATES = "build, s", "search, median, ms", "duplicates, s"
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
}


def add_rows(photos: Collection, variants: Variants, numbers: Sequence[int]) -> None:
    metadata = (
        {
            "set": variants.theme(n).partition("/")[0],
            "shop": f"shop {n % 10}",
            "lot": n % 1000,
            "price": n * 7919 % 10007 / 100,
        }
        for n in numbers
    )
    photos.add(variants.descriptors(numbers), (row_id(variants, n) for n in numbers), metadata)


def row_id(variants: Variants, number: int) -> str:
    return f"/srv/pictures/{variants.theme(number)}/{number:07}.jpg"


def build(variants: Variants, db: Path, size: int) -> Figures:
    shutil.rmtree(db, ignore_errors=True)
    start = time.perf_counter()
    with Collection.open(db) as photos:
        add_rows(photos, variants, range(size))
    return {
        BUILD: time.perf_counter() - start,
        "build, peak memory, MB": megabytes("VmHWM"),
        "disk, KB a row": disk_bytes(db) / size / 1e3,
    }


def searches(variants: Variants, db: Path) -> Figures:
    queries = [variants.fex.extract(path) for path in variants.queries]
    fresh = [(query, None) for query in variants.query_variants(1000)]
    warm(db)
    start = time.perf_counter()
    with Collection.open(db, read_only=True) as photos:
        photos.search(queries[0])
        figures = {"open and first search, ms": 1e3 * (time.perf_counter() - start)}
        latencies(photos, [(query, None) for query in queries])
        plain = latencies(photos, fresh)
        median, tail = np.percentile(plain, [50, 99])
        figures |= {MEDIAN: median, "search, 99th percentile, ms": tail}
        figures["99th percentile / median"] = tail / median
        kinds = {f"search {name}": [(q, None) for q in qs] for name, qs in COLOR_SEARCHES.items()}
        for name, where in FILTERS.items():
            kinds[f"filter {name}"] = [(query, where(n)) for n, query in enumerate(queries[::4])]
        warm(db)
        for name, kind in kinds.items():
            figures[f"{name} / plain search"] = np.median(latencies(photos, kind * 3)) / median
        figures["search, own memory, MB"] = megabytes("RssAnon")
        exact = np.median(latencies(photos, fresh[:5], exact=True))
        flat = flat_milliseconds(photos, [query for query, _ in fresh[:20]])
        figures |= {"exact scan, ms": exact, "exact scan / search": exact / median}
        figures |= {"IndexFlatIP, ms": flat, "IndexFlatIP / search": flat / median}
        warm(db)
        figures["recall, %"] = recall(photos, [(query, None) for query in queries])
        return figures | {f"recall, {name}, %": recall(photos, k) for name, k in kinds.items()}


def latencies(photos: Collection, asked: Iterable[Search], exact: bool = False) -> list[float]:
    return [timed(partial(photos.search, q, where=where, exact=exact)) for q, where in asked]


def recall(photos: Collection, asked: Iterable[Search]) -> float:
    """The share of hits that are no farther than the exact tenth, so a tie counts as found."""

    def found(search: Search) -> float:
        query, where = search
        best = photos.search(query, where=where, exact=True)
        hits = photos.search(query, where=where)
        return sum(hit.distance <= best[-1].distance for hit in hits) / len(best)

    return 100 * np.mean(list(map_in_order(found, asked)))


def flat_milliseconds(photos: Collection, queries: Sequence[Any]) -> float:
    import faiss

    fex = photos.extractor
    flat = faiss.IndexFlatIP(fex.summary_length)
    for page in photos.store.scan_records(SUMMARY):
        flat.add(fex.summarize(page.records))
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

    before, queries = indexes(), [variants.fex.extract(path) for path in variants.queries[:5]]
    warm(db)
    with Collection.open(db) as photos:
        figures = {DUPLICATES: timed(photos.duplicates) / 1e3}
        adds = [timed(partial(photos.add, [q], [f"new {n}"])) for n, q in enumerate(queries)]
    figures["add one row, ms"] = np.median(adds)
    return figures | {"indexes rewritten by that": len(indexes() - before)}


def hard_life(variants: Variants, db: Path, size: int) -> list[tuple[object, ...]]:
    """One open collection grows a hundredfold, theme after theme, and then loses half its rows."""
    shutil.rmtree(db, ignore_errors=True)
    order, rows = sorted(range(size), key=variants.theme), []
    asked = [(variants.fex.extract(path), None) for path in variants.queries]

    def note(stage: str) -> None:
        share, disk = recall(photos, asked), disk_bytes(db) / 1e6
        rows.append((stage, f"{photos.count():,}", f"{share:.1f}", f"{disk:.0f}"))

    with Collection.open(db) as photos:
        for start, stop in pairwise([0, *(size * share // 100 for share in (1, 15, 50, 100))]):
            add_rows(photos, variants, order[start:stop])
            note("added, sorted by theme")
        gone = order[: size // 6], order[size // 3 :: 2]
        for numbers, stage in zip(gone, ("whole themes", "every other row"), strict=True):
            photos.delete([row_id(variants, n) for n in numbers])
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


def measure(variants: Variants, db: Path, size: int) -> Figures:
    figures = in_new_process(build, variants, db, size)
    for phase in (searches, processes, upkeep):
        figures |= in_new_process(phase, variants, db)
    return figures


def shown(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("work", type=Path, help="a folder for descriptors and collections")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    variants, sizes = Variants.of(get_extractor(), args.data, args.work), sorted(args.sizes)
    variants.make(max(sizes[-1], 10_000))
    measure(variants, args.work / "rows-warm-up", 10_000)  # compiles every kernel
    columns = [measure(variants, args.work / f"rows-{size}", size) for size in sizes]
    rows = [(name, *(shown(column[name]) for column in columns)) for name in columns[0]]
    for name in (BUILD, MEDIAN, DUPLICATES):
        growth = (shown(larger[name] / smaller[name]) for smaller, larger in pairwise(columns))
        rows.append((f"{name.partition(',')[0]} time / the size before", "", *growth))
    print_table(["rows", *(f"{size:,}" for size in sizes)], rows)
    stages = in_new_process(hard_life, variants, args.work / "rows-sorted", min(sizes[-1], 100_000))
    print_table(["stage", "rows", "recall, %", "disk, MB"], stages)


if __name__ == "__main__":
    main()
