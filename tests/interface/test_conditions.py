import pytest

from proxhist_adapters.common.conditions import parse_conditions
from proxhist_plugin import UsageError
from proxhist_plugin.filters import matches


@pytest.mark.parametrize(
    ("typed", "kept", "dropped"),
    [
        (["x=a"], ["a", ["a", "b"]], ["A", "ab"]),
        (["x = a b"], ["a b"], ["a"]),
        (["x=s,m"], ["s", "m"], ["l"]),
        (["x=Paris, France"], ["Paris, France"], ["Paris"]),
        (["x=2020"], [2020, 2020.0, "2020"], [2021]),
        (["x=007"], ["007"], [7]),
        (["x=true"], [True, "true"], [1]),
        (["x=a=b<c"], ["a=b<c"], ["a"]),
        (["x=black and white"], ["black and white"], ["black"]),
        (["x=trick or treat"], ["trick or treat"], ["treat"]),
        (['x="a,b or c=d",5"'], ["a,b or c=d", '5"'], ["a", "5"]),
        (["x='7'"], ["7"], [7]),
        (["x=http://a.b/?c=d&e=f"], ["http://a.b/?c=d&e=f"], []),
        (["x="], [""], ["a"]),
        (["x!=a,b"], ["c", None], ["a", ["b", "c"]]),
        (["not x<5"], [5, "a", None], [4]),
        (["no:x"], [None], ["", 0]),
        (["has:x"], ["", 0], [None]),
        (["x>=2020-06"], ["2020-06-01", "2021-01-01T10:00:00"], ["2020-05-31T23:59:59", 2021]),
        (["x>=2020"], ["2020-01-01", 2020], ["2019-12-31", 2019.5]),
        (["x>2020"], ["2021-01-01", 2020.5], ["2020-12-31", 2020]),
        (["x=2020-06"], ["2020-06", "2020-06-30T23:59:59"], ["2020-07-01", "2020-05-31"]),
        (["x!=2020"], ["2021-01-01", 2019], ["2020-03-01", 2020, "2020"]),
        (["x<=2020-06-30 12:00"], ["2020-06-30T12:00:59"], ["2020-06-30T12:01:00"]),
        (["x>=10", "x<20"], [10, 19.5], [9, 20, "15"]),
        (["x>10", {"x": {"lte": 11}}], [11], [10, 12]),
        (['{"x": "s,m"}'], ["s,m"], ["s"]),
    ],
)
def test_typed_filters(typed, kept, dropped):
    where = parse_conditions(typed)
    assert [value for value in kept + dropped if matches(where, "", {"x": value})] == kept


ROWS = {
    "a": {"season": "summer", "price": 20, "unit price": 2},
    "b": {"season": "summer", "price": 80},
    "c": {"season": "winter", "price": 20},
    "d": {"season": "late summer"},
}


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        *(
            (f"season=summer{joint}price<50", "a")
            for joint in (",", ", ", " ", " and ", " AND ", ";")
        ),
        ("season = summer  &&  price < 50", "a"),
        ("season=summer,winter price<50", "ac"),
        ("season=late summer,no:price", "d"),
        ("price<50 and season=summer,winter", "ac"),
        ("season=winter or price>50", "bc"),
        ("no:price or season=summer and price<50", "ad"),
        ("season=summer and not price<50", "b"),
        ("unit price<5 season=summer", "a"),
        ("season=summer and 'unit price'<5", "a"),
        ("id:a,d", "ad"),
        ("not id:a,d and price=20", "c"),
    ],
)
def test_conditions_in_one_text(typed, kept):
    where = parse_conditions([typed])
    assert "".join(id_ for id_, row in ROWS.items() if matches(where, id_, row)) == kept


@pytest.mark.parametrize(
    "typed",
    [
        "shop",
        "=a",
        "x>2020-6",
        "x=a and unit price<5",
        "(x=a or x=b) and y=c",
        "x>1,2",
        "x>ten",
        "x>nan",
        "{x}",
        '{"x": null}',
    ],
)
def test_a_filter_that_cannot_be_read_is_refused(typed):
    with pytest.raises(UsageError):
        parse_conditions([typed])
