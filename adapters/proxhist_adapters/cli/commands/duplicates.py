"""List groups of copies, or of versions, each with the one to keep first.

examples:
  proxhist duplicates --db photos.db --details --sheet copies.png
  proxhist duplicates --db photos.db --edits
  proxhist duplicates found-on-the-web.jpg --db photos.db --edits

It prints one id a line, with an empty line between groups. It deletes nothing.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console

if TYPE_CHECKING:
    from proxhist_index.copies import Member, Progress


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("image", nargs="?", metavar="IMAGE", help="only this picture's group")
    options.add_db(parser)
    options.add_where(parser)
    parser.add_argument("--edits", action="store_true", help="also crops and other versions")
    parser.add_argument("--details", action="store_true", help="facts, and how each one differs")
    options.add_sheet(parser, "draw the groups")
    parser.add_argument("--threshold", type=float, metavar="T", help="0 to 1; larger is looser")
    options.add_workers(parser)


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.filtering import say_hint
    from proxhist_adapters.cli.sheets import check_sheet, save_sheet
    from proxhist_adapters.common.conditions import parse_conditions
    from proxhist_index import Collection
    from proxhist_index.copies import DEFAULT_THRESHOLD

    where = parse_conditions(args.where)
    threshold = DEFAULT_THRESHOLD if args.threshold is None else args.threshold
    if args.sheet:
        check_sheet(args.sheet)  # before the long part
    with Collection.open(args.db, read_only=True) as collection, _bar(console) as progress:
        say_hint(collection, where, console)
        groups = collection.duplicate_details(
            where,
            image=args.image,
            edits=args.edits,
            threshold=threshold,
            workers=args.workers,
            progress=progress,
        )
        if args.sheet:
            from proxhist_adapters.drawing import groups_sheet

            save_sheet(groups_sheet(collection, groups, args.image), args.sheet)
    data = [[asdict(m) if args.details else m.id for m in group] for group in groups]
    # A program that reads ids from a pipe gets nothing else.
    detailed = args.details or (args.image is not None and console.is_terminal)
    console.result(data, lambda: list(_lines(groups, detailed, console.is_terminal))[1:])
    console.say(f"groups of {'versions' if args.edits else 'copies'}: {len(groups):,}")
    for member in (m for group in groups for m in group if args.image and m.box and not detailed):
        console.say(f"{member.id} is the part {member.box} of {groups[0][0].id}")
    if unverified := sum(not group[0].verified for group in groups):
        console.say(f"not verified: {unverified:,} of them, with rows that have no file to read")


def _lines(groups: "list[list[Member]]", detailed: bool, is_terminal: bool) -> Iterator[str]:
    from proxhist_adapters.common.members import facts_text, relation_text

    for group in groups:
        yield ""
        if not group[0].verified and (detailed or is_terminal):
            yield "not verified:"
        for member in group:
            yield str(member.id)
            if detailed:
                yield f"    {'; '.join(filter(None, (relation_text(member), facts_text(member))))}"


@contextmanager
def _bar(console: Console) -> Iterator["Progress"]:
    with console.progress("") as bar:

        def show(stage: str, done: int, total: int | None) -> None:
            if not done:
                bar.set_description(stage, refresh=False)
                bar.total = total
                bar.reset()
            bar.update(done - bar.n)

        yield show
