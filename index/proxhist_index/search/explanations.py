"""Why a picture lies where it does from a query: which colors matched which, and what did not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_index.inputs import as_descriptor
from proxhist_index.search.colors import ColorScorer
from proxhist_index.search.example import ExampleScorer
from proxhist_index.search.queries import Query, scorer_for
from proxhist_plugin import Descriptor, Extractor, Penalties, get_extractor
from proxhist_plugin.color.palettes import Swatch, swatches
from proxhist_plugin.color.records import areas, fields
from proxhist_plugin.color.transport import cheapest_plan
from proxhist_plugin.extractor import Floats, HasMatches, Records
from proxhist_plugin.loading import Box, ChannelOrder, Source
from proxhist_plugin.penalties import Weights

_LEAST_SIMILARITY = 0.1  # of a match
_LEAST_WEIGHT = 1e-4


@dataclass(frozen=True, slots=True)
class Match:
    """Two colors that were paired, by their places in `Explanation.query` and `.picture`."""

    query: int
    picture: int
    weight: float  # the share of each side that the pair takes up
    similarity: float  # from 0 to 1


@dataclass(frozen=True)
class Explanation:
    """A distance, and the colors behind it. A color's matches and its unmatched part make it up.

    The colors are empty if the extractor lacks the capability "matches".
    """

    distance: float
    penalties: Penalties | None
    query: tuple[Swatch, ...] = ()
    picture: tuple[Swatch, ...] = ()
    matches: tuple[Match, ...] = ()  # heaviest first
    unmatched_query: tuple[float, ...] = ()
    unmatched_picture: tuple[float, ...] = ()


def explain(
    query: Query,
    picture: Source | Descriptor,
    extractor: Extractor | None = None,
    *,
    weights: Weights | None = None,
    box: Box | None = None,
    channel_order: ChannelOrder = "rgb",
) -> Explanation:
    """Compare a picture with another, several, or a `ColorQuery`. `box` is the query's."""
    fex = extractor or get_extractor()
    scorer = scorer_for(fex, query, weights, box, channel_order)
    given: Any = picture
    return explain_with(
        scorer, as_descriptor(given) or fex.extract(given, channel_order=channel_order)
    )


def explain_with(scorer: ExampleScorer | ColorScorer, picture: Descriptor) -> Explanation:
    records = scorer.records([picture])
    distance, parts = float(scorer.distances(records)[0]), scorer.penalties(records)
    penalties = None if parts is None else Penalties(*parts[0].tolist())
    if isinstance(scorer, ColorScorer):
        return _paired(distance, penalties, *_asked_colors(scorer, records))
    if "matches" not in scorer.fex.capabilities():
        return Explanation(distance, penalties)
    return _paired(distance, penalties, *_example_colors(scorer, picture))


Sides = tuple[Sequence[Swatch], Sequence[Swatch], Floats]  # and each pair's similarity


def _example_colors(scorer: ExampleScorer, picture: Descriptor) -> Sides:
    """Several examples stand side by side, each with an equal share."""
    fex: HasMatches = scorer.fex.require("matches")
    ours, theirs, similarity = zip(
        *(fex.match_colors(example, picture) for example in scorer.examples), strict=True
    )
    colors = np.vstack(ours)
    query = swatches(colors[:, :3], colors[:, 3] / len(ours))
    return query, swatches(theirs[0][:, :3], theirs[0][:, 3]), np.vstack(similarity)


def _asked_colors(scorer: ColorScorer, records: Records) -> Sides:
    """Excluded colors take no share, so they are not listed."""
    rows, wanted = fields(records), scorer.query.wanted
    area = areas(rows, scorer.query.ignore_background)[0]
    used = [c for c in np.argsort(-area, stable=True) if area[c] > 0]
    similarity = np.array([scorer.compare(color, rows)[0][0, used] for color, _ in wanted])
    query = swatches([color.rgb for color, _ in wanted], [share for _, share in wanted])
    return query, swatches(rows["rgb"][0, used], area[used]), similarity


def _paired(
    distance: float,
    penalties: Penalties | None,
    query: Sequence[Swatch],
    picture: Sequence[Swatch],
    similarity: Floats,
) -> Explanation:
    """Pair the two sides' shares so that as much as possible is alike."""
    ours, theirs = (np.array([swatch.weight for swatch in side]) for side in (query, picture))
    flow: NDArray[np.float64] = np.zeros((len(query), len(picture)))
    if query:
        alike = similarity >= _LEAST_SIMILARITY
        flow = cheapest_plan(ours, theirs, 1 - similarity * alike)
        flow *= alike & (flow >= _LEAST_WEIGHT)
    matches = [
        Match(i, j, float(flow[i, j]), float(similarity[i, j]))
        for i, j in np.argwhere(flow).tolist()
    ]
    return Explanation(
        distance,
        penalties,
        tuple(query),
        tuple(picture),
        tuple(sorted(matches, key=lambda match: -match.weight)),
        tuple(np.maximum(ours - flow.sum(axis=1), 0).round(6).tolist()),
        tuple(np.maximum(theirs - flow.sum(axis=0), 0).round(6).tolist()),
    )
