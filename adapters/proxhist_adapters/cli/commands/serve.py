"""Serve a search page and a JSON API for a collection, read-only.

On any address but this computer's own it requires a token, from --token or,
where other users can see your commands, from the variable PROXHIST_TOKEN.
"""

import os
from argparse import ArgumentParser, Namespace

from proxhist_adapters.cli import options
from proxhist_adapters.cli.console import Console


def configure(parser: ArgumentParser) -> None:
    options.add_db(parser)
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    parser.add_argument("--token", help="the secret that every request must bring")
    parser.add_argument(
        "--allow-host",
        metavar="NAME",
        action="append",
        default=[],
        help="a host name that visitors reach this server by; may be repeated",
    )


def run(args: Namespace, console: Console) -> None:
    from proxhist_adapters.web import serve
    from proxhist_index import Collection

    def announce(url: str) -> None:
        console.result({"url": url}, lambda: [f"Serving at {url} (API: {url}docs). Ctrl-C stops."])

    with Collection.open(args.db, read_only=True) as collection:
        serve(
            collection,
            host=args.host,
            port=args.port,
            token=args.token or os.environ.get("PROXHIST_TOKEN") or None,
            allowed_hosts=args.allow_host,
            on_ready=announce,
        )
