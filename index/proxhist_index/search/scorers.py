"""Queries, made ready to shortlist and to score. None of this needs a collection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from proxhist_index.inputs import Id, as_descriptor
from proxhist_index.search.spaces import COLORS, SUMMARY
from proxhist_plugin import Descriptor, Extractor, UsageError
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.color.records import color_records
from proxhist_plugin.color.scoring import ColorMatcher
from proxhist_plugin.color.vectors import query_vector
from proxhist_plugin.extractor import Floats, HasColors, HasPenalties, Records
from proxhist_plugin.loading import Box, ChannelOrder, Source
from proxhist_plugin.penalties import Weights, resolve_weights

MAX_EXAMPLES = 64


@dataclass(frozen=True, slots=True)
class Stored:
    """As a query: the picture that the collection holds under this id."""

    id: Id


Example = Source | Descriptor | Stored
Query = Example | Sequence[Example] | ColorQuery


class Scorer(Protocol):
    """A query, ready to run."""

    @property
    def space(self) -> str: ...

    def vector(self) -> Floats:
        """What to shortlist by."""

    def shortlist_size(self, k: int) -> int:
        """How many rows near the vector it takes to hold the best k."""

    def records(self, descriptors: Sequence[Descriptor]) -> Records:
        """The records of `space`."""

    def distances(self, records: Records, k: int | None = None) -> Floats:
        """With `k`, the distances of rows beyond the k nearest may be too large."""

    def penalties(self, records: Records) -> Floats | None:
        """(n, 3), if the distances have such parts."""


class ExampleScorer:
    """The extractor's own distance from one picture, or its mean from several."""

    space = SUMMARY

    def __init__(
        self, fex: Extractor, examples: Sequence[Descriptor], weights: Weights | None
    ) -> None:
        self.fex, self.examples = fex, examples
        self._records = fex.records(examples)
        self._trio: HasPenalties | None = None
        self._reweighted = False
        if weights is not None or "penalties" in fex.capabilities():
            self._trio = trio = fex.require("penalties")
            self._weights = resolve_weights(weights, trio.default_weights)
            self._reweighted = weights is not None

    def vector(self) -> Floats:
        summaries = self.fex.summarize(self._records)
        if len(summaries) == 1:
            return summaries[0]
        mean = summaries.mean(axis=0)  # a mean of inner products is one, too
        return mean / max(float(np.linalg.norm(mean)), 1e-12)

    def shortlist_size(self, k: int) -> int:
        widening = 4.0 if self._reweighted or len(self._records) > 1 else 1.0
        if self._reweighted and self._trio:  # a summary says least of what weighs least by default
            raised = self._weights / np.maximum(self._trio.default_weights, 1e-6)
            widening = min(max(widening, 2 * raised.max()), 16)
        return int(widening * self.fex.shortlist_floor + min(widening, 4) * 3 * k)

    def records(self, descriptors: Sequence[Descriptor]) -> Records:
        return self.fex.records(descriptors)

    def distances(self, records: Records, k: int | None = None) -> Floats:
        if self._reweighted:
            return self._mean(lambda example: self._parts(example, records).sum(axis=1))
        return self._mean(lambda example: self.fex.score(example, records))

    def penalties(self, records: Records) -> Floats | None:
        if self._trio is None:
            return None
        return self._mean(lambda example: self._parts(example, records))

    def _parts(self, example: Records, records: Records) -> Floats:
        assert self._trio is not None
        return self._trio.score_penalties(example, records, self._weights)

    def _mean(self, score: Callable[[Records], Floats]) -> Floats:
        first, *others = map(score, self._records)
        return np.mean([first, *others], axis=0) if others else first


class ColorScorer(ColorMatcher):
    """How far pictures are from what a `ColorQuery` asks for."""

    space = COLORS

    def __init__(self, fex: Extractor, query: ColorQuery) -> None:
        self.fex = fex
        self._colors: HasColors = fex.require("colors")
        super().__init__(query)

    def vector(self) -> Floats:
        return query_vector(self.query)

    def shortlist_size(self, k: int) -> int:
        wanted = self.query.wanted
        spelled_out = len(wanted) == 1 and wanted[0][0].region  # its coverage is in the vector
        return (1000 if spelled_out else 2500) + 4 * k

    def records(self, descriptors: Sequence[Descriptor]) -> Records:
        return color_records(self._colors.compositions(self.fex.unpack(descriptors)))

    def penalties(self, records: Records) -> None:
        return None


def scorer_for(
    fex: Extractor,
    query: Query,
    weights: Weights | None = None,
    box: Box | None = None,
    channel_order: ChannelOrder = "rgb",
    *,
    look_up: Callable[[Id], Descriptor] | None = None,
) -> ExampleScorer | ColorScorer:
    """`look_up` finds the descriptors of `Stored` examples."""
    if isinstance(query, ColorQuery):
        if weights is not None or box is not None:
            raise UsageError("weights and box belong to a search by example, not by color")
        return ColorScorer(fex, query)
    examples = query if isinstance(query, list | tuple) else [query]
    if not 1 <= len(examples) <= MAX_EXAMPLES:
        raise UsageError(f"a query takes 1 to {MAX_EXAMPLES} examples, not {len(examples)}")
    if box is not None and len(examples) > 1:
        raise UsageError("a box needs a single example; for several, extract each with its own box")

    def describe(example: Any) -> Descriptor:
        if isinstance(example, ColorQuery):
            raise UsageError("a ColorQuery is a query of its own, and cannot be one of a list")
        descriptor = as_descriptor(example)
        if descriptor is None and not isinstance(example, Stored):
            return fex.extract(example, channel_order=channel_order, box=box)
        if box is not None:
            raise UsageError("a box needs the picture itself, not its descriptor or its id")
        if descriptor is not None:
            return descriptor
        if look_up is None:
            raise UsageError("a query by Stored id needs a collection")
        return look_up(example.id)

    return ExampleScorer(fex, [describe(example) for example in examples], weights)
