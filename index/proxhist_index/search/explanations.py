"""Why a picture lies where it does from a query: which colors matched which, and what did not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_index.search.colors import ColorScorer, SubjectColorScorer
from proxhist_index.search.embedding import EmbeddingScorer
from proxhist_index.search.example import ExampleScorer
from proxhist_index.search.mix import Mix
from proxhist_index.search.queries import Query, scorer_for
from proxhist_index.search.sketch import SketchScorer
from proxhist_plugin import Descriptor, Extractor, Penalties, get_extractor
from proxhist_plugin.color.palettes import Swatch, swatches
from proxhist_plugin.color.records import fields
from proxhist_plugin.color.scoring import ColorMatcher
from proxhist_plugin.color.transport import cheapest_plan
from proxhist_plugin.describing import Description
from proxhist_plugin.descriptor import as_descriptor
from proxhist_plugin.extractor import Floats, HasMatches, Records
from proxhist_plugin.loading import Box, ChannelOrder, Source
from proxhist_plugin.penalties import Weights
from proxhist_plugin.support.notebook import Drawn

_LEAST_SIMILARITY = np.float32(0.1)  # of a match
_LEAST_WEIGHT = 1e-4
_SENTENCES = {
    "contains": "{colors} covers {amount}, with near shades counted in part",
    "consists": "{amount} alike to {colors} in their shares",
    "within": "{amount} lies within {colors}",
    "exclude": "{colors} is excluded, and covers {amount}",
    "next_to": "{colors} should touch, and their contact is {amount}",
    "apart_from": "{colors} should lie apart, and their contact is {amount}",
}


@dataclass(frozen=True, slots=True)
class Match:
    """Two colors that were paired, by their places in `Explanation.query` and `.picture`."""

    query: int
    picture: int
    weight: float  # the share of each side that the pair takes up
    similarity: float  # from 0 to 1


@dataclass(frozen=True, slots=True)
class ColorCondition:
    """One thing that a `ColorQuery` asks for, and how the picture answers. `str()` words it."""

    kind: str  # "contains", "consists", "within", "exclude", "next_to" or "apart_from"
    colors: tuple[str, ...]  # as the query wrote them
    amount: float  # from 0 to 1: a share of the picture, a likeness, or how much two colors touch
    holds: bool

    def __str__(self) -> str:
        amount = f"{self.amount:.1%}" if 0 < self.amount < 0.1 else f"{self.amount:.0%}"
        return _SENTENCES[self.kind].format(colors=" and ".join(self.colors), amount=amount)


@dataclass(frozen=True)
class Explanation(Drawn):
    """A distance, and the colors behind it. A color's matches and its unmatched part make it up.

    The colors are empty if the extractor lacks the capability "matches". The distance is
    infinite for a picture that the query rules out.
    """

    distance: float
    penalties: Penalties | None
    query: tuple[Swatch, ...] = ()
    picture: tuple[Swatch, ...] = ()
    matches: tuple[Match, ...] = ()  # heaviest first
    unmatched_query: tuple[float, ...] = ()
    unmatched_picture: tuple[float, ...] = ()
    conditions: tuple[ColorCondition, ...] = ()  # of a `ColorQuery`
    parts: dict[str, float] | None = None  # as in a `Hit`; all else is of the "color" part

    @property
    def matched(self) -> float | None:
        """The share of the picture that is paired with the query's colors, if it has any."""
        return min(round(sum(m.weight for m in self.matches), 6), 1.0) if self.query else None


def explain(
    query: Query,
    picture: Source | Descriptor,
    extractor: Extractor | None = None,
    *,
    weights: Weights | None = None,
    box: Box | None = None,
    channel_order: ChannelOrder = "rgb",
) -> Explanation:
    """Compare a picture with others, a `ColorQuery` or a `Sketch`. `box` is the query's."""
    fex = extractor or get_extractor()
    scorer = scorer_for(fex, query, weights, box, channel_order)
    given: Any = picture
    return explain_with(
        scorer, as_descriptor(given) or fex.extract(given, channel_order=channel_order)
    )


def explain_row(mix: Mix, picture: Description) -> Explanation:
    """For a stored picture, which may have an embedding."""
    records = mix.records([picture.descriptor], [picture.embedding])
    first, distance = mix.parts[0].scorer, float(mix.distances(records)[0])
    if isinstance(first, EmbeddingScorer):
        return Explanation(distance, None)
    parts = mix.details(records)[0][1]
    return replace(explain_with(first, picture.descriptor), distance=distance, parts=parts)


def explain_with(scorer: Any, picture: Descriptor) -> Explanation:
    """`scorer` is any that can make its records from a descriptor."""
    records = scorer.records([picture])
    distance, parts = float(scorer.distances(records)[0]), scorer.penalties(records)
    why = Explanation(distance, None if parts is None else Penalties(*parts[0].tolist()))
    if isinstance(scorer, SubjectColorScorer):
        return _by_color(why, ColorMatcher(scorer.query.of_subject()), records)
    if isinstance(scorer, ColorScorer):
        return _by_color(why, scorer, records)
    if isinstance(scorer, SketchScorer) and distance < np.inf:
        inks, under, shares, alike = scorer.beneath(picture)
        return _paired(why, swatches(inks, shares), swatches(under, shares), np.diag(alike))
    if isinstance(scorer, ExampleScorer) and "matches" in scorer.fex.capabilities():
        return _by_example(why, scorer, picture)
    return why


def _by_example(why: Explanation, scorer: ExampleScorer, picture: Descriptor) -> Explanation:
    """Several examples stand side by side, each with an equal share."""
    fex: HasMatches = scorer.fex.require("matches")
    ours, theirs, similarities = zip(
        *(fex.match_colors(example, picture) for example in scorer.examples), strict=True
    )
    colors = np.vstack(ours)
    query = swatches(colors[:, :3], colors[:, 3] / len(ours))
    shown = swatches(theirs[0][:, :3], theirs[0][:, 3])
    similarity = np.vstack(similarities)
    # Two colors of one name can always pair, so no name is left over on both sides.
    one_name = np.array([[a.name == b.name for b in shown] for a in query])
    similarity[one_name] = np.maximum(similarity[one_name], _LEAST_SIMILARITY)
    return _paired(why, query, shown, similarity)


def _by_color(why: Explanation, matcher: ColorMatcher, records: Records) -> Explanation:
    """Colors that the query gives no share, such as excluded ones, are only in the conditions."""
    rows, wanted = fields(records), matcher.query.colors or matcher.query.wanted
    area = matcher.areas(rows)[0]
    used = [c for c in np.argsort(-area, stable=True) if area[c] > 0]
    similarity = np.array([matcher.compare(color, rows)[0][0, used] for color, _ in wanted])
    shares: Any = [share for _, share in wanted]
    if matcher.query.mode == "within":  # any proportions will do, so take the picture's
        inside = area[used] * (similarity.max(axis=0) >= _LEAST_SIMILARITY)
        shares = np.bincount(similarity.argmax(axis=0), inside, len(wanted))
    named = zip(wanted, swatches([color.rgb for color, _ in wanted], shares), strict=True)
    query = [replace(swatch, name=color.region or swatch.name) for (color, _), swatch in named]
    conditions = tuple(
        ColorCondition(
            p.kind, tuple(c.text for c in p.colors), float(p.amount[0]), bool(p.holds[0])
        )
        for p in matcher.parts(records)
    )
    shown = swatches(rows["rgb"][0, used], area[used])
    return _paired(replace(why, conditions=conditions), query, shown, similarity)


def _paired(
    why: Explanation, query: Sequence[Swatch], picture: Sequence[Swatch], similarity: Floats
) -> Explanation:
    """Pair the two sides' shares so that as much as possible is alike."""
    ours, theirs = (np.array([swatch.weight for swatch in side]) for side in (query, picture))
    flow: NDArray[np.float64] = np.zeros((len(query), len(picture)))
    if query:
        alike = similarity >= _LEAST_SIMILARITY
        # One more row, which is like nothing, takes what the query's shares leave of the picture.
        demands = np.append(ours, max(theirs.sum() - ours.sum(), 0))
        costs = np.pad(1 - similarity * alike, ((0, 1), (0, 0)), constant_values=1)
        flow = cheapest_plan(demands, theirs, costs)[:-1]
        flow *= alike & (flow >= _LEAST_WEIGHT)
    matches = [
        Match(i, j, float(flow[i, j]), float(similarity[i, j]))
        for i, j in np.argwhere(flow).tolist()
    ]
    return replace(
        why,
        query=tuple(query),
        picture=tuple(picture),
        matches=tuple(sorted(matches, key=lambda match: -match.weight)),
        unmatched_query=tuple(np.maximum(ours - flow.sum(axis=1), 0).round(6).tolist()),
        unmatched_picture=tuple(np.maximum(theirs - flow.sum(axis=0), 0).round(6).tolist()),
    )
