"""From what a caller asks to what scores it. None of this needs a collection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from proxhist_index.inputs import Id
from proxhist_index.search.colors import ColorScorer, SubjectColorScorer
from proxhist_index.search.embedding import EmbeddingScorer
from proxhist_index.search.example import ExampleScorer
from proxhist_index.search.mix import Ingredient, Lead, Mix
from proxhist_index.search.sketch import Sketch, SketchScorer
from proxhist_index.search.spaces import Scorer
from proxhist_plugin import Descriptor, Embedder, Extractor, UsageError
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.describing import Describer, Description
from proxhist_plugin.descriptor import as_descriptor
from proxhist_plugin.embedder import embedding_bytes
from proxhist_plugin.loading import Box, ChannelOrder, Source
from proxhist_plugin.penalties import Weights

MAX_EXAMPLES = 64
DEFAULT_MEANING = 0.4
MEANING_BESIDE_COLORS = 0.75  # more, since pictures without the colors are out already


@dataclass(frozen=True, slots=True)
class Stored:
    """As a query: the picture that the collection holds under this id."""

    id: Id


Example = Source | Descriptor | Description | Stored
Query = Example | Sequence[Example] | ColorQuery | Sketch


def _no_collection(id_: Id) -> Description:
    raise UsageError("a query by Stored id needs a collection")


@dataclass(frozen=True)
class QueryReader:
    """Reads queries for one extractor and, in a collection, its rows and its embedding."""

    fex: Extractor
    look_up: Callable[[Id], Description] = _no_collection
    dimension: int | None = None  # of the embedding, if there is one
    embedder: Callable[[], Embedder | None] = lambda: None  # asked only to embed a picture

    def read(
        self,
        query: Query | None,
        *,
        weights: Weights | None = None,
        box: Box | None = None,
        channel_order: ChannelOrder = "rgb",
        colors: ColorQuery | None = None,
        embedding: Any = None,
        meaning: float | None = None,
    ) -> Mix:
        """The arguments are those of `Collection.search`."""
        self._check(colors, embedding)
        if isinstance(query, Sketch):
            if meaning or any(each is not None for each in (weights, box, colors, embedding)):
                raise UsageError("a sketch takes no weights, box, colors, embedding or meaning")
            return Mix.of(SketchScorer(self.fex, query))
        if isinstance(query, ColorQuery) and colors is None:
            query, colors = None, query
        share = checked_meaning(meaning, MEANING_BESIDE_COLORS if colors else DEFAULT_MEANING)
        if query is None and (weights is not None or box is not None):
            raise UsageError("weights and box belong to a search by example, not by color")
        embeds = bool(self.dimension) and embedding is None and (meaning != 0 or bool(colors))
        examples = [] if query is None else self._examples(query, box, channel_order, embeds)

        looks: Scorer | None = None
        if examples:
            looks = ExampleScorer(self.fex, [each.descriptor for each in examples], weights)
        vectors = [each.embedding for each in examples if each.embedding] if embeds else []
        if embedding is not None:
            vectors = [embedding_bytes(embedding, self.dimension)]
        kind = EmbeddingScorer(vectors, self.fex.summary_length) if vectors else None
        if meaning and not kind and not (colors and looks):
            raise UsageError(
                "meaning needs an embedding of the query: pass embedding=, or an example that has "
                "one in a collection that keeps them"
            )
        if colors and (thing := kind or looks):
            return _thing_in_colors(thing, SubjectColorScorer(self.fex, colors), share)
        if isinstance(looks, ExampleScorer) and kind and share:
            return _looks_and_kind(looks, kind, share)
        if only := ColorScorer(self.fex, colors) if colors else looks or kind:
            return Mix.of(only)
        raise UsageError("nothing to search for: give a picture, colors or an embedding")

    def _check(self, colors: Any, embedding: Any) -> None:
        if not (colors is None or isinstance(colors, ColorQuery)):
            raise UsageError(f"colors takes a ColorQuery, as in ColorQuery('red'): {colors!r:.60}")
        if embedding is not None and not self.dimension:
            raise UsageError("this collection keeps no embeddings: add some to search by one")

    def _examples(
        self, query: Any, box: Box | None, channel_order: ChannelOrder, embeds: bool
    ) -> list[Description]:
        examples = query if isinstance(query, list | tuple) else [query]
        if not 1 <= len(examples) <= MAX_EXAMPLES:
            raise UsageError(f"a query takes 1 to {MAX_EXAMPLES} examples, not {len(examples)}")
        if box is not None and len(examples) > 1:
            raise UsageError(
                "a box needs a single example; for several, extract each with its own box"
            )

        def describe(example: Any) -> Description:
            if isinstance(example, ColorQuery):
                raise UsageError("a ColorQuery is no example; beside one, pass it as colors=")
            if isinstance(example, Sketch):
                raise UsageError("a Sketch is a query of its own, and cannot be one of a list")
            if isinstance(example, Description) and box is None:
                return example
            descriptor = as_descriptor(example)
            if descriptor is None and not isinstance(example, Stored | Description):
                describer = Describer(self.fex, self.embedder() if embeds else None)
                return describer.one(example, channel_order, box)
            if box is not None:
                raise UsageError("a box needs the picture itself, not its descriptor or its id")
            return Description(descriptor) if descriptor else self.look_up(example.id)

        return [describe(example) for example in examples]


def checked_meaning(meaning: Any, default: float = DEFAULT_MEANING) -> float:
    """The embedding's share, or the default one."""
    if not (meaning is None or (isinstance(meaning, Real) and 0 <= float(meaning) <= 1)):
        raise UsageError(f"meaning must be a number from 0 to 1, not {meaning!r:.60}")
    return default if meaning is None else float(meaning)


def _looks_and_kind(looks: ExampleScorer, kind: EmbeddingScorer, meaning: float) -> Mix:
    parts = [Ingredient("color", 1 - meaning, looks), Ingredient("meaning", meaning, kind)]
    summary = looks.vector() * np.float32((1 - meaning) / meaning)
    return Mix(parts, [Lead(kind, kind.vector(summary))])


def _thing_in_colors(thing: Scorer, colors: Scorer, meaning: float) -> Mix:
    parts = [Ingredient("color", 1 - meaning, colors), Ingredient("meaning", meaning, thing)]
    return Mix(parts, [Lead(scorer, scorer.vector()) for scorer in (thing, colors)])


def scorer_for(
    fex: Extractor,
    query: Query,
    weights: Weights | None = None,
    box: Box | None = None,
    channel_order: ChannelOrder = "rgb",
) -> Any:
    """The one scorer of a query that stands outside any collection."""
    mix = QueryReader(fex).read(query, weights=weights, box=box, channel_order=channel_order)
    return mix.parts[0].scorer
