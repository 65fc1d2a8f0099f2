"""What `export`, `import` and `copy` show."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from proxhist_adapters.cli.console import Console
from proxhist_index.ingest.pipeline import Progress
from proxhist_index.ingest.report import IndexReport


@contextmanager
def row_counter(console: Console) -> Iterator[Progress]:
    with console.progress("rows") as bar:

        def show(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def dropped_embeddings(report: IndexReport) -> Iterator[str]:
    if ids := report.dropped_embeddings:
        more = f" and {len(ids) - 1:,} more" if len(ids) > 1 else ""
        yield f"dropped your own embedding of {ids[0]}{more}: the picture has changed"


def show_transfer(report: IndexReport, console: Console) -> None:
    for remark in dropped_embeddings(report):
        console.say(remark)

    def lines() -> Iterator[str]:
        yield from (f"skipped {each.path}: {each.reason}" for each in report.skipped)
        yield (
            f"{report.added:,} added, {report.updated:,} updated, "
            f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped"
        )

    fields = asdict(report)
    console.result(
        {key: fields[key] for key in ("added", "updated", "unchanged", "skipped")}, lines
    )
