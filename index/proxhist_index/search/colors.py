"""Search by color and arrangement, for an extractor with the capability "colors"."""

from collections.abc import Sequence
from typing import Any

from proxhist_index.search.spaces import Derived, Material, QueryKind
from proxhist_plugin import Descriptor, Extractor
from proxhist_plugin.color import ColorQuery, vectors
from proxhist_plugin.color.facts import color_facts
from proxhist_plugin.color.records import RECORD, color_records
from proxhist_plugin.color.scoring import ColorMatcher
from proxhist_plugin.color.vectors import query_vector
from proxhist_plugin.extractor import Floats, HasColors, Records
from proxhist_plugin.store import Space


def _space(fex: Extractor, embedding: Any) -> Space | None:
    if "colors" not in fex.capabilities():
        return None
    return Space(vectors.DIMENSION, RECORD.itemsize, vectors.VERSION)


def _derive(rows: Material, space: Space) -> Derived:
    records = color_records(rows.compositions)
    return Derived(vectors.color_vectors(records), records, facts=color_facts(records))


KIND = QueryKind("colors", _space, _derive, facts=("color", "colors", "monochrome"))


class ColorScorer(ColorMatcher):
    """How far pictures are from what a `ColorQuery` asks for."""

    space = KIND.name

    def __init__(self, fex: Extractor, query: ColorQuery) -> None:
        self.fex = fex
        self._colors: HasColors = fex.require("colors")
        super().__init__(query)

    def vector(self) -> Floats:
        return query_vector(self.query)

    def shortlist_size(self, k: int) -> int:
        """The less the vector says of a kind of query, the longer its shortlist."""
        query, wanted = self.query, self.query.wanted
        if query.apart_from or query.mode == "within":  # a small patch can decide these
            return 7500 + 4 * k
        one_name = len(wanted) == 1 and wanted[0][0].region and not query.exclude
        return (1000 if one_name else 2500) + 4 * k

    def trial_size(self, k: int) -> int:
        query = self.query
        if query.mode == "within" or query.apart_from:  # the vector says too little of these
            return self.shortlist_size(k)
        named = query.mode == "contains" and all(color.region for color, _ in query.wanted)
        if not named:
            return 300 + 10 * k
        return (20 if len(query.wanted) + len(query.exclude) == 1 else 200) + 4 * k

    def records(self, descriptors: Sequence[Descriptor]) -> Records:
        return color_records(self._colors.compositions(self.fex.unpack(descriptors)))

    def penalties(self, records: Records) -> None:
        return None


class SubjectColorScorer(ColorScorer):
    """Beside an example, colors are those of the subject, and a picture without them is no hit."""

    def vector(self) -> Floats:
        return query_vector(self.query.of_subject())

    def distances(self, records: Records, k: int | None = None) -> Floats:
        return self.subject_distances(records)
