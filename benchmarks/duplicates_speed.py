"""What finding copies and versions takes.

    python benchmarks/duplicates_speed.py DATA [--sizes 10000 100000] [--db DB] [--cpu]

- Verifying copies, beside decoding each proposed file once with Pillow, on one thread.
- Whole runs beside indexing, at each size. The files are mosaics of four random parts of pictures,
  192 × 128, of which one in twenty is a copy and one in twenty a crop.
- With `--db`, such as a collection of benchmarks/million.py: proposing, and the whole run.
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import proxhist
from common import data_parser, pictures, print_table, seconds_of
from proxhist_index.copies import DEFAULT_THRESHOLD
from proxhist_index.copies.finding import propose_copies, verify_copies
from proxhist_index.copies.request import CopyRequest
from proxhist_plugin.support.threads import map_in_order

Timer = Callable[[Callable[[], object]], float]


def request_of(collection: proxhist.Collection, workers: int | None) -> CopyRequest:
    return CopyRequest(collection.store, collection.extractor, (), DEFAULT_THRESHOLD, workers, None)


def verifying(originals: Sequence[Path], folder: Path, timed: Timer) -> list[str]:
    """Each picture has a copy: in turn at half its size, and compressed again."""
    copies = [folder / f"{n}.jpg" for n in range(len(originals))]
    for n, (original, copy) in enumerate(zip(originals, copies, strict=True)):
        image = Image.open(original)
        image.reduce(2 - n % 2).save(copy, quality=75, exif=image.getexif())
    with proxhist.Collection.open(folder / "db") as collection:
        collection.add([*originals, *copies])
        request = request_of(collection, 1)
        clusters = propose_copies(request)
        paths = [path for cluster in clusters for path in cluster]
        jobs = (
            partial(verify_copies, request, clusters),
            lambda: [Image.open(path).load() is None for path in paths],
        )
        ours, decoding = np.min([[timed(job) for job in jobs] for _ in range(3)], axis=0)
    return [f"{len(paths):,}", f"{ours:.2f}", f"{decoding:.2f}", f"{ours / decoding:.1f}"]


def make_mosaics(sources: Sequence[Path], folder: Path, numbers: range) -> None:
    parts = [np.asarray(Image.open(path).convert("RGB").resize((160, 112))) for path in sources]

    def make(n: int) -> None:
        rng = np.random.default_rng(n - (n % 10 == 9))
        corners = zip(*(rng.integers(most, size=4) for most in (len(parts), 48, 64)), strict=True)
        a, b, c, d = (parts[part][y : y + 64, x : x + 96] for part, y, x in corners)
        image = Image.fromarray(np.vstack([np.hstack([a, b]), np.hstack([c, d])]))
        image = image.crop((20, 10, 180, 120)) if n % 20 == 19 else image
        image.save(folder / f"{n}.jpg", quality=70 if n % 10 == 9 else 90)

    for _ in map_in_order(make, numbers):
        pass


def whole_runs(folder: Path, db: Path, timed: Timer) -> list[float]:
    with proxhist.Collection.open(db) as collection:
        indexing = timed(partial(proxhist.index_paths, collection, folder))
        return [indexing, *(timed(partial(collection.duplicates, edits=e)) for e in (False, True))]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--db", type=Path)
    parser.add_argument("--cpu", action="store_true", help="time the processor, not the clock")
    args = parser.parse_args()
    timed = partial(seconds_of, clock=time.process_time if args.cpu else time.perf_counter)
    with tempfile.TemporaryDirectory() as work:
        rows = []
        for name in ("corel1k", "camera"):
            Path(work, name).mkdir()
            rows.append(
                [name, *verifying(pictures(args.data, name)[:300], Path(work, name), timed)]
            )
        print_table(["set", "proposed files", "verifying, s", "decoding, s", "ratio"], rows)

        (folder := Path(work, "mosaics")).mkdir()
        sources, sizes = pictures(args.data, "corel5k"), [100, *args.sizes]  # 100 warm it up
        times = []
        for made, size in zip([0, *sizes], sizes, strict=False):
            make_mosaics(sources[:size], folder, range(made, size))
            times.append(whole_runs(folder, Path(work, f"db-{size}"), timed))
        rows = [
            [f"{size:,}", *(f"{s:.2f}" for s in row), f"{row[2] / row[0]:.1f}"]
            for size, row in zip(args.sizes, times[1:], strict=True)
        ]
        if len(args.sizes) > 1:
            rows.append(["growth", *(f"{r:.1f}" for r in np.divide(times[-1], times[1])), ""])
        print_table(["files", "index, s", "duplicates, s", "--edits, s", "--edits / index"], rows)
    if args.db:
        with proxhist.Collection.open(args.db, read_only=True) as collection:
            jobs = partial(propose_copies, request_of(collection, None)), collection.duplicates
            row = [f"{collection.count():,}", *(f"{timed(job):.1f}" for job in jobs)]
        print_table(["rows", "proposing, s", "the whole run, s"], [row])


if __name__ == "__main__":
    main()
