"""The stage on two nodes. Where a worker is killed, it dies just after it has written."""

import json
import os
import shlex
import signal
import time
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

from bridges.ray_cluster import two_nodes
from proxhist_adapters.manifest import index_manifest
from proxhist_index import Collection, import_collection
from proxhist_index.ingest.run import Run
from proxhist_plugin import CollectionError, Embedder, UsageError

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the 'ray' extra")


@pytest.fixture(scope="module")
def cluster():
    with two_nodes() as running:
        yield running


@pytest.fixture
def stage(cluster, photos, monkeypatch):
    from proxhist_adapters import ray_stage

    monkeypatch.setattr(ray_stage, "ROWS_PER_TASK", 4)
    Path("photos/bad.png").write_text("no picture")
    rows = [f"{n},{path},{n}" for n, path in enumerate([*photos, "photos/bad.png", "gone.png"])]
    Path("manifest.csv").write_text("\n".join(["id,uri,n", *rows]))
    return ray_stage


@pytest.fixture
def doomed(fex, tmp_path):
    """The default extractor. It waits for both nodes to be at work, and dooms one worker."""
    nodes, killed = tmp_path / "nodes", tmp_path / "killed"
    nodes.mkdir()

    def die_after(write):
        def wrapped(*arguments, **keywords):
            result = write(*arguments, **keywords)
            try:
                killed.touch(exist_ok=False)
            except (FileExistsError, FileNotFoundError):
                return result
            return os.kill(os.getpid(), signal.SIGKILL)

        return wrapped

    class Doomed(type(fex)):
        def measure_many(self, pictures, sizes):
            import pyarrow.dataset
            import ray

            (nodes / ray.get_runtime_context().get_node_id()).touch()
            for _ in range(2000):
                if len(list(nodes.iterdir())) == 2:
                    break
                time.sleep(0.1)
            if not killed.exists():
                Run.save = die_after(Run.save)
                pyarrow.dataset.write_dataset = die_after(pyarrow.dataset.write_dataset)
            return super().measure_many(pictures, sizes)

    yield Doomed()
    assert killed.exists() and len(list(nodes.iterdir())) == 2


def assert_as_one_process(db, report, descriptors):
    assert sorted(Path(each.path).name for each in report.skipped) == ["bad.png", "gone.png"]
    assert all(each.reason for each in report.skipped)
    with Collection.open(db) as collection:
        rows = [row for page in collection.store.scan() for row in page]
        assert sorted((row.metadata["n"], row.id, row.descriptor) for row in rows) == [
            (n, str(n), descriptors[n].to_bytes()) for n in range(12)
        ]
        assert index_manifest(collection, "manifest.csv").unchanged == 12


def test_parquet_when_a_worker_is_killed(stage, doomed, descriptors):
    import pyarrow.parquet as pq

    stage.to_parquet("manifest.csv", "described", doomed)
    assert pq.read_table("described").num_rows == 14
    assert_as_one_process("db", import_collection("described", "db"), descriptors)
    with pytest.raises(UsageError, match="exists"):
        stage.to_parquet("manifest.csv", "described")


def test_a_server_when_a_worker_is_killed(postgres, stage, doomed, descriptors):
    db = f"{postgres}?collection=t{uuid4().hex}"
    report = stage.to_collection("manifest.csv", db, doomed)
    assert report.added + report.unchanged == 12
    assert_as_one_process(db, report, descriptors)


def test_a_failed_write_is_our_own_error(postgres, stage, fex):
    class Failing(type(fex)):
        def summarize(self, records):
            raise CollectionError("the server went away")

    with pytest.raises(CollectionError, match=r"^the server went away$"):
        stage.to_collection("manifest.csv", f"{postgres}?collection=t{uuid4().hex}", Failing())


def test_from_object_storage_to_object_storage(s3, stage, photos, descriptors):
    uris = [s3.put(path, Path(path).read_bytes()) for path in photos]
    uris += [s3.put("bad.png", b"no picture"), f"s3://{s3.bucket}/gone.png"]
    rows = [f"{n},{uri},{n}" for n, uri in enumerate(uris)]
    Path("manifest.csv").write_text("\n".join(["id,uri,n", *rows]))
    options = {"key": "dummy", "secret": "dummy", "endpoint_url": s3.url}
    stage.to_parquet("manifest.csv", f"s3://{s3.bucket}/out", storage_options=options)
    assert_as_one_process("db", import_collection(f"s3://{s3.bucket}/out", "db"), descriptors)


def test_a_plugins_embedding_and_facts(stage, photos):
    class Size(Embedder):
        name = "size"

        def embed(self, images):
            return np.array([image.size for image in images], np.float32)

    stage.to_parquet("manifest.csv", "described", embedding=Size())
    import_collection("described", "imported")
    with Collection.open("imported") as collection:
        assert collection.embedding["name"] == "size"
        found = {(*item.embedding, item.picture["format"]) for item in collection.items()}
        assert found == {(128, 96, "PNG")}


def test_a_manifests_own_embeddings(stage, photos):
    lines = [json.dumps({"id": n, "uri": photos[n], "embedding": [1, n]}) for n in range(5)]
    Path("manifest.jsonl").write_text("\n".join(lines))
    assert stage.to_collection("manifest.jsonl", "db").added == 5
    with Collection.open("db") as collection:
        assert collection.get([4])[0].embedding.tolist() == [1, 4]


def test_the_examples(stage, example, descriptors, cli):
    names = {}
    exec(example("object-storage.md", "Ray")[0], names)
    assert_as_one_process("shop.db", names["report"], descriptors)
    command = shlex.split(example("object-storage.md", "Ray", "sh")[0])
    assert json.loads(cli(*command[1:], "--json")[1])["added"] == 12


def test_the_cluster_keeps_to_loopback(cluster):
    import psutil  # Ray's own copy

    addresses = {
        address.ip.removeprefix("::ffff:")
        for node in cluster.list_all_nodes()
        for started in node.all_processes.values()
        for parent in [psutil.Process(each.process.pid) for each in started]
        for process in [parent, *parent.children(recursive=True)]
        for connection in process.net_connections()
        for address in (connection.laddr, connection.raddr)
        if address
    }
    assert addresses == {"127.0.0.1"}
