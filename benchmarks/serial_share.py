"""The serial share of `index`, and what facts cost it, on distinct copies of corel1k's files.

A share is of a whole run with one worker: for the main process's GIL in py-spy's samples (pip
install py-spy), and for the writer in CPU time. Both kinds of worker are forced, so that two cores
can show them. Imports and the loading of kernels are left out.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from common import data_parser, pictures, print_table, seconds_of, side_by_side
from folder_sync import make_files
from proxhist_index import Collection, index_paths, schema
from proxhist_index.ingest.sources.folders import indexing
from proxhist_index.ingest.sources.folders.writer import FolderWriter
from proxhist_index.search import colors
from proxhist_plugin import get_embedder
from proxhist_plugin.loading import Decoded, open_upright
from proxhist_plugin.support.threads import in_batches

RATE = 100  # samples a second
SETTING_UP = re.compile("warm_up|importlib|numba")


def index(root, embedder=None, **options):
    with tempfile.TemporaryDirectory() as db, Collection.open(db, embedding=embedder) as collection:
        assert index_paths(collection, root, **options).added


def warm_up(root):
    index(next(root.rglob("*.jpg")))


def profiled(root, kind):
    """What py-spy watches. Prints the writer's CPU time."""
    write, seconds = FolderWriter.write, []

    def timed(writer, jobs):
        start = time.thread_time()
        write(writer, jobs)
        seconds.append(time.thread_time() - start)

    warm_up(root)
    with (
        mock.patch.object(FolderWriter, "write", timed),
        mock.patch.object(indexing, "_pays_for_processes", return_value=kind == "processes"),
    ):
        index(root, workers=1 if kind == "one thread" else 2, processes=True)
    (root.parent / "writer").write_text(str(sum(seconds)))


def samples(root, kind, *options):
    """How often py-spy finds a thread of the main process at work."""
    file = root.parent / "samples"
    spy = ["py-spy", "record", *options, "--nonblocking", f"-r{RATE}", "-fraw", "-o", file, "--"]
    subprocess.run([*spy, sys.executable, __file__, root, "--profiled", kind], capture_output=True)
    stacks = (line.rpartition(" ") for line in file.read_text().splitlines())
    return sum(int(n) for stack, _, n in stacks if stack and not SETTING_UP.search(stack))


def without_facts(root):
    with (
        mock.patch.object(Decoded, "facts", {}),
        mock.patch.object(colors, "color_facts", return_value=[]),
        mock.patch.object(schema, "_own_facts", lambda row: {}),
    ):
        index(root, workers=1)


def embedding_rate(name, paths):
    """Of `index`, as a share of the model's own on pictures that are decoded already."""
    embedder = get_embedder(name)
    images = [open_upright(path, embedder.side).convert("RGB") for path in paths]
    jobs = {
        "model": lambda: [embedder.embed(some) for some in in_batches(images, embedder.batch_size)],
        "index": lambda: index(paths, embedder),
    }
    seconds = side_by_side(jobs, rounds=2)
    return seconds["model"] / seconds["index"]


def main():
    parser = data_parser(__doc__)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--embedding", help="time only this, on --files 160 for example")
    parser.add_argument("--profiled", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.profiled:
        return profiled(args.data, args.profiled)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "files")
        paths = make_files(pictures(args.data, "corel1k"), root, args.files)
        if args.embedding:
            return print(f"{embedding_rate(args.embedding, paths):.2f} of the model's own rate")
        warm_up(root)
        jobs = (lambda: index(root, workers=1), lambda: without_facts(root))
        whole, bare = map(
            min,
            zip(
                *([seconds_of(job, time.process_time) for job in jobs] for _ in range(2)),
                strict=True,
            ),
        )
        print(
            f"{whole / args.files * 1e6:.0f} us a file; with facts {whole / bare:.2f} of without\n"
        )
        work, rows = samples(root, "one thread"), []
        for kind in ("threads", "processes"):
            held = samples(root, kind, "--gil")
            writer = float((root.parent / "writer").read_text())
            rows.append((kind, f"{held / work:.1%}", f"{writer / whole:.1%}"))
        return print_table(["workers", "under the GIL", "in the writer"], rows)


if __name__ == "__main__":
    main()
