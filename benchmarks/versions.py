"""`duplicates(edits=True)` beside Meta's PDQ and imagehash's pHash.

    python benchmarks/versions.py DATA EDITS.py [--sheets FOLDER]

EDITS.py has a dict `EDITS` of functions from a PIL image and a numpy generator to an edited image.
Every corel1k picture gets one of them in turn, is saved at JPEG quality 75, and is mixed into the
other sets. These hold twins and versions of their own, which `--sheets` draws to be judged by eye.
"""

import runpy
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pdqhash

import proxhist
from common import data_parser, pictures, print_table
from duplicates import SETS, draw_pairs, hash_pairs, pairs_in, phash, read

RESCANS = ("113", "384")  # classes of corel5k that corel1k also holds


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("edits", type=Path)
    parser.add_argument("--sheets", type=Path, help="a folder for drawings of proxhist's pairs")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    edits, rng = runpy.run_path(str(args.edits))["EDITS"], np.random.default_rng(0)
    files = [path for path in pictures(args.data, *SETS) if path.parent.name not in RESCANS]
    edited = [n for n, path in enumerate(files) if path.parent.parent.name == "corel1k"]
    with tempfile.TemporaryDirectory() as folder:
        paths = [*files, *(Path(folder, f"{n}.jpg") for n in edited)]
        for place, n in enumerate(edited):
            edit = list(edits.values())[place % len(edits)]
            edit(read(files[n]), rng).save(paths[len(files) + place], quality=75)
        methods = {}
        for name, sources in (("files", paths), ("no files", map(Path.read_bytes, paths))):
            with proxhist.Collection.open(Path(folder, name)) as collection:
                collection.add(sources, range(len(paths)))
                methods[f"proxhist, {name}"] = pairs_in(collection.duplicates(edits=True))
                if name == "files":
                    copies = pairs_in(collection.duplicates())
        if not args.no_peers:
            hashes = [(pdqhash.compute(np.asarray(i))[0], phash(i)) for i in map(read, paths)]
            pdq = np.packbits([bits for bits, _ in hashes], axis=1).view(np.uint64)
            methods["PDQ within 31 bits"] = hash_pairs(pdq, 31)
            methods["pHash within 10 bits"] = hash_pairs(np.array([h for _, h in hashes]), 10)

    origin, rows = [*files, *(files[n] for n in edited)], []
    for method, pairs in methods.items():
        found = np.array([(n, len(files) + place) in pairs for place, n in enumerate(edited)])
        shares = [found.mean(), *(found[e :: len(edits)].mean() for e in range(len(edits)))]
        others = sorted((origin[a], origin[b]) for a, b in pairs - copies if origin[a] != origin[b])
        sets = Counter(a.relative_to(args.data.resolve()).parts[0] for a, _ in others)
        counts = [len(pairs), len(others), dict(sets.most_common())]
        rows.append([method, *(f"{share:.1%}" for share in shares), *counts])
        if args.sheets and method.startswith("proxhist"):
            draw_pairs(others, args.sheets / f"versions, {method}")
    print(f"{len(edited):,} edited pictures among {len(files):,}")
    print_table(["method", "found", *edits, "pairs", "neither planted nor copies", "by set"], rows)


if __name__ == "__main__":
    main()
