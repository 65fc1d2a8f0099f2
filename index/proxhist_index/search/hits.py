"""What a search gives."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from proxhist_index.search.example import ExampleScorer
from proxhist_index.search.mix import Mix
from proxhist_index.search.queries import Stored
from proxhist_plugin import Penalties
from proxhist_plugin.filters import Metadata
from proxhist_plugin.support.notebook import Drawn


@dataclass(frozen=True, slots=True)
class Hit:
    """One result. `penalties` is None if the extractor or the kind of query has none."""

    id: str
    distance: float
    penalties: Penalties | None
    metadata: Metadata
    picture: Metadata = field(default_factory=dict)  # facts
    parts: dict[str, float] | None = None  # of a mixed distance: "color" and "meaning", unweighted


class Hits(list[Hit], Drawn):
    """A list that remembers where it came from, so that a notebook can show its pictures."""

    def __init__(self, hits: Iterable[Hit], collection: Any, query: Any, mix: Mix) -> None:
        super().__init__(hits)
        self.collection, self.query = collection, query
        # A result must not keep a query's pixels alive: its descriptors stand in for them.
        if not isinstance(query, str | os.PathLike | Stored):
            scorers = [part.scorer for part in mix.parts]
            self.query = next((s.examples for s in scorers if isinstance(s, ExampleScorer)), query)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
