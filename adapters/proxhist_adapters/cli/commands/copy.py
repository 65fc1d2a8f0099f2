"""Copy a collection to another store, without reading a picture.

Rows with the same ids are replaced, and the target's other rows stay. If a
copy is interrupted, run it again: it writes only what is still missing.
"""

from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a folder, or a host's URL")
    parser.add_argument("target", metavar="TARGET", help="the same; made if it is new")


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.transfers import row_counter, show_transfer
    from proxhist_index import copy_collection

    with row_counter(console) as progress:
        report = copy_collection(args.source, args.target, progress=progress)
    show_transfer(report, console)
