import json
import sqlite3
import zlib
from contextlib import closing

import pytest

from pictures import photo
from proxhist_index import Collection
from proxhist_plugin import DescriptorError


@pytest.fixture
def db(tmp_path):
    with Collection.open(tmp_path) as photos:
        photos.add([photo(n) for n in range(4)], list("abcd"), [{"n": n} for n in range(4)])
    return tmp_path


def tamper(db, statement, *values):
    with closing(sqlite3.connect(db / "collection.sqlite")) as connection, connection:
        connection.execute(statement, values)


def test_check_makes_all_that_is_derived_again(db, cli):
    before = set(db.glob("cache/*-*"))
    tamper(db, "DELETE FROM filter_columns")
    tamper(db, "UPDATE ledger SET keys = x'0102'")
    assert cli("check", "--db", db)[:2] == (0, "4 rows are sound; caches rebuilt\n")
    assert before.isdisjoint(db.glob("cache/*"))
    with Collection.open(db) as photos:
        assert [hit.id for hit in photos.search(photo(0), where={"n": 2})] == ["c"]


def test_check_names_damaged_rows_and_they_can_be_replaced(db, cli):
    row = "WHERE key = (SELECT key FROM rows WHERE id = ?)"
    tamper(db, f"UPDATE descriptors SET crc = crc + 1 {row}", b"a")
    tamper(db, f"UPDATE descriptors SET data = ?, crc = ? {row}", b"x", zlib.crc32(b"x"), b"b")
    tamper(db, f"UPDATE rows SET metadata = '{{' {row}", b"c")
    status, out, _ = cli("check", "--db", db, "--json")
    report = json.loads(out)
    assert (status, report["rows"], report["rebuilt"]) == (1, 4, False)
    assert [damage["id"] for damage in report["damaged"]] == ["a", "b", "c"]
    with Collection.open(db) as photos:
        with pytest.raises(DescriptorError, match="descriptor of 'a' is damaged"):
            photos.get(["a"])
        photos.delete(["b", "c"])
        photos.add([photo(0)], ["a"])
    assert cli("check", "--db", db)[:2] == (0, "2 rows are sound; caches rebuilt\n")


def test_check_reports_a_damaged_database_in_one_line(db, cli):
    path = db / "collection.sqlite"
    path.write_bytes(path.read_bytes()[:-4096] + bytes(4096))
    status, out, err = cli("check", "--db", db)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "is damaged" in err
