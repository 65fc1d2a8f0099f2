"""Time each feature through Python, the command line and HTTP, small and large."""

import base64
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

from common import LABELLED_SETS, data_parser, pictures, print_table, warm
from proxhist_adapters.common.conditions import parse_conditions
from proxhist_index import (
    Collection,
    ColorQuery,
    copy_collection,
    explain,
    export_collection,
    palette,
)
from serving import command, post, server

Job = Callable[[], object] | None  # None where a door lacks the feature
Feature = tuple[str, Job, Job, Job]
SECONDS_A_CELL = 0.6


def timed(job: Job) -> str:
    """The median of as many runs as fit in the time, and at least one."""
    if job is None:
        return "–"
    seconds: list[float] = []
    while sum(seconds) < SECONDS_A_CELL and len(seconds) < 100:
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    median = statistics.median(seconds)
    return f"{median:.2f} s" if median >= 0.1 else f"{median * 1e3:.1f} ms"


def of_a_picture(rows: Collection, http, path: Path) -> Iterator[Feature]:
    fex, data = rows.extractor, path.read_bytes()
    text = base64.b64encode(data).decode()
    yield "extract", lambda: fex.extract(path), None, lambda: http("describe", data)
    yield (
        "palette of a picture",
        lambda: palette(path, fex),
        lambda: command("palette", path),
        lambda: http("palette", {"picture": text}),
    )
    yield (
        "compare two pictures",
        lambda: explain(path, path, fex),
        lambda: command("compare", path, path),
        lambda: http("compare", {"a": text, "b": text}),
    )


def queries(rows: Collection, http, db: str, path: Path, where: str) -> Iterator[Feature]:
    data, search = path.read_bytes(), partial(command, "search", "--db", db)
    yield (
        "search by example",
        lambda: rows.search(path),
        lambda: search(path),
        lambda: http("search/upload", data),
    )
    yield (
        "search by color",
        lambda: rows.search(ColorQuery(["red:60", "white:40"])),
        lambda: search("--color", "red:60", "--color", "white:40"),
        lambda: http("search", {"colors": ["red:60", "white:40"]}),
    )
    yield (
        "search by arrangement",
        lambda: rows.search(ColorQuery(next_to=[("red", "white")])),
        lambda: search("--next-to", "red", "white"),
        lambda: http("search", {"next_to": [("red", "white")]}),
    )
    yield (
        "search under a filter",
        lambda: rows.search(path, where=parse_conditions([where])),
        lambda: search(path, "--where", where),
        lambda: http(f"search/upload?{urlencode({'where': where})}", data),
    )
    yield (
        "palette of the collection",
        rows.palette,
        lambda: command("palette", "--db", db),
        lambda: http("palette", {}),
    )


def of_every_row(rows: Collection, http, db: str, folders: list[Path], new) -> Iterator[Feature]:
    yield (
        "add every picture",
        lambda: build(new(), folders),
        lambda: command("index", *folders, "--db", new()),
        None,
    )
    yield (
        "duplicates",
        rows.duplicates,
        lambda: command("duplicates", "--db", db),
        lambda: http("duplicates", {}),
    )
    yield (
        "export",
        lambda: export_collection(rows, new()),
        lambda: command("export", new(), "--db", db),
        None,
    )
    yield "copy", lambda: copy_collection(rows, new()), lambda: command("copy", db, new()), None


def build(db: str, folders: list[Path]) -> str:
    paths = pictures(folders[0].parent, *(folder.name for folder in folders))
    with Collection.open(db) as rows:
        metadata = [{"shop": f"shop {number % 10}"} for number in range(len(paths))]
        rows.add(paths, ids=[str(path) for path in paths], metadata=metadata)
    return db


def report(db: str, photo: Path, query: Path, where: str, folders: list[Path], new) -> None:
    with Collection.open(db, read_only=True) as rows, server(db) as (port, _):

        def cells(name: str, *jobs: Job) -> tuple[str, ...]:
            return name, *(timed(job) for job in jobs)

        # The server drops a connection that idles while the other doors are timed.
        def http(route: str, body: bytes | dict) -> object:
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                return post(connection, route, body)

        features = [*of_a_picture(rows, http, photo), *queries(rows, http, db, query, where)]
        for _, in_python, _, over_http in features:  # load the kernels and the indexes
            in_python(), over_http()
        features += of_every_row(rows, http, db, folders, new) if folders else []
        size = f"{rows.count():,} rows; a picture of {photo.stat().st_size / 1e3:,.0f} KB"
        print_table([size, "Python", "command line", "HTTP"], (cells(*f) for f in features))


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--db", help="time the queries alone, on this existing collection")
    parser.add_argument("--where", default="shop=shop 3", help="a filter that suits --db")
    args = parser.parse_args()
    small, large = (pictures(args.data, name)[0] for name in ("corel1k", "camera"))
    with tempfile.TemporaryDirectory() as scratch:
        new = (str(Path(scratch) / str(number)) for number in count()).__next__
        if args.db:
            warm(Path(args.db))
            return report(args.db, large, small, args.where, [], new)
        for photo, sets in ((small, ["corel1k"]), (large, LABELLED_SETS)):
            folders = [args.data / name for name in sets]
            report(build(new(), folders), photo, small, args.where, folders, new)
    return None


if __name__ == "__main__":
    main()
