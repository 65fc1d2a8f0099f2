import json

import numpy as np
import pytest

from proxhist_index import Collection, import_collection
from proxhist_plugin import CollectionError

pytest.importorskip("pyarrow")

import pyarrow as pa
import pyarrow.parquet as pq

from proxhist_index.ingest.sources.archives.parquet import SCHEMA


@pytest.fixture
def table(fex, descriptors):
    rows = [
        {"id": "a", "uri": "s3://b/a", "metadata": '{"n": 1}', "file": "uri:1:x"}
        | {"descriptor": descriptors[0].to_bytes()},
        {"id": "b", "uri": "s3://b/b", "metadata": "{}", "error": "no such object"},
    ]
    header = {"version": 1, "extractor": fex.name, "format_version": fex.format_version}
    header = json.dumps(header | {"settings": {}})
    table = pa.Table.from_pylist([row | {"header": header} for row in rows], SCHEMA)
    return table.drop_columns(["facts", "embedding"])  # as version 1 had it


def test_rows_are_stored_and_errors_listed(table, tmp_path, descriptors, cli):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/_SUCCESS").touch()
    for n, part in enumerate((table[:0], table[:1], table[1:])):
        pq.write_table(part, tmp_path / f"out/{n}.parquet")
    report = json.loads(cli("import", tmp_path / "out", "--db", tmp_path / "db", "--json")[1])
    assert report["added"] == 1
    assert report["skipped"] == [{"path": "s3://b/b", "reason": "no such object"}]
    with Collection.open(tmp_path / "db") as collection:
        (item,) = collection.items()
        assert (item.descriptor, item.metadata) == (descriptors[0], {"n": 1})


def test_parquet_in_object_storage(s3, table, tmp_path):
    pq.write_table(table, tmp_path / "file")
    s3.put("out/0.parquet", (tmp_path / "file").read_bytes())
    assert import_collection(f"s3://{s3.bucket}/out/", tmp_path / "db").added == 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t.drop_columns("descriptor"), "no column 'descriptor'"),
        (lambda t: t.set_column(2, "metadata", [["[1]", "{}"]]), "lacks"),
        (lambda t: t.set_column(3, "descriptor", [[b"short", None]]), "'a'"),
        (lambda t: t.set_column(6, "header", [['{"version": 3}'] * 2]), "upgrade"),
        (lambda t: t[:0], "no Parquet file with a row"),
    ],
)
def test_other_tables_are_refused(table, tmp_path, spoil, cause):
    pq.write_table(spoil(table), tmp_path / "file")
    with pytest.raises(CollectionError, match=cause):
        import_collection(tmp_path / "file", tmp_path / "db")
    assert not (tmp_path / "db").exists()


def test_damage_gives_our_own_error_or_the_same_rows(table, tmp_path):
    pq.write_table(table, tmp_path / "file", write_page_checksum=True)
    data, rng, refused = (tmp_path / "file").read_bytes(), np.random.default_rng(0), 0
    with Collection.open(tmp_path / "db") as collection:
        import_collection(tmp_path / "file", collection)
        before = list(collection.items())
        for at in rng.integers(0, len(data), 100):
            for spoiled in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
                (tmp_path / "file").write_bytes(spoiled)
                try:
                    import_collection(tmp_path / "file", collection)
                except CollectionError:
                    refused += 1
        assert refused > 100
        assert list(collection.items()) == before
