"""Say what a collection holds."""

from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    options.add_db(parser)


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.common.results import collection_data
    from proxhist_index import Collection

    with Collection.open(args.db, read_only=True) as collection:
        data = {"location": collection.store.location, **collection_data(collection)}
    settings = " ".join(f"{key}={value}" for key, value in data["settings"].items())
    rows = {
        "collection": data["location"],
        "pictures": f"{data['count']:,}",
        "extractor": f"{data['extractor']}, descriptor format {data['format_version']}",
        "settings": settings or "none",
        "capabilities": ", ".join(data["capabilities"]) or "none",
        "summary": f"{data['summary_length']} numbers, version {data['summary_version']}",
    }
    console.result(data, lambda: (f"{name:14}{value}" for name, value in rows.items()))
