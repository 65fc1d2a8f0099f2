import io
import json
import shlex
import struct
import subprocess
import sys
import tracemalloc
import zlib

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxhist_index import Collection, copy_collection, export_collection, import_collection
from proxhist_index.ingest.sources.archives.contents import Page
from proxhist_index.ingest.sources.archives.export_file import SIGNATURE, read_export, write_export
from proxhist_index.schema import schema_of
from proxhist_plugin import CollectionError, DescriptorError, ProxhistError, UsageError
from proxhist_plugin.store import Row

NOTES = {"a": {"path": "caf\udce9"}, "b": {"n": [1, None]}}


def contents(db):
    with Collection.open(db, read_only=True) as collection:
        rows = {row.id: row for page in collection.store.scan() for row in page}
        return rows, collection.store.read_notes(), collection.store.header()


def many_rows(descriptors, count):
    data = [descriptor.to_bytes() for descriptor in descriptors]
    return [Row(f"{n:06}", data[n % len(data)], {"n": n}) for n in range(count)]


def framed(*frames):
    """The format as docs/backup.md gives it."""
    out, covered = SIGNATURE, b""
    for kind, value, blobs in frames:
        body = msgpack.packb([kind, json.dumps(value, separators=(",", ":")), blobs])
        for part in (struct.pack("<Q", len(body)), body):
            covered += part
            out += part + struct.pack("<I", zlib.crc32(covered))
    return out


def read_whole(data):
    return list(read_export(io.BytesIO(data))[1])


@pytest.fixture(scope="module")
def header(fex):
    fields = {"version": 2, "extractor": fex.name, "format_version": fex.format_version}
    return "header", fields | {"settings": fex.setting_values(), "embedding": None}, []


@pytest.fixture
def source(tmp_path, descriptors):
    rows = [
        Row("plain", descriptors[0].to_bytes(), {}),
        Row("caf\udce9 'é\"\n", descriptors[1].to_bytes(), {"n": 2**70, "x": [1.5, None]}, "uri:1"),
        Row("😀", descriptors[2].to_bytes(), {"sale": True, "deep": {"code": "0042"}}),
    ]
    with Collection.open(tmp_path / "source") as collection:
        collection.put(rows)
        collection.store.write_notes(NOTES)
    return tmp_path / "source"


@pytest.fixture
def backup(source, tmp_path):
    export_collection(source, tmp_path / "backup")
    return tmp_path / "backup"


def test_a_restore_has_every_row_and_note(source, backup, tmp_path):
    assert import_collection(backup, tmp_path / "restored").added == 3
    assert contents(tmp_path / "restored") == contents(source)
    assert contents(source)[1] == NOTES


def test_the_extractor_and_its_settings_come_along(photos):
    with Collection.open("a", extractor="proxhist-2009", settings={"n_max": 4}) as collection:
        collection.add(photos[:1], ["x"])
        export_collection(collection, "backup")
    import_collection("backup", "b")
    assert contents("b") == contents("a")


def test_an_empty_collection_is_restored(tmp_path):
    Collection.open(tmp_path / "a").close()
    assert export_collection(tmp_path / "a", tmp_path / "backup").rows == 0
    import_collection(tmp_path / "backup", tmp_path / "b")
    assert contents(tmp_path / "b") == contents(tmp_path / "a")


def test_the_file_is_as_documented(fex, header, descriptors):
    data, file, facts = descriptors[0].to_bytes(), io.BytesIO(), {"width": 3, "color": "red"}
    write_export(
        file, schema_of(fex).header, [Page([Row("a", data, {"n": 1}, "f", facts, b"v")], NOTES)]
    )
    rows = ("rows", [["a", {"n": 1}, "f", {"width": 3}]], [data, b"v"])
    assert file.getvalue() == framed(header, rows, ("notes", NOTES, []), ("end", None, []))


def test_the_documented_commands_run_and_index_finds_all_unchanged(photos, cli, example):
    assert cli("index", "photos", "--db", "photos.db")[0] == 0
    for line in example("backup.md", "Back up and restore", "sh")[0].splitlines():
        assert cli(*shlex.split(line, comments=True)[1:])[0] == 0
    report = json.loads(cli("index", "photos", "--db", "restored.db", "--json")[1])
    assert (report["unchanged"], report["added"], report["updated"]) == (12, 0, 0)
    names = {}
    exec(example("backup.md", "From Python")[0], names)
    assert names["report"].unchanged == 12


def test_import_replaces_the_same_ids_and_keeps_the_rest(backup, tmp_path, descriptors):
    with Collection.open(tmp_path / "target") as target:
        other = {"sale": 1, "deep": {"code": "0042"}}
        target.add([descriptors[n] for n in (0, 2, 5)], ["plain", "😀", "mine"], [{}, other, {}])
        report = import_collection(backup, target)
        assert (report.added, report.updated, report.unchanged) == (1, 1, 1)
        assert target.count() == 4
        assert target.get(["😀"])[0].metadata["sale"] is True


def test_another_extractor_is_refused(source, backup, tmp_path):
    with Collection.open(tmp_path / "other", extractor="hsv-histogram") as other:
        with pytest.raises(CollectionError, match="hsv-histogram"):
            import_collection(backup, other)
        with pytest.raises(CollectionError, match="hsv-histogram"):
            copy_collection(source, tmp_path / "other")
        assert other.count() == 0


def test_a_snapshot_ignores_another_process_that_writes_meanwhile(tmp_path, descriptors):
    db = tmp_path / "db"
    with Collection.open(db) as collection:
        collection.put(many_rows(descriptors, 5000))
    before, writes = contents(db), []
    script = (
        "import sys; from proxhist_index import Collection; c = Collection.open(sys.argv[1]);"
        "c.update(['000000', '004998'], [{}, {}]); c.delete(['000001', '004999']);"
        "c.store.write_notes({'late': {}}); c.close()"
    )

    def write_once(done, total):
        if not writes:
            writes.append(done)
            subprocess.run([sys.executable, "-c", script, db], check=True)

    export_collection(db, tmp_path / "backup", progress=write_once)
    import_collection(tmp_path / "backup", tmp_path / "restored")
    assert writes[0] < 4998
    assert contents(tmp_path / "restored") == before != contents(db)


def test_rows_and_notes_are_of_one_moment(source, tmp_path, monkeypatch):
    with Collection.open(source) as collection:
        scan = collection.store.scan

        def scan_while_a_row_becomes_a_note():
            pages = list(scan())
            collection.store.write_notes({"removed": {"id": "plain"}})
            collection.delete(["plain"])
            return iter(pages)

        monkeypatch.setattr(collection.store, "scan", scan_while_a_row_becomes_a_note)
        copy_collection(collection, tmp_path / "copy")
    assert contents(tmp_path / "copy") == contents(source)


def interrupt(done, total):
    raise KeyboardInterrupt


def test_an_interrupted_export_leaves_the_last_one_and_nothing_else(source, backup, tmp_path):
    before = backup.read_bytes(), sorted(tmp_path.iterdir())
    with pytest.raises(KeyboardInterrupt):
        export_collection(source, backup, progress=interrupt)
    assert (backup.read_bytes(), sorted(tmp_path.iterdir())) == before


def test_export_replaces_only_an_export_and_keeps_it_private(source, backup, tmp_path):
    backup.chmod(0o600)
    export_collection(source, backup)
    assert backup.stat().st_mode & 0o777 == 0o600
    (tmp_path / "photo.jpg").write_bytes(b"precious")
    for path in (tmp_path / "photo.jpg", source):
        with pytest.raises(UsageError, match="not an export"):
            export_collection(source, path)
    with pytest.raises(CollectionError, match="cannot write"):
        export_collection(source, tmp_path / "no" / "folder")


def test_export_names_a_damaged_row(source, tmp_path, descriptors):
    with Collection.open(source) as collection:
        good = descriptors[0].to_bytes()
        collection.put([Row("bad", good[:-9], {})])
    with pytest.raises(DescriptorError, match="'bad'"):
        export_collection(source, tmp_path / "backup")
    assert not (tmp_path / "backup").exists()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-1], "cut off"),
        (lambda data: data[: -len(framed(("end", None, []))[len(SIGNATURE) :])], "cut off"),
        (lambda data: data[:-100] + b"\0" * 100, "checksum"),
        (lambda data: data + data, "checksum"),
        (lambda data: b"", "does not begin"),
    ],
)
def test_a_bad_file_changes_nothing(backup, tmp_path, cli, spoil, cause):
    backup.write_bytes(spoil(backup.read_bytes()))
    status, out, err = cli("import", backup, "--db", tmp_path / "target")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert not (tmp_path / "target").exists()


def test_a_newer_export_asks_for_an_upgrade():
    with pytest.raises(CollectionError, match=r"version 3.*upgrade"):
        read_whole(framed(("header", {"version": 3}, [])))


def test_every_cut_and_every_changed_byte_is_caught(header, descriptors):
    rows = ("rows", [["a", {"n": 1}, None]], [descriptors[0].to_bytes()])
    data = framed(header, rows, ("notes", NOTES, []), ("end", None, []))
    read_whole(data)
    for at in range(len(data)):
        for spoiled in (data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]):
            with pytest.raises(CollectionError):
                read_whole(spoiled)


WORDS = st.sampled_from(
    ["version", "name", "dimension", "extractor", "proxhist", "settings", "manager", "self", ""]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=120)
@given(data=st.data())
def test_nonsense_under_good_checksums_is_refused_whole_or_stored(
    fex, header, descriptors, tmp_path_factory, data
):
    def either(good):
        return data.draw(JSON) if data.draw(st.integers(0, 9)) == 9 else good

    fields = {key: either(value) for key, value in header[1].items()}
    if isinstance(fields["settings"], dict):
        fields["settings"] = {key: either(value) for key, value in fields["settings"].items()}
    blob = data.draw(st.sampled_from([descriptors[0].to_bytes()] * 6 + [b"\x95", 3]))
    row = either(
        [either("id"), either({"key": either(1)}), either(None), either({"taken": either("2020")})]
    )
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "file").write_bytes(
        framed(
            ("header", either(fields), []),
            ("rows", either([row]), [blob, data.draw(st.sampled_from([None] * 6 + [b"x", 3]))]),
            ("notes", either({"note": either({"key": either(1)})}), []),
            ("end", None, []),
        )
    )
    try:
        import_collection(folder / "file", folder / "db")
    except ProxhistError:
        assert not (folder / "db").exists()
    else:
        assert contents(folder / "db")


def test_memory_does_not_grow_with_the_collection(tmp_path, descriptors):
    def peak(count):
        db, file = tmp_path / f"{count}", tmp_path / f"{count}.export"
        with Collection.open(db) as collection:
            collection.put(many_rows(descriptors, count))
        tracemalloc.start()
        try:
            export_collection(db, file)
            assert import_collection(file, db).unchanged == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(8_200) < 1.25 * peak(4_100)


def test_a_second_copy_completes_the_first(tmp_path, descriptors):
    with Collection.open(tmp_path / "a") as collection:
        collection.put(many_rows(descriptors, 5000))
    with pytest.raises(KeyboardInterrupt):
        copy_collection(tmp_path / "a", tmp_path / "b", progress=interrupt)
    report = copy_collection(tmp_path / "a", tmp_path / "b")
    assert report.added > 0 < report.unchanged == 5000 - report.added
    assert contents(tmp_path / "b") == contents(tmp_path / "a")


def test_copy_refuses_itself_and_a_missing_source(source, tmp_path, cli):
    assert cli("copy", source, f"{source}/../source")[0] == 2
    assert cli("copy", tmp_path / "none", tmp_path / "new")[0] == 1
    assert not (tmp_path / "new").exists()
