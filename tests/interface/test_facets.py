"""`facets`, `info`, and what every command says about a mistyped filter."""

import json

import pytest

from pictures import flat
from proxhist_index import Collection, filter_hint

METADATA = [
    {"season": "summer", "price": 20, "sku": "AB-1", "made": "2020-06-01"},
    {"season": "summer", "price": 80, "sku": "7"},
    {"season": "winter", "price": 20},
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Collection.open(tmp_path_factory.mktemp("shop")) as photos:
        photos.add([flat((220, 20, 30))] * 3, list("abc"), METADATA)
        yield photos


def test_facets_counts_under_a_filter(shop, cli):
    db = shop.store.location
    assert cli("facets", "season", "--db", db) == (0, "2  summer\n1  winter\n", "")
    out = cli("facets", "price", "--db", db, "--where", "season=summer", "--limit", 1, "--json")[1]
    assert json.loads(out) == [{"value": 20, "count": 1}]
    assert "did you mean 'picture.color'?" in cli("facets", "color", "--db", db)[2]


def test_info_lists_the_keys_and_what_rows_lack(tmp_path, cli):
    with Collection.open(tmp_path) as photos:
        photos.add([flat((0, 0, 0))], ["a"], [{"shop": "x"}])
        photos.use_own_embeddings(4)
    data = json.loads(cli("info", "--db", tmp_path, "--json")[1])
    assert {"shop", "picture.width"} <= set(data["keys"])
    assert (data["embedding"], data["lacking"]) == (
        {"name": None, "dimension": 4},
        {"embedding": 1},
    )
    out = cli("info", "--db", tmp_path)[1]
    assert "your own, 4 numbers" in out
    assert "1 without an embedding" in out


@pytest.mark.parametrize(
    ("where", "ending"),
    [
        ({"seson": "summer"}, "the key 'seson': did you mean 'season'?"),
        ({"Season": {"not": "summer"}}, "did you mean 'season'?"),
        ({"$or": [{"price": 20}, {"width": {"gt": 1}}]}, "did you mean 'picture.width'?"),
        ({"season": "Summer"}, "no picture has season 'Summer': did you mean 'summer'?"),
        ({"season": "autumn"}, "the commonest are 'summer', 'winter'"),
        ({"sku": "ab-1"}, "did you mean 'AB-1'?"),
        ({"sku": 7}, "no picture has sku 7: did you mean '7'?"),
        ({"made": {"gte": 2020}}, "holds no numbers to compare, but values such as '2020-06-01'"),
    ],
)
def test_a_hint_names_the_nearest_key_or_value(shop, where, ending):
    assert filter_hint(shop, where).endswith(ending)


@pytest.mark.parametrize(
    "where",
    [
        None,
        {"season": ["summer", "autumn"]},
        {"season": "winter", "price": 80},
        {"price": {"gt": 100}},
        {"season": {"not": "autumn"}, "label": {"exists": False}},
    ],
)
def test_a_filter_that_is_spelled_right_gets_no_hint(shop, where):
    assert filter_hint(shop, where) is None


@pytest.mark.parametrize(
    "command", ["search --id a", "palette", "duplicates", "remove", "facets sku"]
)
def test_every_command_with_a_filter_gives_the_hint(shop, cli, command):
    status, _, err = cli(*command.split(), "--db", shop.store.location, "--where", "seson=summer")
    assert status == 0
    assert "did you mean 'season'?" in err


@pytest.mark.parametrize("typed", ["seson!=summer", "price=80 or season!=Summer", "no:prize"])
def test_a_mistyped_negation_removes_nothing(shop, cli, typed):
    status, _, err = cli("remove", "--db", shop.store.location, "--where", typed)
    assert (status, shop.count()) == (2, 3)
    assert "did you mean" in err
