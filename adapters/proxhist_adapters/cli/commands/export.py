"""Back up a collection to one file.

The file holds a snapshot of every row, and appears whole or not at all.
Other processes may search and write meanwhile. `proxhist import` restores it.
"""

from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a new file, or an earlier export to replace")
    options.add_db(parser)


def run(args: Namespace, console: Console) -> None:
    from dataclasses import asdict

    from proxhist_adapters.cli.transfers import row_counter
    from proxhist_index import export_collection

    with row_counter(console) as progress:
        report = export_collection(args.db, args.file, progress=progress)
    line = f"{report.rows:,} exported to {args.file} ({report.bytes:,} bytes)"
    console.result(asdict(report), lambda: [line])
