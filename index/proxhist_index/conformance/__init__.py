"""The tests that every store must pass. They need pytest.

Subclass `StoreConformance` in a test file, and give it a fixture `db`: the URL, folder or client
of a collection that does not exist yet.

These are the cases that real databases get wrong:

- An id, a key or a value is any text: quotes, backslashes, NUL, lone surrogates, 4,096 characters.
- `upsert` replaces a row whole, so its old keys stop matching.
- `1` equals `1.0`, but not `True` or `"1"`. Ranges are exact to the last bit. `Not` keeps a row
  without the key.
- A shortlist has the size asked for, or all matches, also under a rare filter and among equal
  vectors.
- One call can bring more rows than the database takes at once.
- A scan gives each row once, even if rows are deleted while it runs.
"""

import pytest

pytest.register_assert_rewrite(
    *(f"{__name__}.{module}" for module in ("filtering", "kit", "lifecycle", "rows", "searching"))
)

from proxhist_index.conformance.filtering import FilterTests  # noqa: E402
from proxhist_index.conformance.lifecycle import LifecycleTests  # noqa: E402
from proxhist_index.conformance.rows import RowTests  # noqa: E402
from proxhist_index.conformance.searching import SearchTests  # noqa: E402

__all__ = ["StoreConformance"]


class StoreConformance(RowTests, FilterTests, SearchTests, LifecycleTests):
    """Override the fixture `manager` too, if the store is not installed as a plugin."""
