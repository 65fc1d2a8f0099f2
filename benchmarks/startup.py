"""Time whole `proxhist` processes against a script that only loads the libraries."""

import os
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


def first_run(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        done = subprocess.run(
            [PROXHIST, *arguments], env=environment, capture_output=True, check=True
        )
    print(f"With nothing compiled: {time.perf_counter() - start:.1f} s. {done.stderr.decode()}")


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--db", help="an existing collection; default: corel1k, indexed now")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--first-run", action="store_true", help="also time an empty kernel cache")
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
        if args.first_run:
            first_run(["search", query, "--db", db])


if __name__ == "__main__":
    main()
