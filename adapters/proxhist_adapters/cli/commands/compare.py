"""Say how far apart two pictures are, and why.

It prints the distance, its three penalties, which colors matched which, and
what found no match.
"""

from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help="the query")
    parser.add_argument("b", metavar="B", help="the picture to compare it with")
    options.add_box(parser)
    options.add_weights(parser)
    options.add_extractor(parser)
    options.add_sheet(parser, "draw the explanation")


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.showing import explanation_lines
    from proxhist_adapters.common.results import explanation_data
    from proxhist_index import explain

    fex = options.chosen_extractor(args)
    why = explain(args.a, args.b, fex, weights=args.weights, box=args.box)
    if args.sheet:
        from proxhist_adapters.cli.sheets import save_sheet
        from proxhist_adapters.drawing import explanation_picture

        save_sheet(explanation_picture(why, args.a, args.b, box=args.box), args.sheet)
    console.result(explanation_data(why), lambda: explanation_lines(why))
