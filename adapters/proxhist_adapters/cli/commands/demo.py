"""Index sample pictures, search them, and draw the results.

The pictures come with scikit-image, so nothing is downloaded.
"""

import shlex
import shutil
import sysconfig
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from proxhist_adapters.cli.console import Console, Line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        metavar="FOLDER",
        type=Path,
        default=Path("proxhist-demo"),
        help="default: %(default)s",
    )


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.showing import hit_lines
    from proxhist_adapters.common.results import hit_data
    from proxhist_adapters.demo import run_demo

    demo = run_demo(args.out)
    data = {
        "db": str(demo.db),
        "count": demo.count,
        "query": str(demo.query),
        "hits": [hit_data(hit) for hit in demo.hits],
        "sheet": str(demo.sheet),
        "explanation": str(demo.explanation),
    }

    def lines() -> Iterator[Line]:
        yield from (f"Indexed {demo.count} sample pictures. Nearest to {demo.query}:", "")
        yield from hit_lines(demo.hits, demo.palettes)
        yield from ("", f"Open {demo.sheet} to see three searches,")
        yield from (f"and {demo.explanation} to see why two pictures match.", "", "Try next:")
        db = shlex.quote(demo.db.as_posix())
        yield f"  {_typed('proxhist')} search --color orange --color black --db {db}"
        yield f'  {_typed("pip")} install ".[serve]"    # in your clone, for the search page'
        yield f"  {_typed('proxhist')} serve --db {db}"

    console.result(data, lines)


def _typed(program: str) -> str:
    """How to start a program of this environment, which run.py does not put on the PATH."""
    own = shutil.which(program, path=sysconfig.get_path("scripts"))
    return shlex.quote(own) if own and own != shutil.which(program) else program
