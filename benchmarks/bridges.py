"""Backup, rerank and scikit-learn, small and large, each beside the work that it cannot avoid."""

import itertools
import tempfile
from pathlib import Path

import numpy as np

from common import data_parser, pictures, print_table, side_by_side
from proxhist_adapters.scikit import SummaryTransformer, pairwise_distances
from proxhist_index import (
    Collection,
    ColorQuery,
    copy_collection,
    export_collection,
    import_collection,
    rerank,
)
from proxhist_plugin import get_extractor

HEADER = ["job", "size", "time", "beside", "ratio"]


def compare(name, size, job, peer_name, peer, rounds):
    seconds = side_by_side({"job": job, "peer": peer}, rounds)
    ratio = seconds["job"] / seconds["peer"]
    return name, f"{size:,}", f"{seconds['job'] * 1000:,.1f} ms", peer_name, f"{ratio:.2f}"


def moving(descriptors, size, folder):
    stored = list(itertools.islice(itertools.cycle(descriptors), size))
    metadata = [{"shop": f"s{n % 50}", "price": n % 1000} for n in range(size)]
    fresh = (folder / f"{size}-{n}" for n in itertools.count())

    def add():
        with Collection.open(db := next(fresh)) as collection:
            collection.add(stored, map(str, range(size)), metadata)
        return db

    def scan():
        with Collection.open(db, read_only=True) as collection:
            return sum(map(len, collection.store.scan()))

    db, file = add(), folder / "export"
    adding, scanning = ("`add` of the descriptors", add), ("a scan of the rows", scan)
    for name, job, peer in [
        ("export", lambda: export_collection(db, file), scanning),
        ("import", lambda: import_collection(file, next(fresh)), adding),
        ("copy", lambda: copy_collection(db, next(fresh)), adding),
    ]:
        yield compare(name, size, job, *peer, rounds=5 if size < 1000 else 1)


def reranking(fex, descriptors, size):
    some = descriptors[:size]
    stored, host = [d.to_bytes() for d in some], np.arange(size).tolist()

    def bare():
        records = fex.records(some)
        return fex.score(records[0], records)

    for name, query in [("by descriptor", some[0]), ("by colors", ColorQuery(["red", "navy"]))]:

        def job(query=query):
            return rerank(query, stored, distances=host)

        yield compare(f"rerank {name}", size, job, "`records` and `score`", bare, 21)


def learning(fex, paths, descriptors, size):
    paths, descriptors = paths[:size], descriptors[:size]
    transformer = SummaryTransformer().fit(paths)

    def scores():
        records = fex.records(descriptors)
        return [fex.score(record, records) for record in records]

    extracting = "`extract_many`", lambda: list(fex.extract_many(paths))
    yield compare("transform", size, lambda: transformer.transform(paths), *extracting, 3)
    scoring = "`score` of every pair, one thread", scores
    yield compare("pairwise_distances", size, lambda: pairwise_distances(descriptors), *scoring, 3)


def main():
    parser = data_parser(__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    args = parser.parse_args()
    fex, paths = get_extractor(), pictures(args.data, "corel5k")[:2000]
    descriptors = list(fex.extract_many(paths))
    with tempfile.TemporaryDirectory() as folder:
        sizes = (100, args.rows)
        print_table(HEADER, (r for n in sizes for r in moving(descriptors, n, Path(folder))))
    print_table(HEADER, (r for n in (20, 200, 2000) for r in reranking(fex, descriptors, n)))
    print_table(HEADER, (r for n in (10, 2000) for r in learning(fex, paths, descriptors, n)))


if __name__ == "__main__":
    main()
