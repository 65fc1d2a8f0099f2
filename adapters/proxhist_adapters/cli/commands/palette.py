"""Show the main colors of pictures, or of a collection.

examples:
  proxhist palette beach.jpg
  proxhist palette logos/ cover.png --sheet swatches.png
  proxhist palette --db shop.db --where season=summer --ignore-background

For several files or a folder, --json gives a list of {"path", "palette"}.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Block, Console, Line

if TYPE_CHECKING:
    from proxhist_index import Swatch

    Palettes = dict[str, list[Swatch]]  # by path

_THUMBNAIL = 336


def configure(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("paths", nargs="*", default=[], metavar="PATH", help="pictures or folders")
    options.add_db(source, required=False)
    options.add_where(parser)
    options.add_ignore_background(parser)
    parser.add_argument(
        "--max-colors", metavar="N", type=options.positive, default=8, help="default: 8"
    )
    options.add_sheet(parser, "draw the swatches")


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.common.results import palette_data
    from proxhist_plugin import UsageError

    if args.where and args.db is None:
        raise UsageError("--where filters a collection, so it needs --db in place of a picture")
    several = len(args.paths) > 1 or any(Path(path).is_dir() for path in args.paths)
    if several:
        palettes = _of_files(args, console)
    elif args.paths:
        palettes = {args.paths[0]: _of_file(args.paths[0], args)}
    else:
        palettes = {"The collection": _of_collection(args, console)}
    if args.sheet:
        _draw(palettes, args)

    def lines() -> Iterator[Line]:
        gap = " " if console.is_terminal else ""
        for path, swatches in palettes.items():
            if several:
                yield path
            for s in swatches:
                yield [Block(s.hex, 6), f"{gap}{s.hex} {s.weight:6.1%}  {s.name}"]
            if several:
                yield ""

    data = [{"path": path, "palette": palette_data(found)} for path, found in palettes.items()]
    console.result(data if several else data[0]["palette"], lines)
    if not any(palettes.values()):
        console.say("no picture matches")


def _of_collection(args: Namespace, console: Console) -> "list[Swatch]":
    from proxhist_adapters.cli.filtering import say_hint
    from proxhist_adapters.common.conditions import parse_conditions
    from proxhist_index import Collection

    with Collection.open(args.db, read_only=True) as collection:
        say_hint(collection, where := parse_conditions(args.where), console)
        return collection.palette(
            where, ignore_background=args.ignore_background, max_colors=args.max_colors
        )


def _of_file(path: str, args: Namespace) -> "list[Swatch]":
    from proxhist_index import palette

    return palette(path, ignore_background=args.ignore_background, max_colors=args.max_colors)


def _of_files(args: Namespace, console: Console) -> "Palettes":
    """As `index` finds them. A file that cannot be read is skipped, with its reason."""
    from proxhist_adapters.drawing.palettes import MAX_SHEET_PALETTES
    from proxhist_index.ingest.sources.folders.listing import absolute, list_paths, require_any
    from proxhist_plugin import ImageError, UsageError
    from proxhist_plugin.support.threads import map_in_order

    def attempt(path: str) -> "list[Swatch] | ImageError":
        try:
            return _of_file(path, args)
        except ImageError as error:
            return error

    require_any(args.paths)
    listings = [list_paths([path]) for path in args.paths]
    paths = list(dict.fromkeys(path for listing in listings for path in sorted(listing.files)))
    if args.sheet:  # the sheet of an earlier run may lie in the folder; a named file always counts
        earlier = {absolute(args.sheet)} - set(map(absolute, args.paths))
        paths = [path for path in paths if path not in earlier]
        if len(paths) > MAX_SHEET_PALETTES:
            raise UsageError(f"a sheet holds at most {MAX_SHEET_PALETTES} files, not {len(paths)}")
    skipped = {each.path: each.reason for listing in listings for each in listing.skipped}
    palettes = {}
    with console.progress("files", len(paths)) as bar:
        for path, found in zip(paths, map_in_order(attempt, paths), strict=True):
            if isinstance(found, ImageError):
                skipped[path] = found.reason
            else:
                palettes[path] = found
            bar.update()
    for path, reason in skipped.items():
        console.say(f"skipped {path}: {reason}")
    if not palettes:
        raise ImageError(args.paths[0], "no picture could be read")
    return palettes


def _draw(palettes: "Palettes", args: Namespace) -> None:
    from proxhist_adapters.cli.sheets import save_sheet
    from proxhist_adapters.drawing.palettes import TitledPalette, palette_sheet
    from proxhist_plugin.loading import open_upright

    rows = [
        TitledPalette(
            Path(path).name, found, open_upright(path, _THUMBNAIL) if args.paths else None
        )
        for path, found in palettes.items()
    ]
    save_sheet(palette_sheet(rows), args.sheet)
