"""Time whole `proxhist` processes against a script that only loads the libraries."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import data_parser, pictures, print_table, side_by_side
from serving import PROXHIST, command, given_or_indexed

BASELINE = """
import faiss
import numba
import PIL.Image


@numba.njit(cache=True)
def twice(x):
    return 2 * x


twice(1)
"""


def first_demo(checkout: Path) -> float:
    """The seconds of `proxhist demo`, in a copy of a checkout that has compiled no kernel."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, skipped = Path(scratch, "copy"), shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(checkout, copy, ignore=skipped)
        compileall.compile_dir(copy, quiet=1)  # as pip does
        paths = os.pathsep.join(str(copy / folder) for folder in (".", "index", "adapters"))
        environment = os.environ | {"PYTHONPATH": paths, "XDG_CACHE_HOME": scratch}
        start = time.perf_counter()
        subprocess.run(
            [PROXHIST, "demo"], env=environment, cwd=scratch, capture_output=True, check=True
        )
        return time.perf_counter() - start


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--db", help="an existing collection; default: corel1k, indexed now")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--beside", type=Path, help="a checkout to time the first demo against")
    args = parser.parse_args()
    query = str(pictures(args.data, "corel1k")[0])
    with (
        given_or_indexed(args.db, args.data / "corel1k") as db,
        tempfile.TemporaryDirectory() as scratch,
    ):
        script = Path(scratch) / "baseline.py"
        script.write_text(BASELINE)
        jobs = {
            "the script": lambda: subprocess.run([sys.executable, script], check=True),
            "`proxhist search IMAGE`": lambda: command("search", query, "--db", db),
            "`proxhist search --color red`": lambda: command(
                "search", "--color", "red", "--db", db
            ),
            "`proxhist --help`": lambda: command("--help"),
        }
        seconds = side_by_side(jobs, args.rounds)
        rows = [
            (name, f"{s:.3f}", f"{s / seconds['the script']:.2f}") for name, s in seconds.items()
        ]
        print_table(["process", "seconds", "against the script"], rows)
    if args.beside:
        ours, theirs = map(first_demo, (Path(__file__).parents[1], args.beside))
        print(f"The first demo: {ours:.1f} s, and {theirs:.1f} s beside it: {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
