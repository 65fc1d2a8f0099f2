"""32 simultaneous uploads of 57 MB, to a server that may take 600 MB above its idle memory.

python benchmarks/uploads.py DB    (Linux; ten seconds)
"""

import argparse
import base64
import io
import json
import re
import resource
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from PIL import Image

from common import print_table
from serving import server

UPLOADS, CAP = 32, 600 * 10**6


def memory(process: int, field: str) -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", status)[1])


def noise(size: int, kind: str) -> bytes:
    """A picture file of about `size` bytes: noise does not compress."""
    side, stream = int((size / 3) ** 0.5), io.BytesIO()
    pixels = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    Image.fromarray(pixels).save(stream, kind, compress_level=0)
    return stream.getvalue()


def send(port: int, route: str, body: bytes) -> int | str:
    connection = HTTPConnection("127.0.0.1", port)
    try:
        connection.request("POST", f"/api/{route}", body, {"content-type": "application/json"})
        return connection.getresponse().status
    except OSError:
        return "none"
    finally:
        connection.close()


def burst(db: str, route: str, body: bytes) -> list[object]:
    with server(db) as (port, process), ThreadPoolExecutor(UPLOADS) as senders:
        for warming in ("describe?preview=true", "search/upload"):  # loads the kernels
            list(senders.map(send, [port] * 8, [warming] * 8, [noise(10**5, "PNG")] * 8))
        idle, limit = memory(process, "VmRSS"), memory(process, "VmData") + CAP
        resource.prlimit(process, resource.RLIMIT_DATA, (limit, limit))
        Path(f"/proc/{process}/clear_refs").write_text("5")  # forgets the peak so far
        statuses = Counter(senders.map(lambda _: send(port, route, body), range(UPLOADS)))
        above = memory(process, "VmHWM") - idle
    return [route, f"{len(body) / 1e6:.0f}", dict(statuses), idle // 10**6, above // 10**6]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("db")
    db, png = parser.parse_args().db, noise(57 * 10**6, "PNG")
    in_json = {"pictures": [base64.b64encode(noise(57 * 10**6 * 3 // 4, "PNG")).decode()]}
    bodies = {
        "search/upload": png,
        "describe?preview=true": png,
        "search": json.dumps(in_json).encode(),
    }
    print_table(
        ["route", "MB each", "statuses", "idle MB", "peak MB above idle"],
        (burst(db, route, body) for route, body in bodies.items()),
    )
