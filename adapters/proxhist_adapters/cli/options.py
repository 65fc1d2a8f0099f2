"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from proxhist_plugin import Embedder, Extractor


def add_db(parser: _ActionsContainer, *, required: bool = True) -> None:
    parser.add_argument("--db", required=required, help="a collection: a folder, or a host's URL")


def add_extractor(parser: ArgumentParser) -> None:
    parser.add_argument("--extractor", metavar="NAME", help="see `proxhist plugins`")
    add_settings(parser)


def chosen_extractor(args: Namespace) -> "Extractor":
    """What `add_extractor` asked for."""
    from proxhist_plugin.registry import DEFAULT_EXTRACTOR, extractor_class

    return extractor_class(args.extractor or DEFAULT_EXTRACTOR)(**dict(args.settings))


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


def add_embedding(parser: ArgumentParser, about: str) -> None:
    parser.add_argument("--embedding", metavar="NAME", help=f"{about}, such as dinov2")
    parser.add_argument(
        "--embedding-set",
        metavar="KEY=VALUE",
        type=key_value,
        action="append",
        default=[],
        help="a setting of the embedding: device=cuda, model=FOLDER; may be repeated",
    )


def chosen_embedder(args: Namespace) -> "Embedder | None":
    """What `add_embedding` asked for."""
    from proxhist_plugin import UsageError, get_embedder

    if args.embedding is None and args.embedding_set:
        raise UsageError("--embedding-set needs --embedding NAME")
    return args.embedding and get_embedder(args.embedding, **dict(args.embedding_set))


def add_context(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--context", action="store_true", help="let the nearest hits' neighborhoods reorder them"
    )


def add_meaning(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--meaning", metavar="SHARE", type=float, help="of the embedding in the order, from 0 to 1"
    )


def add_workers(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", metavar="N", type=positive, help="default: all cores")


def add_where(parser: ArgumentParser) -> None:
    """`parse_conditions(args.where)` gives the filter."""
    parser.add_argument(
        "--where",
        metavar="FILTER",
        action="append",
        default=[],
        help="shop=a, size=s,m, 'price>=10', 'picture.taken>=2020-06', 'shop!=a', no:price, id:a,b;"
        " joined by 'and' or 'or'; or a JSON object; if repeated, all must hold",
    )


def add_ignore_background(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--ignore-background", action="store_true", help="leave a plain backdrop out"
    )


def add_weights(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--weights",
        metavar="M,G,S",
        type=_weights,
        help="of the mismatch, global and spatial penalties: 1,0,3 or mismatch=1,spatial=3",
    )


def add_box(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--box",
        metavar="L,T,R,B",
        type=_box,
        help="use this part of the query: left, top, right and bottom, in pixels",
    )


def add_sheet(parser: _ActionsContainer, about: str) -> None:
    parser.add_argument("--sheet", metavar="OUT.png", type=_picture_path, help=about)


def key_value(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def _weights(text: str) -> dict[str, float] | list[float]:
    words = text.split(",")
    try:
        if "=" in text:
            return {name.strip(): float(value) for name, value in map(key_value, words)}
        return [float(word) for word in words]
    except ValueError:
        raise ArgumentTypeError(f"expected numbers, as in 1,0,3, not {text!r}") from None


def _box(text: str) -> tuple[int, int, int, int]:
    try:
        left, top, right, bottom = map(int, text.split(","))
    except ValueError:
        raise ArgumentTypeError(f"expected four whole numbers, not {text!r}") from None
    return left, top, right, bottom


def _picture_path(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise ArgumentTypeError(f"must end in .png, .jpg or .webp, not {text!r}")
    return Path(text)
