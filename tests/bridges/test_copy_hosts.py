import json
import os
from itertools import pairwise
from uuid import uuid4

import pytest

from proxhist_index import Collection
from proxhist_plugin.store import Row


def test_a_collection_goes_round_every_host_unchanged(tmp_path, postgres, descriptors, cli):
    for library in ("lancedb", "qdrant_client", "chromadb", "milvus_lite"):
        pytest.importorskip(library)
    rows = [
        Row(f"it's {n} caf\udce9", d.to_bytes(), {"n": n, "tags": ["a", True]}, f"uri:1:{n}")
        for n, d in enumerate(descriptors)
    ]
    with Collection.open(tmp_path / "first") as first:
        first.put(rows)
        first.store.write_notes({"note": {"kept": True}})
        stored = first.store.get([row.id for row in rows])
        hits = first.search(descriptors[3])
    own = f"?collection=t{uuid4().hex}"
    stops = [
        tmp_path / "first",
        f"lancedb://{tmp_path}/lance",
        postgres + own,
        f"qdrant://{tmp_path}/qdrant",
        f"qdrant://{tmp_path}/qdrant{own}",
        os.environ["PROXHIST_TEST_CHROMA"] + own,
        f"milvus://{tmp_path}/milvus.db",
        f"milvus://{tmp_path}/milvus.db{own}",
        tmp_path / "last",
    ]
    for source, target in pairwise(stops):
        for outcome in ("added", "unchanged"):
            status, out, err = cli("copy", source, target, "--json")
            assert status == 0, err
            assert json.loads(out)[outcome] == len(rows)
    with Collection.open(tmp_path / "last") as last:
        assert last.store.get([row.id for row in rows]) == stored
        assert last.store.read_notes() == {"note": {"kept": True}}
        assert last.search(descriptors[3]) == hits
