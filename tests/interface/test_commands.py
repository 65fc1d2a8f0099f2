import json
from pathlib import Path

import pytest
from PIL import Image

from proxhist_adapters.cli.console import Console
from proxhist_index import ColorQuery, Stored


@pytest.fixture(autouse=True)
def in_the_gallery(gallery, monkeypatch):
    monkeypatch.chdir(gallery.folder)


@pytest.fixture
def data(cli):
    def run(*arguments):
        status, out, err = cli(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return run


@pytest.mark.parametrize(
    ("arguments", "query", "options"),
    [
        ("photo1.png", "photo1.png", {}),
        ("photo1.png red.png --exact", ["photo1.png", "red.png"], {"exact": True}),
        ("photo1.png -k 3 --offset 2", "photo1.png", {"k": 3, "offset": 2}),
        ("photo3.png --max-distance 0.01", "photo3.png", {"max_distance": 0.01}),
        ("red-blue.png --box 80,0,144,96", "red-blue.png", {"box": (80, 0, 144, 96)}),
        ("photo1.png --weights 0,1,3", "photo1.png", {"weights": [0, 1, 3]}),
        ("photo1.png --weights spatial=1", "photo1.png", {"weights": [0, 0, 1]}),
        (
            "photo1.png --where shop=a --where price<9",
            "photo1.png",
            {"where": {"shop": "a", "price": {"lt": 9}}},
        ),
        ("--color red:60 --color #102040:40", ColorQuery({"red": 60, "#102040": 40}), {}),
        ("--color red --within", ColorQuery("red", mode="within"), {}),
        ("--color red --consists-of", ColorQuery("red", mode="consists"), {}),
        ("--color red --exclude blue", ColorQuery("red", exclude="blue"), {}),
        ("--color white --ignore-background", ColorQuery("white", ignore_background=True), {}),
        ("--next-to red white", ColorQuery(next_to=[("red", "white")]), {}),
        ("--apart-from red white", ColorQuery(apart_from=[("red", "white")]), {}),
    ],
)
def test_search_gives_what_python_gives(data, collection, arguments, query, options):
    hits = collection.search(query, **options)
    assert hits
    assert data("search", *arguments.split(), "--db", "db") == [
        {
            "id": hit.id,
            "distance": hit.distance,
            "penalties": hit.penalties and dict(hit.penalties),
            "metadata": hit.metadata,
            "picture": hit.picture,
        }
        for hit in hits
    ]


def test_a_stored_file_can_be_named_by_a_relative_path(cli, gallery, collection):
    hits = collection.search(Stored(gallery["photo2"]), 3)
    _, out, _ = cli("search", "--id", "photo2.png", "--db", "db", "-k", 3)
    assert out.splitlines() == [hit.id for hit in hits]


def test_a_terminal_shows_swatches_and_escapes_names(cli, gallery, monkeypatch):
    monkeypatch.setattr(Console, "is_terminal", True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    header, line = cli("search", "red.png", "--db", "db", "-k", 1)[1].splitlines()
    assert header.split() == ["distance", "mismatch", "global", "spatial"]
    assert line.endswith(f"\x1b[48;2;220;20;30m{' ' * 16}\x1b[0m {gallery['red']}")
    assert "\x1b[31m" not in cli("search", gallery.odd, "--db", "db")[1]


def test_hits_are_explained(data, cli):
    for hit in data("search", "red-blue.png", "--db", "db", "-k", 3, "--explain"):
        assert hit["explanation"]["distance"] == pytest.approx(hit["distance"])
    assert "matches" in cli("search", "--color", "red", "--db", "db", "--explain")[1]


def test_compare(data, cli, fex):
    a, b = fex.extract("red-blue.png"), fex.extract("red.png")
    why = data("compare", "red-blue.png", "red.png", "--weights", "1,0,1")
    assert why["distance"] == pytest.approx(fex.distance(a, b, [1, 0, 1]))
    assert why["penalties"]["global"] == 0
    unmatched = {swatch["name"]: swatch["unmatched"] for swatch in why["query"]}
    assert unmatched == pytest.approx({"red": 0, "blue": 0.5}, abs=0.02)
    words = cli("compare", "red-blue.png", "red.png")[1]
    assert "red matches" in words
    assert "blue of the query has no match" in words


def test_compare_with_another_extractor(data, tmp_path):
    sheet = tmp_path / "why.png"
    why = data("compare", "red.png", "blue.png", "--extractor", "hsv-histogram", "--sheet", sheet)
    assert why["distance"] == pytest.approx(1)
    assert why["penalties"] is None
    assert sheet.exists()


def test_palette(data, cli):
    assert [swatch["name"] for swatch in data("palette", "product.png")] == ["white", "blue"]
    assert cli("palette", "product.png", "--ignore-background")[1] == "#143cd2 100.0%  blue\n"
    assert data("palette", "--db", "db", "--where", "price=36") == data("palette", "red.png")
    assert len(data("palette", "--db", "db", "--max-colors", 3)) == 3


def test_palettes_of_a_folder_on_a_sheet(data, cli, tmp_path):
    for name, color in (("a.png", "#ff0000"), ("b.png", "#0000ff")):
        Image.new("RGB", (40, 30), color).save(tmp_path / name)
    (tmp_path / "c.png").write_text("no picture")
    sheet = tmp_path / "sheet.png"
    status, _, err = cli("palette", tmp_path, "--sheet", sheet)
    assert (status, "c.png: not a picture" in err) == (0, True)
    again = data("palette", tmp_path, "--sheet", sheet)
    assert [(Path(row["path"]).name, row["palette"][0]["hex"]) for row in again] == [
        ("a.png", "#ff0000"),
        ("b.png", "#0000ff"),
    ]
    assert {(255, 0, 0), (0, 0, 255)} <= {rgb for _, rgb in Image.open(sheet).getcolors(10_000)}
    assert "overwrite" in cli("palette", tmp_path, "--sheet", tmp_path / "a.png")[2]


def test_duplicates(data, cli, gallery):
    twins = sorted([gallery["mirrored"], gallery["photo3"]])
    assert [sorted(group) for group in data("duplicates", "--db", "db")] == [twins]
    assert sorted(cli("duplicates", "--db", "db")[1].splitlines()) == twins
    assert data("duplicates", "--db", "db", "--where", "price<10") == []


def test_info(data, cli, gallery):
    about = data("info", "--db", "db")
    assert (about["count"], about["extractor"]) == (gallery.count, "proxhist")
    assert f"pictures      {gallery.count}\n" in cli("info", "--db", "db")[1]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("search gone.png --db db", 1, "gone.png"),
        ("search red.png --db nowhere", 1, "nowhere"),
        ("info --db nowhere", 1, "nowhere"),
        ("palette --db nowhere", 1, "nowhere"),
        ("duplicates --db nowhere", 1, "nowhere"),
        ("serve --db nowhere", 1, "nowhere"),
        ("search red.png --db db --sheet nowhere/out.png", 1, "nowhere"),
        ("search red.png --db db -k 0", 2, "at least 1"),
        ("search red.png --db db --offset -1", 2, "offset"),
        ("search --db db", 2, "nothing to search for"),
        ("search red.png --sketch red.png --db db", 2, "a search of its own"),
        ("search red.png --ignore-background --db db", 2, "setting of the collection"),
        ("search --color redd --db db", 2, "redd"),
        ("search --id nobody --db db", 2, "nobody"),
        ("search red.png --db db --where shop", 2, "shop=a"),
        ("search red.png --db db --box 1,2", 2, "four whole numbers"),
        ("search red.png --db db --weights 0,0,0", 2, "weights"),
        ("search red.png --db db --sheet out.txt", 2, ".png"),
        ("search red.png --db db --sheet red.png", 2, "overwrite"),
        ("search red.png --db db -k 1 --sheet photo7.png", 2, "overwrite"),
        ("compare red.png blue.png --sheet blue.png", 2, "overwrite"),
        ("compare red.png blue.png --set manager=1", 2, "no setting"),
        ("palette", 2, "required"),
        ("palette red.png --where shop=a", 2, "--db"),
        ("serve --db db --port 70000", 2, "port"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(cli, arguments, status, cause):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}

    before = files()
    got, out, err = cli(*arguments.split())
    assert (got, out, err.count("\n")) == (status, "", 1)
    assert cause in err
    assert files() == before


def test_the_demo_runs_twice_and_after_a_move(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = data("demo")
    assert data("demo") == first
    assert all(Path(hit["id"]).name.startswith("coffee") for hit in first["hits"][:3])
    with Image.open(tmp_path / "proxhist-demo" / "results.png") as sheet:
        assert sheet.width > 1000
    Path("proxhist-demo").rename("moved")
    assert data("demo", "--out", "moved")["count"] == first["count"]
