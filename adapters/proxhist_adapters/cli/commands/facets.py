"""Count the pictures by the values of one key, commonest first.

examples:
  proxhist facets season --db shop.db
  proxhist facets picture.color --where 'picture.taken>=2020' --db photos.db

`proxhist info` lists the keys.
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("key", metavar="KEY", help="of the metadata, or a fact: picture.camera")
    options.add_db(parser)
    options.add_where(parser)
    parser.add_argument("--limit", metavar="N", type=options.positive, help="default: all values")


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.filtering import say_hint
    from proxhist_adapters.common.conditions import parse_conditions
    from proxhist_index import Collection, filter_hint
    from proxhist_plugin.filters import Has

    where = parse_conditions(args.where)
    with Collection.open(args.db, read_only=True) as collection:
        say_hint(collection, where, console)
        facets = collection.facets(args.key, where, limit=args.limit)
        if not facets:
            hint = filter_hint(collection, (Has(args.key),))
            console.say(f"proxhist: {hint}" if hint else "no picture matches and has a value")

    def lines() -> Iterator[str]:
        width = len(f"{facets[0].count:,}") if facets else 0
        for value, count in facets:
            yield f"{count:{width},}  {value if isinstance(value, str) else json.dumps(value)}"

    console.result([facet._asdict() for facet in facets], lines)
