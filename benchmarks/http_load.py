"""Search over HTTP from 16 clients while another process indexes, beside Python's own rate.

The writer adds rows under ids of its own, which are removed at the end. Needs Linux.
"""

import base64
import json
import multiprocessing
import re
import selectors
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

from common import data_parser, pictures, print_table
from proxhist_index import Collection
from proxhist_plugin.support.threads import worker_count
from serving import given_or_indexed, server

CLIENTS, HITS, BATCH = 16, 10, 100


def written_ids(number: int) -> list[str]:
    return [f"http-load/{n}" for n in range(number)]


def keep_indexing(db: str, paths: list[Path], stop, written) -> None:
    """Add the pictures again and again. After the first round they replace their own rows."""
    ids = written_ids(len(paths))
    with Collection.open(db, create=False) as collection:
        for start in cycle(range(0, len(paths), BATCH)):
            part = slice(start, start + BATCH)
            written.value += len(collection.add(paths[part], ids=ids[part], workers=1).added)
            if stop.is_set():
                break
        collection.delete(ids)


def python_rate(collection: Collection, queries: list, threads: int, seconds: float) -> float:
    def work(_: int) -> int:
        done = 0
        while time.perf_counter() < start + seconds:
            collection.search(queries[done % len(queries)], HITS)
            done += 1
        return done

    start = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads))) / (time.perf_counter() - start)


def request_for(descriptor) -> bytes:
    body = json.dumps(
        {"descriptors": [base64.b64encode(descriptor.to_bytes()).decode()], "k": HITS}
    )
    return (
        "POST /api/search HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


def load(port: int, requests: list[bytes], seconds: float) -> tuple[list[float], int]:
    """Each good answer's latency, and the number of bad ones.

    The clients share the server's cores, so they are bare sockets that each keep one request open.
    """
    latencies, errors, upcoming = [], 0, cycle(requests)
    selector = selectors.DefaultSelector()

    def send(client: socket.socket) -> None:
        selector.register(client, selectors.EVENT_READ, (time.perf_counter(), bytearray()))
        client.sendall(next(upcoming))

    end = time.perf_counter() + seconds
    for _ in range(CLIENTS):
        send(socket.create_connection(("127.0.0.1", port)))
    while selector.get_map():
        for key, _ in selector.select():
            client, (sent, received) = key.fileobj, key.data
            received += (chunk := client.recv(1 << 16))
            head, _, body = received.partition(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head)
            if chunk and (not length or len(body) < int(length[1])):
                continue
            now = time.perf_counter()
            if head.startswith(b"HTTP/1.1 200") and body.count(b'"penalties":') == HITS:
                latencies.append(now - sent)
            else:
                errors += 1
            selector.unregister(client)
            send(client) if chunk and now < end else client.close()
    return latencies, errors


def own_megabytes(pid: int) -> float:
    """Resident memory, less the mapped files that the system can drop."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def measure(db: str, query_paths: list[Path], seconds: float, written) -> list[tuple[str, str]]:
    with Collection.open(db, read_only=True) as collection, server(db) as (port, pid):
        queries = list(collection.extractor.extract_many(query_paths))
        requests = [request_for(query) for query in queries]
        collection.search(queries[0])
        _, errors = load(port, requests, 2)
        latencies, memory = [], [own_megabytes(pid)]
        start, before = time.perf_counter(), written.value
        for _ in range(6):
            more, failed = load(port, requests, seconds / 6)
            latencies, errors = latencies + more, errors + failed
            memory.append(own_megabytes(pid))
        elapsed, added = time.perf_counter() - start, written.value - before
        rates = {
            n: python_rate(collection, queries, n, seconds / 10) for n in {1, worker_count(None)}
        }
        rows = collection.count()
    rate, cuts = len(latencies) / elapsed, statistics.quantiles(latencies, n=100)
    return [
        ("rows", f"{rows:,}"),
        ("pictures indexed a second meanwhile", f"{added / elapsed:,.0f}"),
        *((f"searches a second in Python, threads: {n}", f"{r:,.0f}") for n, r in rates.items()),
        (f"searches a second over HTTP, {CLIENTS} clients", f"{rate:,.0f}"),
        ("HTTP against Python's best", f"{rate / max(rates.values()):.2f}"),
        (
            "latency, median and 99th percentile",
            f"{cuts[49] * 1e3:.0f} ms, {cuts[98] * 1e3:.0f} ms",
        ),
        ("errors", f"{errors} in {len(latencies) + errors:,}"),
        (f"server's memory every {seconds / 6:.0f} s, MB", ", ".join(f"{m:.0f}" for m in memory)),
    ]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--db", help="an existing collection; default: corel5k, indexed now")
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    stop, written = context.Event(), context.Value("q", 0)
    with given_or_indexed(args.db, args.data / "corel5k") as db:
        work = (db, pictures(args.data, "ukbench", "flowers17"), stop, written)
        writer = context.Process(target=keep_indexing, args=work)
        writer.start()
        try:
            rows = measure(db, pictures(args.data, "corel1k")[::2], args.seconds, written)
        finally:
            stop.set()
            writer.join()
    print_table(["measure", "result"], [*rows, ("the writer's exit status", writer.exitcode)])


if __name__ == "__main__":
    main()
