"""Restore an export, or load the Parquet that the Ray stage wrote.

All of the input is checked before anything is changed. Rows with the same ids
are replaced, and the collection's other rows stay. No picture is read.
"""

from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="an export, or a Parquet file, folder or s3:// prefix"
    )
    options.add_db(parser)


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.transfers import row_counter, show_transfer
    from proxhist_index import import_collection

    with row_counter(console) as progress:
        report = import_collection(args.file, args.db, progress=progress)
    show_transfer(report, console)
