"""List groups of resized, recompressed, mirrored or turned copies.

It prints one id a line, with an empty line between groups. It deletes nothing.
"""

from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    options.add_db(parser)
    options.add_where(parser)
    parser.add_argument("--threshold", type=float, metavar="T", help="0 to 1; larger is looser")
    options.add_workers(parser)


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.filtering import say_hint
    from proxhist_adapters.common.conditions import parse_conditions
    from proxhist_index import Collection
    from proxhist_index.duplicates import DEFAULT_THRESHOLD

    where = parse_conditions(args.where)
    threshold = DEFAULT_THRESHOLD if args.threshold is None else args.threshold
    with Collection.open(args.db, read_only=True) as collection:
        say_hint(collection, where, console)
        groups = collection.duplicates(where, threshold=threshold, workers=args.workers)
    console.result(groups, lambda: [line for group in groups for line in ("", *group)][1:])
    console.say(f"groups of copies: {len(groups):,}, at a threshold of {threshold:g}")
