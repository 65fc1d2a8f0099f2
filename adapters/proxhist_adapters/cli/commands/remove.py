"""Remove rows by id, file, folder or metadata. No file is touched.

A folder stands for every file that was indexed below it. If a file is indexed
again, its metadata returns, unless it was removed with --forget.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console
from proxhist_adapters.cli.paths import with_standard_input


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        metavar="TARGET",
        nargs="*",
        help="ids, files and folders; - reads them from standard input",
    )
    options.add_db(parser)
    options.add_where(parser)
    parser.add_argument("--forget", action="store_true", help="erase their metadata for good")
    parser.add_argument("--dry-run", action="store_true", help="only show what would go")


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.cli.filtering import refuse_mistyped_negation, say_hint
    from proxhist_adapters.common.conditions import parse_conditions
    from proxhist_index import Collection, remove_paths

    targets = with_standard_input(args.targets) if args.targets else None
    where = parse_conditions(args.where)
    with Collection.open(args.db, create=False, read_only=args.dry_run) as collection:
        refuse_mistyped_negation(collection, where)
        say_hint(collection, where, console)
        report = remove_paths(
            collection, targets, where=where, forget=args.forget, dry_run=args.dry_run
        )

    def lines() -> Iterator[str]:
        yield from report.removed if args.dry_run else ()
        yield f"{len(report.removed):,} {'would be removed' if args.dry_run else 'removed'}"

    for target in report.unmatched:
        console.say(f"nothing is indexed as {target}")
    data = {"removed": len(report.removed), "ids": report.removed, "unmatched": report.unmatched}
    console.result(data, lines)
