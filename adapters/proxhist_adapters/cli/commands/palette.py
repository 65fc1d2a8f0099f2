"""Show the main colors of a picture, or of a collection.

examples:
  proxhist palette beach.jpg
  proxhist palette --db shop.db --where season=summer --ignore-background
"""

from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Block, Console


def configure(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("image", nargs="?", metavar="IMAGE", help="a picture")
    options.add_db(source, required=False)
    options.add_where(parser)
    options.add_ignore_background(parser)
    parser.add_argument(
        "--max-colors", metavar="N", type=options.positive, default=8, help="default: 8"
    )


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.filtering import say_hint
    from proxhist_adapters.common.conditions import parse_conditions
    from proxhist_adapters.common.results import palette_data
    from proxhist_index import Collection, palette
    from proxhist_plugin import UsageError

    how = {"ignore_background": args.ignore_background, "max_colors": args.max_colors}
    if args.db is not None:
        with Collection.open(args.db, read_only=True) as collection:
            say_hint(collection, where := parse_conditions(args.where), console)
            swatches = collection.palette(where, **how)
    elif args.where:
        raise UsageError("--where filters a collection, so it needs --db in place of a picture")
    else:
        swatches = palette(args.image, **how)
    gap = " " if console.is_terminal else ""
    console.result(
        palette_data(swatches),
        lambda: ([Block(s.hex, 6), f"{gap}{s.hex} {s.weight:6.1%}  {s.name}"] for s in swatches),
    )
    if not swatches:
        console.say("no picture matches")
