"""What the benchmarks share: finding pictures, timing side by side, and printing tables."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

LABELLED_SETS = ("corel1k", "corel5k", "ukbench", "flowers17", "fashion")


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the picture sets")
    return parser


def pictures(data: Path, *sets: str) -> list[Path]:
    """The files of these sets, by default of all the labelled ones, in a fixed order."""
    folders = [data.resolve() / name for name in sets or LABELLED_SETS]
    return [path for folder in folders for path in sorted(folder.rglob("*")) if path.is_file()]


def seconds_of(job: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    job()
    return clock() - start


def side_by_side(jobs: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each job's median seconds. Jobs take turns, after one round that warms them up."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, ready for the docs."""
    for row in (header, ["---"] * len(header)):
        print("|", " | ".join(row), "|")
    for cells in rows:
        print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)
    print()


def warm(db: Path) -> None:
    """Bring the collection into the operating system's cache."""
    for path in filter(Path.is_file, db.rglob("*")):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
