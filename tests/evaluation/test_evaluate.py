"""`evaluate`, from Python and from the command line."""

import json
import sys

import numpy as np
import pytest
from PIL import Image

from pictures import flat, photo
from proxhist_index import evaluate, evaluation
from proxhist_index.evaluation.metrics import fixed_shuffle, score_matrix
from proxhist_plugin import ProxhistError, get_extractor

HSV = "hsv-histogram"


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)


@pytest.fixture
def folder(tmp_path):
    """Three classes of four pictures: three crops of one photo, and a stranger."""
    for seed, label in enumerate(["a", "a b", "ü"]):
        for n in range(4):
            picture = photo(seed)[4 * n :] if n < 3 else photo(10 + seed)
            save(picture, tmp_path / "set" / label / f"{n}.png")
    return tmp_path / "set"


def figures(source, **options):
    metrics = evaluate(source, [HSV], **options).scores[0].metrics
    return metrics.anmrr, metrics.map, metrics.precision_at_k


def test_the_figures_are_those_of_the_exact_distances(folder):
    files, fex = fixed_shuffle(sorted(folder.glob("*/*"))), get_extractor(HSV)
    descriptors = [fex.extract(file) for file in files]
    matrix = np.array([[fex.distance(a, b) for b in descriptors] for a in descriptors])
    expected = score_matrix(matrix, [file.parent.name for file in files], k=3)
    assert 0 < expected.anmrr < 0.5
    for workers in (1, 3):
        found = figures(folder, k=3, workers=workers)
        assert found == (expected.anmrr, expected.map, expected.precision_at_k)


def test_ties_do_not_fall_in_class_order(tmp_path):
    for n in range(40):
        save(flat((9, 9, 9)), tmp_path / str(n // 30) / f"{n}.png")
    assert figures(tmp_path)[1] < 0.75  # in class order, the large class would score 1


def test_clutter_changes_nothing_and_bad_files_are_listed(folder):
    clean = figures(folder)
    for name in ("a/.DS_Store", "a/._0.png", "a/0.xmp", "a/Thumbs.db"):
        (folder / name).write_text("clutter")
    save(photo(20), folder / ".thumbnails" / "0.png")
    save(photo(21), folder / "cover.png")
    (folder / "a" / "0 broken.jpg").write_bytes(b"no picture")
    (folder / "empty class").mkdir()
    found = evaluate(folder, [HSV])
    assert (found.pictures, found.classes) == (12, 3)
    assert set(found.skipped) == {str(folder / "cover.png"), str(folder / "a" / "0 broken.jpg")}
    assert figures(folder) == clean


def test_a_class_takes_in_its_subfolders(folder):
    save(photo(0), folder / "a" / "more" / "0.png")
    found = evaluate(folder, [HSV])
    assert (found.pictures, found.classes) == (13, 3)


def test_a_class_may_be_a_link(folder, tmp_path):
    clean = figures(folder)
    (folder / "a").symlink_to((folder / "a").rename(tmp_path / "elsewhere"))
    assert figures(folder) == clean and not evaluate(folder, [HSV]).skipped


@pytest.mark.parametrize(
    ("header", "encoding"), [("path,label", "utf-8"), ("Path,Label", "utf-8-sig")]
)
def test_a_table_gives_what_the_folder_gives(folder, header, encoding):
    rows = [f"set/{f.parent.name}/{f.name},{f.parent.name}" for f in folder.glob("*/*")]
    table = folder.parent / "labels.csv"
    table.write_text("\r\n".join([header, *reversed(rows), rows[0], ""]), encoding)
    assert figures(table) == figures(folder)


def test_a_tables_labels_stay_text_and_its_bad_rows_are_listed(folder):
    rows = [
        "a/0.png,1",
        "a/1.png,1",
        "ü/0.png,01",
        f"{folder}/ü/1.png,1.0",
        "gone.png,1",
        "a/2.png,",
    ]
    (folder / "labels.csv").write_text("\n".join(["path,label", *rows]), "utf-8")
    found = evaluate(folder / "labels.csv", [HSV])
    assert (found.pictures, found.classes) == (4, 3)
    assert set(found.skipped) == {str(folder / "gone.png"), str(folder / "a" / "2.png")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a/0.png,a\na/1.png,a\n", "no column is named 'path'"),
        ("path,kind\na/0.png,a\n", "no column is named 'label'"),
        ("path,label\n", "two classes"),
        ("path,label\na/0.png,a\na/0.png,b\n", "two labels"),
        ("path,label\na/0.png,a\na/1.png,b\n", "two pictures"),
        ("path,label\nx.png,a\ny.png,a\nz.png,b\n", r"x\.png"),
    ],
)
def test_a_table_that_cannot_be_evaluated_says_why(folder, text, cause):
    (folder / "labels.csv").write_text(text)
    with pytest.raises(ProxhistError, match=cause):
        evaluate(folder / "labels.csv", [HSV])


def test_progress_counts_up_to_its_total(folder):
    heard = []
    evaluate(folder, [HSV, HSV], workers=3, progress=lambda *step: heard.append(step))
    assert heard == [(n + 1, 48) for n in range(48)]


def test_the_command_compares_extractors(cli, folder):
    (folder / "a" / "bad.jpg").write_bytes(b"")
    names = ["--extractor", HSV, "--extractor", "mpeg7-dcd"]
    status, out, err = cli("evaluate", folder, *names, "--set", "t_d=10", "--json")
    hsv, dcd = json.loads(out)
    assert status == 0 and "bad.jpg" in err and hsv["skipped"][0]["path"].endswith("bad.jpg")
    assert (hsv["anmrr"], hsv["map"], hsv["precision_at_k"]) == figures(folder)
    assert (dcd["extractor"], dcd["settings"]["t_d"]) == ("mpeg7-dcd", 10)
    assert hsv["won"] + dcd["won"] == pytest.approx(1)
    assert hsv["descriptor_bytes"] > 512 > dcd["descriptor_bytes"]
    assert f"{hsv['anmrr']:.3f}" in cli("evaluate", folder, *names)[1].splitlines()[2]


def test_the_command_takes_the_default_extractor_and_plots(cli, folder, tmp_path):
    status, out, _ = cli("evaluate", folder, "--plot", tmp_path / "curve.png", "--json")
    assert status == 0 and [row["extractor"] for row in json.loads(out)] == ["proxhist"]
    colors = Image.open(tmp_path / "curve.png").convert("RGB").getcolors(1 << 20)
    assert any(color == (31, 119, 180) and count > 500 for count, color in colors)


def test_a_plot_without_matplotlib_names_the_extra(cli, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    monkeypatch.delitem(sys.modules, "proxhist_index.evaluation.plot", raising=False)
    monkeypatch.delattr(evaluation, "plot", raising=False)
    status, out, err = cli("evaluate", folder, "--plot", folder / "curve.png")
    assert (status, out) == (1, "") and ".[plot]" in err


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["nowhere"], 1, "nowhere"),
        (["set/a"], 1, "two classes"),
        (["set/a/0.png"], 2, "0.png"),
        (["set", "--extractor", "hsv"], 1, "no extractor"),
        (["set", "--set", "t_d=3"], 2, "no setting"),
        (["set", "-k", "0"], 2, "at least 1"),
        (["set", "--plot", "curve.txt"], 2, ".png"),
        (["set", "--plot", "nowhere/curve.png"], 2, "no folder"),
    ],
)
def test_a_wrong_call_gets_one_line(cli, folder, monkeypatch, arguments, status, cause):
    monkeypatch.chdir(folder.parent)
    found, out, err = cli("evaluate", *arguments)
    assert (found, out, err.count("\n")) == (status, "", 1)
    assert cause in err
