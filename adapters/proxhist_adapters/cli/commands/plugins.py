"""List the installed extractors, embeddings and stores, and any plugin that failed to load."""

import dataclasses
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    pass


def run(args: Namespace, console: Console) -> None:
    from proxhist_plugin import list_embedders, list_extractors, list_stores, plugin_manager

    manager = plugin_manager()
    extractors = [dataclasses.asdict(info) for info in list_extractors(manager)]
    names = {"embeddings": list_embedders(manager), "stores": list_stores(manager)}
    console.result({"extractors": extractors, **names}, lambda: _lines(extractors, names))


def _lines(extractors: list[dict[str, Any]], names: dict[str, list[str]]) -> Iterator[str]:
    for row in extractors:
        yield f"{row['name']}  ({row['package']} {row['version']})"
        if row["error"]:
            yield f"  cannot be used: {row['error']}"
            continue
        yield f"  summary       {row['summary_length']} numbers"
        if row["capabilities"]:
            yield f"  capabilities  {', '.join(row['capabilities'])}"
        if row["settings"]:
            yield "  settings      " + " ".join(f"{k}={v}" for k, v in row["settings"].items())
    yield from (f"{kind}: {', '.join(found)}" for kind, found in names.items())
