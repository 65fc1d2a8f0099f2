"""Time `proxhist index`: a first run beside `extract_many`, and a rerun beside a bare walk.

The files are the labelled pictures over and over, 200 to a folder, each made distinct by a number
after its last byte.
"""

import contextlib
import io
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path

from common import data_parser, pictures, print_table, seconds_of, side_by_side
from proxhist_adapters.cli import main as proxhist
from proxhist_plugin import get_extractor


def make_files(sources, root, count):
    paths = [root / f"{n // 20_000}/{n // 200}/{n}.jpg" for n in range(count)]
    for path, source in zip(paths, itertools.cycle(sources)):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source.read_bytes() + path.stem.encode())
    return paths


def bare_walk(folder):
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                bare_walk(entry.path)
            else:
                entry.stat()


def index(root, db, **expected):
    """The whole command, in this process: only the imports are left out."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        proxhist(["index", str(root), "--db", str(db), "--json"])
    report = json.loads(output.getvalue())
    assert expected.items() <= report.items(), report


def first_run(paths, root, db):
    fex = get_extractor()
    shutil.rmtree(db, ignore_errors=True)
    with tempfile.TemporaryDirectory() as warm_up:
        index(paths[0].parent, warm_up)
    alone = seconds_of(lambda: sum(1 for _ in fex.extract_many(paths)))
    whole = seconds_of(lambda: index(root, db, added=len(paths)))
    return "first run", whole, "`extract_many`", alone


def rerun(paths, root, db):
    jobs = {"ours": lambda: index(root, db, unchanged=len(paths)), "walk": lambda: bare_walk(root)}
    seconds = side_by_side(jobs)
    return "rerun, nothing changed", seconds["ours"], "`os.scandir` and `stat`", seconds["walk"]


def main():
    parser = data_parser(__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument(
        "--keep", type=Path, help="keep the files and the collection in this folder"
    )
    parser.add_argument("--only", choices=["first", "rerun"], help="`rerun` needs --keep")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = (args.keep or Path(scratch)).resolve()
        root, db = home / "files", home / "db"
        paths = make_files(pictures(args.data), root, args.files)
        jobs = {"first": first_run, "rerun": rerun}
        results = [job(paths, root, db) for name, job in jobs.items() if args.only in (None, name)]
    print_table(
        [f"{args.files:,} files", "seconds", "beside", "seconds", "ratio"],
        (
            (what, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{ours / theirs:.2f}")
            for what, ours, peer, theirs in results
        ),
    )


if __name__ == "__main__":
    main()
