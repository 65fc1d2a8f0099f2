"""Tables of layout 1 open whole."""

import hashlib
from contextlib import closing
from pathlib import Path

import pytest

from hosts.layout_1 import WRITERS, write_collection
from pictures import photo
from proxhist_adapters.hosts.rows import TableRows
from proxhist_index import Collection
from proxhist_plugin import CollectionError
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.registry import find_store

DESCRIPTOR = (Path(__file__).parents[1] / "formats/version_1/proxhist.descriptor").read_bytes()
NOT_UTF8, QUOTED = "caf\udce9", '50% "\U00020bb7"'
HASHED = hashlib.blake2b(NOT_UTF8.encode(errors="surrogatepass"), digest_size=16).hexdigest()
STORED = [
    {"id": "a", "descriptor": DESCRIPTOR, "metadata": '{"price": 19.99}', "file": '"1:2:3"'},
    {"id": QUOTED, "descriptor": DESCRIPTOR, "metadata": '{"sold": "2020-06-30"}'},
    {
        "id": f"#id:{HASHED}",
        "escaped_id": '"caf\\udce9"',
        "descriptor": DESCRIPTOR,
        "metadata": "{}",
    },
    {"id": "damaged", "descriptor": DESCRIPTOR[:-9], "metadata": '{"price": 5}'},
]
NOTES = {"kept": {"n": 1}, "dropped": {}}


@pytest.mark.parametrize("host", WRITERS)
def test_an_interrupted_migration_goes_on_and_loses_nothing(host, host_url, name, monkeypatch):
    def ids(where):
        return {row.id for row in photos.browse(where)}

    def interrupt(*_):
        raise KeyboardInterrupt

    def write_one_row(self, batch):
        if batch.rows[0].id == "tables":
            return upsert(self, batch)
        upsert(self, self.schema.derive(batch.rows[:1]))
        return interrupt()

    url, upsert = f"{host_url(host)}?collection={name}", TableRows.upsert
    opener = find_store(url)
    with closing(opener.open(url, collection=None, create=True, read_only=False)) as store:
        write_collection(store.database, host, name, STORED, NOTES)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # within the copy
            patch.setattr(TableRows, "upsert", write_one_row)
            Collection.open(url)
        with pytest.raises(CollectionError, match=r"^[^\n]*open it once for writing[^\n]*$"):
            Collection.open(url, read_only=True)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # after the switch
            patch.setattr(type(store.database), "drop", interrupt)
            Collection.open(url)
        with Collection.open(url, read_only=True) as photos:
            assert photos.count() == 4

        with Collection.open(url) as photos:
            assert store.database.mark(name) is None
            rows = photos.store.get(["a", QUOTED, NOT_UTF8, "damaged"])
            assert [(row.descriptor, row.metadata, row.file) for row in rows] == [
                (DESCRIPTOR, {"price": 19.99}, "1:2:3"),
                (DESCRIPTOR, {"sold": "2020-06-30"}, None),
                (DESCRIPTOR, {}, None),
                (DESCRIPTOR[:-9], {"price": 5}, None),
            ]
            assert ids({"price": {"gte": 19.99}}) == {"a"}
            assert ids({"sold": {"lte": "2020-06"}, "picture.color": {"exists": True}}) == {QUOTED}
            for query in (DESCRIPTOR, ColorQuery(rows[0].facts["color"])):
                assert {hit.id for hit in photos.search(query, k=3)} == {"a", QUOTED, NOT_UTF8}
            assert photos.store.damaged() == ["damaged"]
            assert photos.delete(["damaged"]) == 1

            assert photos.store.read_notes() == NOTES
            photos.store.write_notes({"dropped": None, "new": {"n": 2}})
            assert photos.store.read_notes() == {"kept": {"n": 1}, "new": {"n": 2}}
            photos.add([photo(5)], ids=["new"])
            assert photos.search(photo(5), k=1)[0].id == "new"
