"""What a kind of query declares: how rows get into its space, and how it scores them there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin import Extractor
from proxhist_plugin.composition import Compositions
from proxhist_plugin.extractor import Floats, Measurements, Records
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Space


@dataclass
class Material:
    """What spaces are made from, for n rows. What several of them need is computed once."""

    fex: Extractor
    measurements: Measurements
    embeddings: Sequence[bytes | None] = ()

    @cached_property
    def compositions(self) -> Compositions:
        return self.fex.require("colors").compositions(self.measurements)

    @cached_property
    def records(self) -> Records:
        return self.fex.prepare(self.measurements)

    @cached_property
    def summaries(self) -> Floats:
        return self.fex.summarize(self.records)


class Derived(NamedTuple):
    """n rows in one space."""

    vectors: Floats
    records: Records
    present: NDArray[np.bool_] | None = None  # which have what it takes, if not all do
    facts: Sequence[Metadata] = ()


@dataclass(frozen=True)
class QueryKind:
    """A way to search, with a space of this name."""

    name: str
    # From a collection's extractor and `Header.embedding` to its space, if it can have one.
    space: Callable[[Extractor, dict[str, Any] | None], Space | None]
    derive: Callable[[Material, Space], Derived]
    facts: tuple[str, ...] = ()  # the keys that `derive` may give


class Scorer(Protocol):
    """A query of one kind, ready to run."""

    @property
    def space(self) -> str: ...

    def vector(self) -> Floats:
        """What to shortlist by."""

    def shortlist_size(self, k: int) -> int:
        """How many rows near the vector it takes to hold the best k."""

    def distances(self, records: Records, k: int | None = None) -> Floats:
        """inf for a row that is no hit. With `k`, those beyond the k nearest may be too large."""

    def penalties(self, records: Records) -> Floats | None:
        """(n, 3), if the distances have such parts."""
