"""Index pictures, and keep the collection in step with their folders.

A second run reads only new and changed files. Moved files keep their metadata,
and the rows of files that are gone from the named folders are removed. After
Ctrl-C, run the same command again and it goes on where it stopped.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import PurePath
from typing import TYPE_CHECKING

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console
from proxhist_adapters.cli.paths import with_standard_input

if TYPE_CHECKING:
    from proxhist_index import Collection, IndexReport

_LISTED = 20  # skipped files of one extension and reason; a library may hold thousands of videos


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        help="files and folders; - reads them from standard input",
    )
    options.add_db(parser)
    parser.add_argument(
        "--metadata", metavar="FILE", help="CSV or JSON Lines, with a column of paths"
    )
    parser.add_argument(
        "--metadata-key", metavar="COLUMN", help="that column, if it is not `path`, `file` or such"
    )
    parser.add_argument(
        "--exclude",
        metavar="PATTERN",
        action="append",
        default=[],
        help="leave out what matches, as in '*.gif' or 2019/raw; may be repeated",
    )
    parser.add_argument(
        "--manifest", metavar="FILE", help="in place of paths: a table of id, uri and metadata"
    )
    parser.add_argument("--dry-run", action="store_true", help="only show what would change")
    options.add_extractor(parser)
    options.add_embedding(parser, "also keep this embedding of each picture")
    options.add_workers(parser)


def run(args: Namespace, console: Console) -> None:
    from dataclasses import asdict

    from proxhist_adapters.cli.transfers import row_counter
    from proxhist_index import index_paths
    from proxhist_index.ingest.sources.folders.listing import require_any

    _check(args)
    paths = with_standard_input(args.paths)
    require_any(paths)  # before a collection is made for them
    require_any(table for table in (args.metadata, args.manifest) if table is not None)
    with ExitStack() as stack:
        collection = _open(args, stack)
        progress = stack.enter_context(row_counter(console))
        shared = {"workers": args.workers, "dry_run": args.dry_run, "progress": progress}
        if args.manifest:
            from proxhist_adapters.manifest import index_manifest

            report = index_manifest(collection, args.manifest, **shared)
        else:
            report = index_paths(
                collection,
                paths,
                metadata=args.metadata,
                metadata_key=args.metadata_key,
                exclude=args.exclude,
                processes=True,
                **shared,
            )
    for remark in _remarks(report, with_skipped=not console.as_json):
        console.say(remark)
    console.result(asdict(report), lambda: _lines(report, args.dry_run))


def _check(args: Namespace) -> None:
    from proxhist_plugin import UsageError

    if args.manifest and (args.paths or args.metadata or args.exclude):
        raise UsageError("--manifest goes without paths, --metadata and --exclude")
    if not args.manifest and not args.paths:
        raise UsageError("name the files or folders to index, or - for paths on standard input")
    if args.metadata_key and not args.metadata:
        raise UsageError("--metadata-key names a column of the --metadata table; give that too")


def _open(args: Namespace, stack: ExitStack) -> "Collection":
    """A dry run makes no collection: where there is none, it compares with an empty one."""
    from functools import partial
    from tempfile import TemporaryDirectory

    from proxhist_index import Collection
    from proxhist_plugin import CollectionError

    open_at = partial(Collection.open, extractor=args.extractor, settings=dict(args.settings))
    embedder = options.chosen_embedder(args)
    if embedder:
        embedder.ensure_set_up()  # so that a model that cannot be loaded leaves no collection
    open_at = partial(open_at, embedding=embedder)
    try:
        return stack.enter_context(open_at(args.db, read_only=args.dry_run))
    except CollectionError as error:
        if not (args.dry_run and str(error).startswith("there is no collection")):
            raise
    return stack.enter_context(open_at(stack.enter_context(TemporaryDirectory())))


def _remarks(report: "IndexReport", with_skipped: bool) -> Iterator[str]:
    from proxhist_adapters.cli.transfers import dropped_embeddings

    alike: dict[tuple[str, str], list[str]] = {}
    for each in report.skipped if with_skipped else ():
        alike.setdefault((PurePath(each.path).suffix.lower(), each.reason), []).append(each.path)
    for (_, reason), paths in alike.items():
        yield from (f"skipped {path}: {reason}" for path in paths[:_LISTED])
        if len(paths) > _LISTED:
            yield f"skipped {len(paths) - _LISTED:,} more like these; --json lists all"
    yield from (f"nothing removed from {each.path}: {each.reason}" for each in report.kept)
    yield from (f"metadata for {each.path!r} not used: {each.reason}" for each in report.unmatched)
    yield from report.warnings
    yield from dropped_embeddings(report)


def _lines(report: "IndexReport", dry_run: bool) -> Iterator[str]:
    for change in report.changes:
        yield f"{change.action} {f'{change.origin} -> ' if change.origin else ''}{change.path}"
    yield (
        f"{report.added:,} added, {report.updated:,} updated, {report.moved:,} moved, "
        f"{report.unchanged:,} unchanged, {report.removed:,} removed, "
        f"{len(report.skipped):,} skipped{' (a dry run: nothing was stored)' if dry_run else ''}"
    )
