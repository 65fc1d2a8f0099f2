"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError


def add_db(parser: ArgumentParser) -> None:
    parser.add_argument("--db", required=True, help="a collection: a folder, or a host's URL")


def add_extractor(parser: ArgumentParser) -> None:
    parser.add_argument("--extractor", metavar="NAME", help="see `proxhist plugins`")
    add_settings(parser)


def add_settings(parser: ArgumentParser) -> None:
    """`dict(args.settings)` gives them."""
    parser.add_argument(
        "--set",
        dest="settings",
        metavar="KEY=VALUE",
        type=key_value,
        action="append",
        default=[],
        help="a setting of the extractor; may be repeated",
    )


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", metavar="N", type=positive, help="default: all cores")


def key_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)
