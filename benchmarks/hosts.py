"""Host databases under proxhist, beside an earlier checkout and beside each host on its own.

    python benchmarks/hosts.py DATA WORK BEFORE HOST... [--rows 30000] [--parts speed recall]

BEFORE is a checkout of release 0.1.0 (commit 08c2e0e). A HOST is lancedb, qdrant or milvus, for a
folder in WORK, or a server's URL. Collections named bench_* stay there for the next run.
"""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import numpy as np

from common import data_parser, print_table
from host_peers import PEERS, Peer
from host_side import Side, drop, metadata_of, seconds
from hybrid import embedded
from proxhist_adapters.hosts.columns import encode_rows
from proxhist_index import Collection
from proxhist_index.search.queries import scorer_for
from proxhist_plugin.filters import matches, parse_filter
from proxhist_plugin.store import Row

PARTS = ["speed", "recall", "hybrid", "load"]
HYBRID_SETS = ("fashion", "ukbench", "corel1k", "flowers17")
TIMED_QUERIES = 20
LOADED_ROWS = 8192

Figures = dict[str, str]


class Earlier:
    """A `Side` in a process of its own, which imports the earlier checkout."""

    def __init__(self, checkout: Path, data: Path, work: Path) -> None:
        folders = [checkout / name for name in ("", "index", "adapters", "benchmarks")]
        self._process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("host_side.py"), data, work],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def call(self, *method_and_arguments: object) -> float:
        print(json.dumps(method_and_arguments), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def share_found(photos: Collection, queries: Sequence[dict], tenths: Sequence[float]) -> str:
    """Of the exact top 10. A hit that ties with the tenth counts."""
    pairs = zip(queries, tenths, strict=True)
    found = sum(hit.distance <= tenth + 1e-6 for q, tenth in pairs for hit in photos.search(**q))
    return f"{10 * found / len(queries):.1f}%"


class Benchmark:
    def __init__(self, data: Path, work: Path, checkout: Path, rows: int) -> None:
        self.data, self.work, self.rows = data, work, rows
        self.before, self.now = Earlier(checkout, data, work), Side(data, work)
        self.fex = self.now.variants.fex

    def url(self, host: str, side: str = "now") -> str:
        return host if "://" in host else f"{host}://{self.work / side / host}"

    def run(self, host: str, parts: Sequence[str]) -> Figures:
        figures, peer_type = {}, PEERS[host.partition(":")[0]]
        if {"speed", "recall"} & {*parts}:
            self.now.open(self.url(host), "bench_now", self.rows)
            peer = peer_type(self.now.photos, self.url(host))
            figures |= self.speed(host, peer) if "speed" in parts else {}
            figures |= self.recall(peer) if "recall" in parts else {}
            self.now.close()
        figures |= self.hybrid(host) if "hybrid" in parts else {}
        return figures | (self.load(host, peer_type) if "load" in parts else {})

    def speed(self, host: str, peer: Peer) -> Figures:
        """Means, so that the searches that widen count. A first round warms all three up."""
        self.before.call("open", self.url(host, "before"), "bench_before", self.rows)
        figures = {}
        for kind, queries in self.now.queries.items():
            times = []
            for n in 2 * [*range(len(queries))][:: -(-len(queries) // TIMED_QUERIES)]:
                scorer = scorer_for(self.fex, queries[n])
                bare = partial(peer.query, scorer.space, scorer.vector())
                times.append([self.now.search(kind, n), self.before.call("search", kind, n)])
                times[-1].append(seconds(bare))
            now, before, bare = 1e3 * np.mean(times[len(times) // 2 :], axis=0)
            figures[f"{kind}: ms, of before, of bare"] = (
                f"{now:.1f}, {now / before:.2f}, {now / bare:.1f}"
            )
        self.before.call("close")
        return figures

    @cached_property
    def exact(self) -> dict[str, tuple[list[dict], list[float]]]:
        """For each kind of search, its queries and the distances of their exact tenth hits."""
        stored, ids, _ = self.now.rows(self.rows)
        spaces = self.now.photos.schema.derive(list(map(Row, ids, stored, [{}] * self.rows))).spaces
        cases = [(kind, queries, None) for kind, queries in self.now.queries.items()]
        for share, where in (("10%", {"shop": "shop 3"}), ("2%", {"price": {"lt": 2}})):
            cases.append((f"a filter that keeps {share}", self.now.queries["example"][::20], where))
        found = {}
        for kind, queries, where in cases:
            able = [matches(parse_filter(where), "", metadata_of(n)) for n in range(self.rows)]
            scorers = [scorer_for(self.fex, query) for query in queries]
            records = spaces[scorers[0].space].records[able]
            tenths = [np.sort(scorer.distances(records, 10))[9] for scorer in scorers]
            found[kind] = [{"query": query, "where": where} for query in queries], tenths
        return found

    def recall(self, peer: Peer) -> Figures:
        photos, query = self.now.photos, self.now.queries["example"][0]
        figures = {"index": peer.index_evidence(partial(photos.search, query))}
        for kind, (queries, tenths) in self.exact.items():
            figures[f"found, by {kind}"] = share_found(photos, queries, tenths)
        figures["hits for k = 500"] = str(len(photos.search(query, k=500)))
        rare = photos.search(query, k=self.rows // 1000 + 1, where={"lot": 7})
        return figures | {"under a rare filter": f"{len(rare)} of {photos.count({'lot': 7})}"}

    @cached_property
    def embedded(self) -> list[Row]:
        """Whole pictures with their DINOv2 vectors, which WORK keeps."""
        paths, vectors = zip(*(embedded(self.data, self.work, n) for n in HYBRID_SETS), strict=True)
        pairs = zip(self.fex.extract_many(chain(*paths)), chain(*vectors), strict=True)
        return [
            Row(str(n), d.to_bytes(), {}, embedding=v.tobytes()) for n, (d, v) in enumerate(pairs)
        ]

    @cached_property
    def exact_hybrid(self) -> dict[float, tuple[list[dict], list[float]]]:
        """Every 100th picture is a query, and is in no collection."""
        found = {}
        with self.hybrid_collection(self.work / "hybrid") as photos:
            for meaning in (0, 0.5, 1):
                queries = [
                    {"query": r.descriptor, "embedding": np.frombuffer(r.embedding, "<f4")}
                    | {"meaning": meaning}
                    for r in self.embedded[::100]
                ]
                tenths = [photos.search(**query, exact=True)[-1].distance for query in queries]
                found[meaning] = queries, tenths
        return found

    def hybrid_collection(self, db: object) -> Collection:
        rows = [row for n, row in enumerate(self.embedded) if n % 100]
        photos = Collection.open(db, collection="bench_hybrid" if isinstance(db, str) else None)
        if photos.count() != len(rows):
            photos.use_own_embeddings(len(rows[0].embedding) // 4)
            photos.put(rows)
            photos.store.settle()
        return photos

    def hybrid(self, host: str) -> Figures:
        """LanceDB and PostgreSQL would scan so few rows, and are told to index them."""
        name = host.partition(":")[0].replace("postgresql", "pgvector")
        adapter = importlib.import_module(f"proxhist_adapters.hosts.{name}")
        early = patch.object(adapter, "INDEX_FROM", 1000, create=True)
        with early, self.hybrid_collection(self.url(host, "hybrid-hosts")) as photos:
            return {
                f"found, at meaning {meaning}": share_found(photos, *exact)
                for meaning, exact in self.exact_hybrid.items()
            }

    def load(self, host: str, peer_type: type[Peer]) -> Figures:
        """Ours is `add` of descriptors. The host's bulk load gets its columns ready-made."""
        url, (stored, ids, metadata) = self.url(host, "load"), self.now.rows(LOADED_ROWS)
        drop(url, "bench_bulk")
        with Collection.open(url, collection="bench_bulk") as theirs:
            peer, rows = peer_type(theirs, url), list(map(Row, ids, stored, metadata))
            encoded = peer.encode(encode_rows(theirs.schema.derive(rows)))
            bulk = seconds(partial(peer.load, encoded)) + seconds(theirs.close)
        now = self.now.load(url, "bench_load_now", LOADED_ROWS)
        before = self.before.call("load", url, "bench_load_before", LOADED_ROWS)
        rates = f"{LOADED_ROWS / now:,.0f}, {before / now:.2f}, {bulk / now:.2f}"
        return {"add: rows/s, of before, of the bulk load": rates}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("before", type=Path)
    parser.add_argument("hosts", nargs="+")
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    benchmark = Benchmark(args.data, args.work.resolve(), args.before.resolve(), args.rows)
    for host in args.hosts:
        print_table(["", host.partition(":")[0]], benchmark.run(host, args.parts).items())


if __name__ == "__main__":
    main()
