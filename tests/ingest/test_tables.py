"""Metadata tables, as spreadsheets save them."""

import json
import unicodedata

import pytest

from proxhist_index.evaluation.labels import read_labels
from proxhist_index.ingest.metadata.tables import TableFile
from proxhist_plugin import UsageError

PLAIN = "path,sku,width,price,sale\na,0042,900,12.5,true\nb,1234,1920,1299.99,false\n"
ROWS = [
    ("a", {"sku": "0042", "width": 900, "price": 12.5, "sale": True}),
    ("b", {"sku": "1234", "width": 1920, "price": 1299.99, "sale": False}),
]
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def read_table(path):
    return [(row.key, row.values) for row in TableFile(path)]


@pytest.fixture
def table(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ", ").replace("path", "File Name"),
        PLAIN.replace("\n", ",\n") + ",,,,\n  \n",
        "Spring, 2024\nFile,export.csv\n\n" + PLAIN,
        PLAIN.replace("true", "TRUE").replace("900", "9.00E+02"),
        PLAIN.replace("1920", '"1,920"').replace("1299.99", '"1,299.99"'),
        "sep=;\n" + GERMAN,
        GERMAN.replace(";", "\t").encode("utf-16"),
        GERMAN.replace(";", "\t").replace("1920", "1.920").replace("1299", "1.299"),
        GERMAN.replace("1920", "1.920").replace("1299", "1.299"),
        GERMAN.replace("1920", "1\u00a0920"),
        "".join(json.dumps({"path": key, **values}) + "\n\n" for key, values in ROWS),
    ],
)
def test_every_way_to_save_a_table_reads_the_same(table, text):
    assert json.dumps(read_table(table(text))) == json.dumps(ROWS)


@pytest.mark.parametrize(
    ("cells", "values", "warns"),
    [
        (["1", "n/a", "#DIV/0!", "", "-2.5"], [1, None, None, None, -2.5], False),
        (["NA", "DE"], ["NA", "DE"], False),
        (["1984", "Emma", "Ulysses"], ["1984", "Emma", "Ulysses"], False),
        (["1", "12345678901234567"], ["1", "12345678901234567"], False),
        (["12E3", "5E10", "1200"], ["12E3", "5E10", "1200"], False),
        (["0.5", "1e5", "2e-05", "1.2E4"], [0.5, 100_000, 0.00002, 12_000], False),
        (["01/02/2024", "31/12/2024", "n/a"], ["2024-02-01", "2024-12-31", "n/a"], False),
        (["1/2/2024", "12/31/2024 2:30 PM"], ["2024-01-02", "2024-12-31T14:30:00"], False),
        (["01.02.2024"], ["2024-02-01"], False),
        (["5 May 2024", "31 Jan 2024"], ["2024-05-05", "2024-01-31"], False),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"], True),
        (["31/12/2024", "spring"], ["31/12/2024", "spring"], False),
        (["dark\u00a0red"], ["dark red"], False),
        (["1", "2", "about 3"], [1, 2, "about 3"], True),
        (["$1", "$2.50"], ["$1", "$2.50"], True),
        (["Cafe\u0301"], ["Caf\u00e9"], False),
    ],
)
def test_a_column_has_one_type(table, cells, values, warns):
    read = TableFile(table("path,v\n" + "".join(f"007,{cell}\n" for cell in cells)))
    assert [(row.key, row.values["v"]) for row in read] == [("007", value) for value in values]
    assert bool(read.warnings) == warns


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("name,size\na,1\n", "no column is named 'path'.*found 'name,size'"),
        ("path,a,a\n", "two columns are named 'a'"),
        ("path,note\na,red, large\n", "line 2 has more cells"),
        ('path,note\na,"open\nb,x\n', "line 2.*quotation mark"),
        ("path;width\na;1.920\n", "line 2, column 'width': '1.920' could be thousands"),
        ('path,width\na,"1,920"\n', "'1,920' could be thousands"),
        ('path,sizes,kg\na,"38,40",1.250\n', "line 2, column 'kg': '1.250' could be"),
        ("path\tsizes\tkg\na\t38,40\t1.250\n", "'1.250' could be"),
        ("path;a;b;kg\na;1,5;2.5;1.250\n", "'1.250' could be"),
        ("name,subject\n1.jpg,path\n2.jpg,wood\n", "no column is named"),
        (b"PK\x03\x04\x14\0\0\0\x81\xff", "not a text file"),
        ('{"path": "a"}\n{"path": \n', "line 2"),
        ('[{"path": "a"}]', "one object a line"),
    ],
)
def test_a_fault_is_named(table, text, message):
    with pytest.raises(UsageError, match=message):
        read_table(table(text))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-8-sig"])
def test_the_encodings_of_excel(table, encoding):
    read = TableFile(table("path,shop\r\nä,“Café” 5 €\r\n".encode(encoding)))
    assert [(row.key, row.values) for row in read] == [("ä", {"shop": "“Café” 5 €"})]
    assert len(read.warnings) == (encoding == "cp1252")


@pytest.mark.parametrize("subject", ["path", "File", "filename"])
@pytest.mark.parametrize("ending", [".jpg", ""])
@pytest.mark.parametrize("title", ["", "Image,Spring\n\n", "File,export.csv\n"])
def test_no_value_or_title_is_taken_for_the_header(table, subject, ending, title):
    text = f"{title}filename,subject\na{ending},wood\nb{ending},{subject}\nc{ending},sea\n"
    assert [values["subject"] for _, values in read_table(table(text))] == ["wood", subject, "sea"]


def test_evaluation_labels_may_be_named_like_the_key_column(table, tmp_path):
    labels, _ = read_labels(table("filename,label\na.jpg,path\nb.jpg,file\n"))
    assert labels == {f"{tmp_path}/a.jpg": "path", f"{tmp_path}/b.jpg": "file"}


@pytest.mark.parametrize(
    ("named", "current", "name"),
    [
        (["shopB"], ".", "photos/shopB/t.csv"),
        (["shopB"], "shopA", "t.csv"),
        (["."], "shopA", "photos/shopB/t.csv"),
        (["shopA", "shopB"], ".", "photos/shopB/t.csv"),
    ],
)
def test_one_shops_table_never_reaches_another(library, table, monkeypatch, named, current, name):
    library.fill("shopA/1.jpg", "shopB/2.jpg")
    monkeypatch.chdir(library.root / current)
    file = table("path,is\n1.jpg,B1\n2.jpg,B2\n", name)
    library.index([library.root / folder for folder in named], metadata=file)
    assert library.labels() == {"shopA/1.jpg": "shopA/1.jpg", "shopB/2.jpg": "B2"}
    assert [each.path for each in library.report.unmatched] == ["1.jpg"]


def test_a_table_applies_to_unchanged_files_and_merges(library, table):
    library.fill("a", "b")
    assert library.index(metadata=table(PLAIN)) == {"updated": 2}
    assert library.opened == []
    assert library.metadata()["a"] == {"is": "a", **ROWS[0][1]}
    assert library.collection.count({"width": {"lt": 1920}}) == 1
    assert library.index(metadata=table(PLAIN)) == {"unchanged": 2}
    library.index(metadata=table("photo,sku,is\na,,new\n"), metadata_key="Photo")
    assert library.metadata()["a"] == {"is": "new", "width": 900, "price": 12.5, "sale": True}


def test_paths_are_matched_however_they_are_written(library, table, tmp_path):
    names = ["a", "b", "x/c", "x/d", "x/y/e", unicodedata.normalize("NFD", "é")]
    for seed, name in enumerate(names):
        library.put(name, seed)
    keys = [f"{library.root}/a", "photos/b", "./x/c", "x\\d", "e", "é"]
    rows = "".join(f"{key},{number}\n" for number, key in enumerate(keys))
    assert library.index(metadata=table("path,is\n" + rows)) == {"added": 6}
    assert library.labels() == {name: number for number, name in enumerate(names)}


def test_rows_that_match_nothing_or_too_much_are_reported(library, table):
    library.fill("x/a", "y/a")
    (library.root / "junk").write_text("junk")
    library.index(metadata=table("path,v\na,1\nTotal,2\n,3\njunk,4\nx/a,5\nx/a,6\n"))
    assert [(each.path, each.reason[:19]) for each in library.report.unmatched] == [
        ("a", "line 2: could be " + str(library.root)[:2]),
        ("Total", "line 3: no such pic"),
        ("", "line 4: the row has"),
        ("junk", "line 5: the file wa"),
    ]
    assert "line 7 names the file of line 6 again" in library.report.warnings[0]
    assert library.metadata() == {"x/a": {"is": "x/a", "v": 6}, "y/a": {"is": "y/a"}}


def test_a_faulty_table_changes_nothing(library, table):
    library.put("a", 1)
    with pytest.raises(UsageError, match="line 3"):
        library.index(metadata=table("path,v\na,1\nb,2,3\n"))
    assert library.collection.count() == 0
