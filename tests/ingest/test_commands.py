"""`proxhist index` and `proxhist remove`."""

import io
import json

import pytest


@pytest.fixture
def run(cli, tmp_path):
    def run(*arguments):
        status, out, err = cli(*arguments, "--db", tmp_path / "new.db", "--json")
        assert status == 0, err
        return json.loads(out)

    return run


def test_index_reports_in_json_and_for_people(library, run, cli, tmp_path):
    library.put("a", 1)
    (library.root / "b\x1b").touch()
    report = run("index", library.root)
    assert [report[name] for name in ("added", "updated", "unchanged", "removed")] == [1, 0, 0, 0]
    assert report["skipped"] == [{"path": f"{library.root}/b\x1b", "reason": "the file is empty"}]
    assert cli("index", library.root, "--db", tmp_path / "new.db") == (
        0,
        "0 added, 0 updated, 0 moved, 1 unchanged, 0 removed, 1 skipped\n",
        f"skipped {library.root}/b\\x1b: the file is empty\n",
    )


def test_many_videos_do_not_bury_a_damaged_picture(library, cli, tmp_path):
    for name in [*(f"{number}.mp4" for number in range(50)), "z.jpg"]:
        (library.root / name).write_text("no picture")
    *_, more, picture = cli("index", library.root, "--db", tmp_path / "new.db")[2].splitlines()
    assert more.startswith("skipped 30 more")
    assert "z.jpg" in picture


@pytest.mark.parametrize("end", ["\n", "\r\n", "\0"])
def test_paths_come_from_standard_input(library, run, monkeypatch, end):
    text = "".join(f"{library.put(name, 1)}{end}" for name in ("a b", "c"))
    for command, result in (("index", "added"), ("remove", "removed")):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        assert run(command, "-")[result] == 2


def test_a_dry_run_makes_no_collection(library, run, tmp_path):
    path = str(library.put("a", 1))
    changes = run("index", library.root, "--dry-run")["changes"]
    assert changes == [{"action": "added", "path": path, "origin": None}]
    assert not (tmp_path / "new.db").exists()


def test_options_reach_the_run(library, run, tmp_path):
    path = str(library.put("a", 1))
    library.put("b", 2)
    (tmp_path / "t.csv").write_text("name,price\na,900\n")
    table = ("--metadata", tmp_path / "t.csv", "--metadata-key", "name")
    run("index", library.root, *table, "--exclude", "b", "--extractor", "hsv-histogram")
    assert run("info")["extractor"] == "hsv-histogram"
    assert run("remove", "--where", "price<1920", "--dry-run")["ids"] == [path]
    assert run("remove", library.root, "x") == {"removed": 1, "ids": [path], "unmatched": ["x"]}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["index"], 2, "name the files"),
        (["index", "nowhere"], 1, "nowhere: no such file"),
        (["index", ".", "--metadata", "none.csv"], 1, "none.csv: no such file"),
        (["index", ".", "--manifest", "m.csv"], 2, "goes without"),
        (["index", ".", "--extractor", "a", "--extractor", "b"], 2, "--extractor: takes one"),
        (["index", ".", "--metadata=a", "--metadata=b"], 2, "--metadata: takes one"),
        (["search", "a.jpg", "-k", "10", "-k", "2"], 2, "takes one"),
        (["remove", "a", "--db", "other.db"], 2, "--db: takes one"),
        (["remove", "a", "--db", "new.db"], 1, "there is no collection"),
        (["remove", "a"], 1, "there is no collection"),
    ],
)
def test_a_wrong_call_gets_one_line(cli, tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments, "--db", "new.db")
    assert (result[0], result[2].count("\n")) == (status, 1)
    assert message in result[2]
    assert not (tmp_path / "new.db").exists()
