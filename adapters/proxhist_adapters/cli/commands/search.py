"""Find pictures like an example or a sketch, or by their colors.

examples:
  proxhist search beach.jpg --db photos.db --sheet hits.png
  proxhist search --color red:60 --color '#102040:40' --db photos.db
  proxhist search shirt.jpg --color red --group-by sku --db shop.db
  proxhist search --next-to red white --where 'price<20' --db shop.db

In a pipe, it prints one id a line. A file's id is its absolute path.
"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console, Line

if TYPE_CHECKING:
    from proxhist_index import Collection, Hit


def configure(parser: ArgumentParser) -> None:
    options.add_db(parser)
    options.add_where(parser)
    parser.add_argument(
        "-k", type=options.positive, default=10, metavar="N", help="default: 10 hits"
    )
    parser.add_argument("--offset", type=int, default=0, metavar="N", help="skip the first N hits")
    parser.add_argument("--max-distance", type=float, metavar="D", help="leave farther hits out")
    parser.add_argument("--exact", action="store_true", help="score every row, with no shortlist")
    parser.add_argument("--group-by", metavar="KEY", help="one hit for each value of this key")
    parser.add_argument(
        "--sketch", metavar="FILE", help="colors in these places; transparent is any"
    )
    parser.add_argument("--explain", action="store_true", help="show which colors matched which")
    options.add_sheet(parser, "draw the hits on a contact sheet")

    example = parser.add_argument_group("by example")
    example.add_argument("images", nargs="*", metavar="IMAGE", help="one picture or several")
    example.add_argument(
        "--id", action="append", default=[], help="a stored picture; may be repeated"
    )
    options.add_box(example)
    options.add_weights(example)
    options.add_context(example)
    options.add_meaning(example)

    color = parser.add_argument_group("by color (hex, rgb() or a name; each may be repeated)")
    many: dict[str, Any] = {"action": "append", "default": []}
    pair: dict[str, Any] = {"nargs": 2, "metavar": ("A", "B"), **many}
    color.add_argument("--color", metavar="COLOR[:SHARE]", help="pictures that contain it", **many)
    modes = color.add_mutually_exclusive_group()
    mode: dict[str, Any] = {"action": "store_const", "dest": "mode", "default": "contains"}
    modes.add_argument(
        "--consists-of", const="consists", help="... and nothing else, in these proportions", **mode
    )
    modes.add_argument(
        "--within", const="within", help="... no colors but these, in any proportions", **mode
    )
    color.add_argument("--exclude", metavar="COLOR", help="pictures without it", **many)
    color.add_argument("--next-to", help="the two colors touch", **pair)
    color.add_argument("--apart-from", help="both are there, and do not touch", **pair)
    options.add_ignore_background(color)


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.filtering import say_hint
    from proxhist_adapters.common.conditions import parse_conditions
    from proxhist_adapters.common.queries import build_query
    from proxhist_index import Collection, Stored

    where = parse_conditions(args.where)
    with Collection.open(args.db, read_only=True) as collection:
        say_hint(collection, where, console)
        stored = [Stored(_stored_id(collection, id_)) for id_ in args.id]
        query, colors = build_query(
            [*args.images, *stored],
            args.sketch,
            colors=args.color,
            mode=args.mode,
            exclude=args.exclude,
            next_to=args.next_to,
            apart_from=args.apart_from,
            ignore_background=args.ignore_background,
        )
        asked = {
            "weights": args.weights,
            "box": args.box,
            "colors": colors,
            "meaning": args.meaning,
        }
        hits = collection.search(
            query,
            args.k,
            where=where,
            exact=args.exact,
            offset=args.offset,
            max_distance=args.max_distance,
            context=args.context,
            group_by=args.group_by,
            **asked,
        )
        if args.sheet:
            _draw(collection, query, hits, colors, args)
        _show(collection, query, hits, asked, args, console)
    if not hits:
        console.say("no picture matches")


def _stored_id(collection: "Collection", typed: str) -> str:
    """A stored file may be named by a relative path."""
    path = os.path.abspath(typed)  # noqa: PTH100 - an id keeps its links
    return path if typed not in collection and path in collection else typed


def _draw(
    collection: "Collection", query: Any, hits: "list[Hit]", colors: Any, args: Namespace
) -> None:
    from proxhist_adapters.cli.sheets import save_sheet
    from proxhist_adapters.drawing import contact_sheet

    save_sheet(contact_sheet(collection, query, hits, box=args.box, colors=colors), args.sheet)


def _show(
    collection: "Collection",
    query: Any,
    hits: "list[Hit]",
    asked: dict[str, Any],
    args: Namespace,
    console: Console,
) -> None:
    from proxhist_adapters.cli.showing import explanation_lines, hit_lines
    from proxhist_adapters.common.results import explanation_data, hit_data, stored_palettes

    ids, data = [hit.id for hit in hits], [hit_data(hit) for hit in hits]
    explained = ids if args.explain else []
    whys = [collection.explain(query, id_, **asked) for id_ in explained]
    for row, why in zip(data, whys, strict=False):
        row["explanation"] = explanation_data(why)

    def lines() -> Iterator[Line]:
        if args.explain:
            for id_, why in zip(ids, whys, strict=True):
                yield from (id_, *explanation_lines(why), "")
        elif console.is_terminal:
            yield from hit_lines(hits, stored_palettes(collection, ids))
        else:
            yield from ids

    console.result(data, lines)
