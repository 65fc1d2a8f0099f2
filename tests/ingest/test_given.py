"""What other tools hand to `add`."""

from datetime import date
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest

from pictures import flat, photo
from proxhist_plugin import AddError

RED = flat((200, 0, 0))


def test_one_damaged_descriptor_costs_one_row(library, fex):
    good = fex.extract(RED).to_bytes()
    given = [photo(0), photo(1), good[:99] + bytes([good[99] ^ 1]) + good[100:], good, RED, RED]
    report = library.collection.add(given, range(6), errors="return")
    assert report.added == ["0", "1", "3", "4", "5"] and "damaged" in report.failed["2"].reason
    with pytest.raises(AddError):
        library.collection.add(given, list("abcdef"))
    assert len(library.collection) == 10


def test_none_is_no_picture(library):
    assert list(library.collection.add([None, RED], ["a", "b"], errors="return").failed) == ["a"]


@pytest.mark.parametrize("kind", ["pandas", "arrow"])
def test_a_data_frame_is_metadata(library, kind):
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    frame = pd.DataFrame(
        {
            "price": [9.5, np.nan],
            "stock": pd.array([None, 3], "Int64"),
            "shop": pd.Categorical(["north", None]),
            "added": pd.to_datetime(["2020-06-30 12:00", None]),
            "tags": [["a", "b"], None],
        },
        index=[7, 3],
    )
    table = frame if kind == "pandas" else pa.Table.from_pandas(frame, preserve_index=False)
    library.collection.add([RED, RED], frame.index, table)
    assert library.metadata() == {
        "7": {"price": 9.5, "shop": "north", "added": "2020-06-30T12:00:00", "tags": ["a", "b"]},
        "3": {"stock": 3},
    }
    assert library.collection.count({"added": {"gte": "2020-06"}}) == 1


def test_uuids_decimals_and_dates(library):
    uuid, text = UUID(int=255), "00000000-0000-0000-0000-0000000000ff"
    values = [uuid, Decimal("19.90"), Decimal(2**70), date(2020, 6, 30), np.datetime64(0, "ns")]
    library.collection.add([RED, RED], [uuid, Decimal(42)], [{"v": values}, None])
    assert library.metadata() == {
        text: {"v": [text, 19.9, 2**70, "2020-06-30", "1970-01-01T00:00:00"]},
        "42": {},
    }
    assert uuid in library.collection
    assert library.collection.count({"v": Decimal("19.9")}) == 1
