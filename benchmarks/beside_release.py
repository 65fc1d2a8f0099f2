"""A million rows in this checkout and in an earlier one, in turns.

    python benchmarks/beside_release.py DATA WORK CHECKOUT [--rows 1000000]

WORK is as for million.py, whose descriptors both sides get, each in its own format.
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from proxhist_index import Collection
from proxhist_plugin import get_extractor


def descriptors(fex, path: Path, layout: np.dtype, rows: int):
    """Format 1 has a thumbnail where format 2 has a finer grid, and all its other fields."""
    for start in range(0, rows, 4096):
        stored = np.fromfile(path, layout, min(4096, rows - start), offset=start * layout.itemsize)
        own = np.zeros(len(stored), fex.layout)
        for name in fex.layout.names:
            if name in layout.names:
                own[name] = stored[name]
            else:
                own[name] = stored["brightness"].reshape(-1, 16, 2, 16, 2).sum((2, 4), "u2") // 4
        yield from (fex.pack(own[n : n + 1]) for n in range(len(own)))


def one_side(job: str, db: Path, path: Path, layout: np.dtype, rows: int, queries: list) -> float:
    fex = get_extractor()
    if job == "add":
        for count in (10_000, rows):  # the first loads or compiles the kernels
            shutil.rmtree(db, ignore_errors=True)
            metadata = ({"shop": f"shop {n % 10}", "price": n % 997} for n in range(count))
            start = time.perf_counter()
            with Collection.open(db) as photos:
                photos.add(descriptors(fex, path, layout, count), range(count), metadata)
        return time.perf_counter() - start
    with Collection.open(db, read_only=True) as photos:
        if job == "duplicates":
            photos.duplicates({"price": 1})
            start = time.perf_counter()
            photos.duplicates()
            return time.perf_counter() - start
        times = []
        for query in [fex.extract(file) for file in queries] * 5:
            start = time.perf_counter()
            photos.search(query)
            times.append(1e3 * (time.perf_counter() - start))
        return float(np.median(times[len(queries) :]))


def main() -> None:
    from common import data_parser, print_table
    from variants import Variants

    parser = data_parser(__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    variants = Variants.of(get_extractor(), args.data, args.work)
    variants.make(args.rows)
    sides = {"ours": Path(__file__).resolve().parents[1], "earlier": args.checkout.resolve()}

    def run(job: str, side: str) -> float:
        paths = os.pathsep.join(str(sides[side] / folder) for folder in (".", "index", "adapters"))
        given = job, args.work / side, variants.path, variants.fex.layout, args.rows
        done = subprocess.run(
            [sys.executable, __file__, "--one-side"],
            input=pickle.dumps((*given, variants.queries)),
            env=os.environ | {"PYTHONPATH": paths},
            stdout=subprocess.PIPE,
            check=True,
        )
        return json.loads(done.stdout)

    def row(job: str, unit: str, rounds: int) -> list[str]:
        figures = [[run(job, side) for side in sides] for _ in range(rounds)]
        ours, earlier = np.median(figures, axis=0)
        return [f"{job}, {unit}", f"{ours:.3g}", f"{earlier:.3g}", f"{ours / earlier:.2f}"]

    jobs = ("add", "s", 1), ("search", "ms", 3), ("duplicates", "s", 1)
    print_table([f"{args.rows:,} rows", *sides, "ratio"], (row(*job) for job in jobs))


if __name__ == "__main__":
    if sys.argv[1:] == ["--one-side"]:
        print(one_side(*pickle.load(sys.stdin.buffer)))
    else:
        main()
