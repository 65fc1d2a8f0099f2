"""Compile every kernel now, so that nothing compiles later.

Run it in a Dockerfile or a package's install step. The install may then be
read-only. The machine code is for this kind of processor; on another kind,
proxhist compiles again.
"""

import time
from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    options.add_workers(parser)


def run(args: Namespace, console: Console) -> None:
    from proxhist_index import compile_kernels

    start = time.monotonic()
    compile_kernels(args.workers)
    seconds = round(time.monotonic() - start, 1)
    console.result({"seconds": seconds}, lambda: [f"every kernel is compiled ({seconds} s)"])
