"""One distance from several scorers: the weighted sum of theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from proxhist_index.search.embedding import EmbeddingScorer
from proxhist_index.search.spaces import Scorer
from proxhist_plugin import Descriptor, Penalties
from proxhist_plugin.extractor import Floats, Records

RecordsBySpace = Mapping[str, Records]


class Ingredient(NamedTuple):
    """A scorer, its share of the distance, and the name that a hit shows it under."""

    name: str
    weight: float
    scorer: Scorer


class Lead(NamedTuple):
    """A shortlist to ask for: in this scorer's space and of its size, near this vector."""

    scorer: Scorer
    vector: Floats


@dataclass(frozen=True)
class Mix:
    """A whole query, ready to run. Most have one part, and one lead."""

    parts: Sequence[Ingredient]
    leads: Sequence[Lead]

    @classmethod
    def of(cls, scorer: Scorer) -> "Mix":
        return cls([Ingredient("color", 1.0, scorer)], [Lead(scorer, scorer.vector())])

    @property
    def spaces(self) -> list[str]:
        return [part.scorer.space for part in self.parts]

    def spaces_beside(self, scorer: Scorer) -> list[str]:
        return [space for space in self.spaces if space != scorer.space]

    def records(
        self, descriptors: Sequence[Descriptor], embeddings: Sequence[bytes | None] = ()
    ) -> RecordsBySpace:
        """Made here, and not read from a store."""
        scorers: list[Any] = [part.scorer for part in self.parts]
        return {
            s.space: s.records(embeddings if isinstance(s, EmbeddingScorer) else descriptors)
            for s in scorers
        }

    def distances(self, records: RecordsBySpace, k: int | None = None) -> Floats:
        """As `Scorer.distances`. A part that rules a row out does so at any weight."""
        if len(self.parts) == 1:
            return self.parts[0].scorer.distances(records[self.spaces[0]], k)
        own = np.array(list(self.part_distances(records).values()))
        weights = np.array([[part.weight] for part in self.parts], np.float32)
        ruled_out = np.isinf(own)
        return np.where(ruled_out, own, weights * np.where(ruled_out, 0, own)).sum(axis=0)

    def part_distances(self, records: RecordsBySpace) -> dict[str, Floats]:
        return {name: scorer.distances(records[scorer.space]) for name, _, scorer in self.parts}

    def details(
        self, records: RecordsBySpace
    ) -> list[tuple[Penalties | None, dict[str, float] | None]]:
        """For each row its penalties, and its parts' own distances if there are several parts."""
        first, count = self.parts[0].scorer, len(records[self.spaces[0]])
        trios = first.penalties(records[first.space])
        penalties = [None] * count if trios is None else [Penalties(*p) for p in trios.tolist()]
        if len(self.parts) == 1:
            return [(trio, None) for trio in penalties]
        own = self.part_distances(records)
        rows = np.transpose(list(own.values())).tolist()
        return [
            (t, dict(zip(own, row, strict=True))) for t, row in zip(penalties, rows, strict=True)
        ]
