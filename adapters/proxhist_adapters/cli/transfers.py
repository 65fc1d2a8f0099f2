"""What `export`, `import` and `copy` show."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from proxhist_adapters.cli.console import Console
from proxhist_index.backup.transfer import Progress, TransferReport


@contextmanager
def row_counter(console: Console) -> Iterator[Progress]:
    with console.progress("rows") as bar:

        def show(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def show_transfer(report: TransferReport, console: Console) -> None:
    def lines() -> Iterator[str]:
        yield from (f"skipped {each.path}: {each.reason}" for each in report.skipped)
        yield (
            f"{report.added:,} added, {report.updated:,} updated, "
            f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped"
        )

    console.result(asdict(report), lines)
