"""A host database under proxhist, beside the same host on its own.

    python benchmarks/hosts.py DATA WORK URL [--rows 50000] [--parts load recall speed]

It replaces the collections bench_ours and bench_peer at URL. WORK keeps the descriptors.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from common import data_parser, print_table
from host_peers import PEERS, Peer
from proxhist_adapters.hosts.columns import encode_rows
from proxhist_index import Collection
from proxhist_index.search.queries import scorer_for
from proxhist_index.search.ranking import best_hits
from proxhist_plugin import get_extractor
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.filters import matches, parse_filter
from proxhist_plugin.registry import find_store
from proxhist_plugin.store import Candidates, Row
from variants import Variants

OURS, PEER = "bench_ours", "bench_peer"
PARTS = ["load", "recall", "speed"]
NAMES = ["red", "teal", "olive", "pink", "brown", "navy", "yellow", "purple", "orange", "green"]
COLOR_QUERIES = [
    *(ColorQuery(name) for name in NAMES),
    *(ColorQuery(f"#{n * 0x9E3779 % 2**24:06x}") for n in range(1, 11)),
    *(ColorQuery([a, b]) for a, b in zip(NAMES, ["white", *NAMES], strict=False)),
]


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def make_rows(variants: Variants, count: int) -> list[Row]:
    variants.make(count)
    return [
        Row(
            f"/srv/pictures/{variants.theme(n)}/{n:07}.jpg",
            descriptor.to_bytes(),
            {"shop": f"shop {n % 10}", "lot": n % 1000, "price": n * 7919 % 10007 / 100},
        )
        for n, descriptor in enumerate(variants.descriptors(range(count)))
    ]


def drop(url: str, name: str) -> None:
    store = find_store(url).open(url, collection=name, create=True, read_only=False)
    with closing(store):
        if store.header():
            store.database.drop(name)


def load(url: str, peer_type: type[Peer], rows: Sequence[Row]) -> dict[str, str]:
    """Ours is `add` of descriptors. The peer gets its columns ready-made, in large batches."""
    for name in (OURS, PEER):
        drop(url, name)
    chunk = peer_type.chunk or len(rows)
    turns = [load_turn(url, peer_type, rows[n : n + chunk]) for n in range(0, len(rows), chunk)]
    ours, bulk, making = np.array(turns).T
    return {
        "add, rows/s": f"{chunk / np.median(ours):,.0f}",
        "bulk load, rows/s": f"{chunk / np.median(bulk):,.0f}",
        "add / bulk load": f"{np.median(bulk / ours):.2f}",
        "add / (making the columns, then bulk load)": f"{np.median((bulk + making) / ours):.2f}",
    }


def load_turn(url: str, peer_type: type[Peer], rows: Sequence[Row]) -> tuple[float, float, float]:
    """Seconds for `add`, for the bulk load, and for making its columns. Closing counts."""
    stored = [row.descriptor for row in rows]
    with Collection.open(url, collection=PEER) as theirs:
        peer, project = peer_type(theirs, url, PEER), theirs.schema.project
        project(stored[:1])
        start = time.perf_counter()
        encoded = peer.encode(encode_rows(rows, project(stored)))
        making = time.perf_counter() - start
        bulk = seconds(partial(peer.load, encoded)) + seconds(theirs.close)
    del encoded
    photos = Collection.open(url, collection=OURS)
    add = partial(photos.add, stored, [row.id for row in rows], [row.metadata for row in rows])
    return seconds(add) + seconds(photos.close), bulk, making


class Truth:
    """Exact search, in memory."""

    def __init__(self, photos: Collection, rows: Sequence[Row]) -> None:
        self.photos, self.rows = photos, rows
        self.projections = photos.schema.project([row.descriptor for row in rows])

    def recall(self, queries: Sequence[object], where: object = None) -> str:
        """A hit that ties with the tenth counts."""
        conditions = parse_filter(where)
        able = np.flatnonzero([matches(conditions, row.metadata) for row in self.rows])
        records = {space: p.records[able] for space, p in self.projections.items()}
        found = 0
        for query in queries:
            scorer = scorer_for(self.photos.extractor, query)
            page = Candidates(records[scorer.space], lambda near: [(str(n), {}) for n in near])
            tenth = best_hits(scorer, [page], 10)[-1].distance
            hits = self.photos.search(query, where=where)
            found += sum(hit.distance <= tenth + 1e-6 for hit in hits)
        return f"{10 * found / len(queries):.1f}"


def race(photos: Collection, peer: Peer, queries: Sequence[object]) -> str:
    """Medians. The two sides take turns to go first, since the second finds warm caches."""
    times: list[list[float]] = [[], []]
    for n, query in enumerate(queries):
        scorer = scorer_for(photos.extractor, query)
        bare = partial(peer.query, scorer.space, scorer.vector(), scorer.shortlist_size(25))
        jobs = [partial(photos.search, query), bare]
        for side in (n % 2, 1 - n % 2):
            times[side].append(1e3 * seconds(jobs[side]))
    ours, theirs = map(statistics.median, times)
    return f"{ours:.1f} / {theirs:.1f} = {ours / theirs:.2f}"


def recall(photos: Collection, peer: Peer, rows: Sequence[Row], queries: list) -> dict[str, str]:
    truth = Truth(photos, rows)
    figures = {
        "rows": f"{photos.count():,}",
        "index": peer.index_evidence(partial(photos.search, queries[0])),
        "exact top 10 found, %": truth.recall(queries),
        "the same by color, %": truth.recall(COLOR_QUERIES),
        "the same, filter keeps 10%": truth.recall(queries[::10], {"shop": "shop 3"}),
        "the same, range keeps 2%": truth.recall(queries[::10], {"price": {"lt": 2}}),
        "hits for k = 500": str(len(photos.search(queries[0], k=500))),
    }
    for name, where in (("value", {"lot": 7}), ("range", {"price": {"lt": 0.1}})):
        wanted = {row.id for row in rows if matches(parse_filter(where), row.metadata)}
        found = {hit.id for hit in photos.search(queries[0], k=100, where=where)}
        figures[f"rare {name}"] = f"{len(found & wanted)} of {len(wanted)}"
    return figures


def speed(photos: Collection, peer: Peer, queries: list) -> dict[str, str]:
    for query in (queries[1], COLOR_QUERIES[-1]):
        photos.search(query)
    rare = [seconds(partial(photos.search, queries[n], where={"lot": n})) for n in range(3)]
    return {
        "search / bare query, ms": race(photos, peer, queries[::5]),
        "the same by color, ms": race(photos, peer, COLOR_QUERIES[:10]),
        "search under a rare filter, ms": f"{1e3 * statistics.median(rare):.0f}",
    }


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("url")
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    host = args.url.partition(":")[0]
    variants = Variants.of(get_extractor(), args.data, args.work)
    rows = make_rows(variants, args.rows)
    figures = load(args.url, PEERS[host], rows) if "load" in args.parts else {}
    if args.parts != ["load"]:
        queries = [variants.fex.extract(path) for path in variants.queries]
        with Collection.open(args.url, collection=OURS, read_only=True) as photos:
            peer = PEERS[host](photos, args.url, OURS)
            figures |= recall(photos, peer, rows, queries) if "recall" in args.parts else {}
            figures |= speed(photos, peer, queries) if "speed" in args.parts else {}
    print_table(["", host], figures.items())


if __name__ == "__main__":
    main()
