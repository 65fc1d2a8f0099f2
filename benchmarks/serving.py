"""What the benchmarks of the command line and the server share."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from common import warm

PROXHIST = str(Path(sysconfig.get_path("scripts")) / "proxhist")

# Without bytecode caches, which an installed package has, every process would parse its libraries.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def command(*arguments: object) -> None:
    """Run a whole `proxhist` process, and stop the benchmark if it fails."""
    done = subprocess.run([PROXHIST, *map(str, arguments)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())


@contextmanager
def given_or_indexed(db: str | None, *folders: Path) -> Iterator[str]:
    """`db`, or else a temporary collection of the folders; in the system's cache either way."""
    with tempfile.TemporaryDirectory() as scratch:
        if db is None:
            db = str(Path(scratch) / "pictures.db")
            command("index", *folders, "--db", db)
        warm(Path(db))
        yield db


@contextmanager
def server(db: str) -> Iterator[tuple[int, int]]:
    """`proxhist serve` on a free loopback port. Gives the port and the process id."""
    arguments = [PROXHIST, "serve", "--db", db, "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield int(re.search(r":(\d+)/", process.stdout.readline())[1]), process.pid
        finally:
            process.terminate()


def post(connection: HTTPConnection, route: str, body: bytes | dict) -> object:
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    connection.request("POST", f"/api/{route}", data, {"content-type": "application/json"})
    response = connection.getresponse()
    answer = json.load(response)
    if response.status != 200:
        sys.exit(f"{route}: {answer}")
    return answer
