"""Verify a collection and rebuild its caches.

It reads every row and descriptor and, if all are sound, makes the vectors,
records and indexes again. Nothing that you stored is changed. Exit status 1
means damage.
"""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    options.add_db(parser)


def run(args: Namespace, console: Console) -> int:
    from proxhist_index import Collection
    from proxhist_index.embedded.check import check

    # Not read-only, so that a host's table from an earlier release is upgraded.
    with Collection.open(args.db, create=False) as collection, console.progress("rows") as bar:
        report = check(collection, bar.update)

    def lines() -> Iterator[str]:
        yield from (f"{id_}: {reason}" for id_, reason in report.damaged.items())
        if report.damaged:
            yield (
                f"{len(report.damaged):,} of {report.rows:,} rows are damaged: "
                "index or add their pictures again, or remove them, and check once more"
            )
        else:
            yield f"{report.rows:,} rows are sound" + ("; caches rebuilt" if report.rebuilt else "")

    damaged = [{"id": id_, "reason": reason} for id_, reason in report.damaged.items()]
    console.result({**dataclasses.asdict(report), "damaged": damaged}, lines)
    return 1 if report.damaged else 0
