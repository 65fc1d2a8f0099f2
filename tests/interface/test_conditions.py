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
        (["x=' OR 1=1 --"], ["' OR 1=1 --"], ["a"]),
        (["x>=10", "x<20"], [10, 19.5], [9, 20, "15"]),
        (["x>10", {"x": {"lte": 11}}], [11], [10, 12]),
        (['{"x": "s,m"}'], ["s,m"], ["s"]),
    ],
)
def test_typed_filters(typed, kept, dropped):
    where = parse_conditions(typed)
    assert [value for value in kept + dropped if matches(where, {"x": value})] == kept


@pytest.mark.parametrize("typed", ["shop", "=a", "x!=a", "x>ten", "x>nan", "{x}", '{"x": null}'])
def test_a_filter_that_cannot_be_read_is_refused(typed):
    with pytest.raises(UsageError):
        parse_conditions([typed])
