"""How much of the exact top 10 a search finds, with all the labelled sets in one collection.

A hit counts if it is no farther than the exact tenth, so that ties are fair. The run fails if a
search bypasses FAISS, or returns a distance other than `distance()` of that pair.
"""

import tempfile

import faiss
import numpy as np

from common import data_parser, pictures, print_table
from proxhist_index import Collection
from proxhist_plugin import list_extractors

K = 10
EXTREMES = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 0, 1)]


def recall(photos, descriptors, queries, weights=None):
    found = []
    for query in queries:
        faiss.cvar.indexIVF_stats.reset()
        hits = photos.search(query, k=K, weights=weights)
        assert faiss.cvar.indexIVF_stats.nq > 0, "FAISS was not asked"
        for hit in hits:
            assert hit.distance == photos.extractor.distance(query, descriptors[hit.id], weights)
        tenth = photos.search(query, k=K, weights=weights, exact=True)[-1].distance
        found.append(sum(hit.distance <= tenth for hit in hits) / K)
    return f"{np.mean(found):.3f}"


def measure(name, files, count):
    with tempfile.TemporaryDirectory() as folder, Collection.open(folder, extractor=name) as photos:
        fex = photos.extractor
        descriptors = dict(zip(map(str, files), fex.extract_many(files), strict=True))
        photos.add(list(descriptors.values()), ids=list(descriptors))
        chosen = np.random.default_rng(0).permutation(len(files))[:count]
        queries = [descriptors[str(files[n])] for n in chosen]
        row = [name, fex.summary_length, fex.shortlist_floor, recall(photos, descriptors, queries)]
        if "penalties" not in fex.capabilities():
            return row + [""] * len(EXTREMES)
        return row + [recall(photos, descriptors, queries, weights) for weights in EXTREMES]


def main():
    parser = data_parser(__doc__)
    parser.add_argument("--extractors", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--queries", type=int, default=300)
    args = parser.parse_args()
    files = pictures(args.data)
    names = args.extractors or [info.name for info in list_extractors() if not info.error]
    print(f"{len(files):,} pictures, {args.queries} of them as queries\n")
    extremes = [f"weights {','.join(map(str, weights))}" for weights in EXTREMES]
    header = ["extractor", "summary length", "shortlist floor", "recall", *extremes]
    print_table(header, (measure(name, files, args.queries) for name in names))


if __name__ == "__main__":
    main()
