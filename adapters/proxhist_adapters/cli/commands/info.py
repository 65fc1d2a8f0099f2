"""Say what a collection holds."""

from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console

_PARTS = {
    "descriptor": "a sound descriptor",
    "sketch": "the color grid that a sketch needs",
    "embedding": "an embedding",
}


def configure(parser: ArgumentParser) -> None:
    options.add_db(parser)


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.common.results import collection_data
    from proxhist_index import Collection

    with Collection.open(args.db, read_only=True) as collection:
        data = {"location": collection.store.location, **collection_data(collection)}
        kept = collection.embedding
        data["embedding"] = kept and {key: kept[key] for key in ("name", "dimension")}
        data |= {"keys": collection.keys(), "lacking": collection.lacking()}
    settings = " ".join(f"{key}={value}" for key, value in data["settings"].items())
    rows = {
        "collection": data["location"],
        "pictures": f"{data['count']:,}",
        "extractor": f"{data['extractor']}, descriptor format {data['format_version']}",
        "settings": settings or "none",
        "capabilities": ", ".join(data["capabilities"]) or "none",
        "summary": f"{data['summary_length']} numbers, version {data['summary_version']}",
        "embedding": f"{kept['name'] or 'your own'}, {kept['dimension']} numbers"
        if kept
        else "none",
        "keys": ", ".join(data["keys"]) or "none",
    }
    lines = [f"{name:14}{value}" for name, value in rows.items()]
    for part, count in data["lacking"].items():
        lines.append(f"{'lacking':14}{count:,} without {_PARTS.get(part, part)}: index them again")
    console.result(data, lambda: lines)
