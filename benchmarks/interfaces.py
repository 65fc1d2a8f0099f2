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

from common import LABELLED_SETS, data_parser, pictures, print_table, warm
from proxhist import (
    Collection,
    ColorQuery,
    Sketch,
    Stored,
    copy_collection,
    explain,
    export_collection,
    palette,
)
from proxhist_adapters.common.conditions import parse_conditions
from serving import command, post, server

Job = Callable[[], object] | None  # None where an interface lacks the feature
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
    text, example = base64.b64encode(path.read_bytes()).decode(), rows.browse(limit=1)[0].id
    two, pair = ["red:60", "white:40"], ["red", "white"]
    newer = ["picture.color!=red", "has:shop or picture.taken>=2020-06"]

    def search(name: str, query, arguments: list, body: dict, **options) -> Feature:
        return (
            name,
            lambda: rows.search(query() if callable(query) else query, **options),
            lambda: command("search", "--db", db, *arguments),
            lambda: http("search", body),
        )

    def by_example(name: str, arguments: list, body: dict, **options) -> Feature:
        return search(name, path, [path, *arguments], {"pictures": [text], **body}, **options)

    yield by_example("search by example", [], {})
    for name, typed in (("under a filter that keeps 10%", [where]), ("under not and or", newer)):
        flags = [word for each in typed for word in ("--where", each)]
        yield by_example(name, flags, {"where": typed}, where=parse_conditions(typed))
    yield by_example("with context", ["--context"], {"context": True}, context=True)
    yield by_example("in groups", ["--group-by", "lot"], {"group_by": "lot"}, group_by="lot")
    yield by_example("in red", ["--color", "red"], {"colors": ["red"]}, colors=ColorQuery("red"))
    if rows.embedding:
        yield search(
            "hybrid, by a stored id", Stored(example), ["--id", example], {"ids": [example]}
        )
    flags = ["--color", two[0], "--color", two[1]]
    yield search("search by color", ColorQuery(two), flags, {"colors": two})
    body = {"colors": two, "mode": "within"}
    yield search("within", ColorQuery(**body), [*flags, "--within"], body)
    body = {"next_to": [pair]}
    yield search("search by arrangement", ColorQuery(**body), ["--next-to", *pair], body)
    yield search("search by a sketch", partial(Sketch, path), ["--sketch", path], {"sketch": text})
    yield (
        "facets",
        lambda: rows.facets("picture.color", parse_conditions([where])),
        lambda: command("facets", "picture.color", "--db", db, "--where", where),
        lambda: http("facets", {"key": "picture.color", "where": [where]}),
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
        "versions",
        lambda: rows.duplicates(edits=True),
        lambda: command("duplicates", "--db", db, "--edits"),
        lambda: http("duplicates", {"edits": True}),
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
        metadata = [{"shop": f"shop {n % 10}", "lot": n // 4} for n in range(len(paths))]
        rows.add(paths, metadata=metadata)
    return db


def report(db: str, photo: Path, query: Path, where: str, folders: list[Path], new) -> None:
    with Collection.open(db, read_only=True) as rows, server(db) as (port, _):

        def cells(name: str, *jobs: Job) -> tuple[str, ...]:
            return name, *(timed(job) for job in jobs)

        # The server drops a connection that idles while the other interfaces are timed.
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
