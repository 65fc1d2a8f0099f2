"""The tests that every store must pass. They need pytest.

Subclass `StoreConformance` in a test file, and give it a fixture `db`: the URL, folder or client
of a collection that does not exist yet.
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
