"""Manifests of files and of S3 objects, and the Ray stage, each beside the plainest way to do it.

S3 is moto's server on loopback. It would take most of the time, so those rows count the CPU time
of this process alone.
"""

import itertools
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from common import data_parser, pictures, print_table, side_by_side
from proxhist_adapters.manifest import index_manifest
from proxhist_index import Collection


class Workbench:
    """Fresh collections and manifests in one folder."""

    def __init__(self, folder):
        self.fresh = (Path(folder, str(n)) for n in itertools.count())

    def manifest(self, uris):
        (path := next(self.fresh)).write_text("\n".join(["uri", *map(str, uris)]))
        return path

    def index(self, manifest, db=None):
        with Collection.open(db := db or next(self.fresh)) as collection:
            assert not index_manifest(collection, manifest).skipped
        return db

    def add(self, images):
        with Collection.open(next(self.fresh)) as collection:
            collection.add(images, map(str, range(len(images))))


def line(name, size, seconds, peer, peer_seconds):
    return name, f"{size:,}", f"{seconds * 1000:,.0f} ms", peer, f"{seconds / peer_seconds:.2f}"


def files(bench, paths):
    manifest = bench.manifest(paths)
    db = bench.index(manifest)
    jobs = {
        "first run": lambda: bench.index(manifest),
        "nothing changed": lambda: bench.index(manifest, db),
        "add": lambda: bench.add(paths),
    }
    seconds = side_by_side(jobs, 1)
    peer = seconds.pop("add")
    return [line(f"files, {job}", len(paths), seconds[job], "`add`", peer) for job in seconds]


@contextmanager
def s3_server():
    import s3fs

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="dummy",
        AWS_SECRET_ACCESS_KEY="dummy",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}",
        AWS_EC2_METADATA_DISABLED="true",
        no_proxy="127.0.0.1",
    )
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            while server.poll() is None and not os.fstat(log.fileno()).st_size:
                time.sleep(0.2)
            yield s3fs.S3FileSystem(config_kwargs={"max_pool_connections": 32})
        finally:
            server.terminate()


def objects(bench, fs, paths):
    def cpu(job):
        start = time.process_time()
        return job(), time.process_time() - start

    fs.mkdir(bucket := f"bucket{len(paths)}")
    uris = [f"s3://{bucket}/{n:06}" for n in range(len(paths))]
    fs.pipe(dict(zip(uris, map(Path.read_bytes, paths), strict=True)), batch_size=32)
    manifest = bench.manifest(uris)
    bench.index(bench.manifest(uris[:1]))
    db, first = cpu(lambda: bench.index(manifest))
    _, again = cpu(lambda: bench.index(manifest, db))
    _, peer = cpu(lambda: bench.add(list(fs.cat(uris, batch_size=32).values())))
    for job, seconds in [("first run", first), ("nothing changed", again)]:
        yield line(f"S3, {job} (CPU)", len(paths), seconds, "s3fs's `cat`, then `add`", peer)


def ray(bench, paths):
    from proxhist_adapters.ray_stage import to_collection

    manifest = bench.manifest(paths)
    jobs = {
        "ray": lambda: to_collection(manifest, next(bench.fresh)),
        "here": lambda: bench.index(manifest),
    }
    seconds = side_by_side(jobs, 1)
    return line("Ray, two nodes", len(paths), seconds["ray"], "one process", seconds["here"])


def main():
    parser = data_parser(__doc__)
    parser.add_argument("--only", choices=["files", "s3", "ray"])
    args = parser.parse_args()
    paths, rows = pictures(args.data, "corel5k"), []
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench(folder)
        if args.only in (None, "files"):
            rows += [*files(bench, paths[:10]), *files(bench, paths)]
        if args.only in (None, "s3"):
            with s3_server() as fs:
                rows += [*objects(bench, fs, paths[:10]), *objects(bench, fs, paths[:1000])]
        if args.only in (None, "ray"):
            sys.path.append(str(Path(__file__).parents[1] / "tests" / "bridges"))
            from ray_cluster import two_nodes

            with two_nodes():
                rows += [ray(bench, paths[:10]), ray(bench, paths)]
    print_table(["job", "pictures", "time", "beside", "ratio"], rows)


if __name__ == "__main__":
    main()
