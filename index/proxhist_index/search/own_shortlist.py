"""Rerank a shortlist that somebody else made, by the descriptors stored beside it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_index.lookup import quick_extractor
from proxhist_index.search.colors import SubjectColorScorer
from proxhist_index.search.mix import Mix
from proxhist_index.search.queries import Query, QueryReader
from proxhist_plugin import Descriptor, DescriptorError, Extractor, Penalties, UsageError
from proxhist_plugin.color import ColorQuery
from proxhist_plugin.loading import Box, ChannelOrder
from proxhist_plugin.penalties import Weights
from proxhist_plugin.settings import measuring_values

StoredDescriptor = bytes | bytearray | memoryview | Descriptor | None


@dataclass(frozen=True, slots=True)
class Ranked:
    """One candidate. `index` is its place in the shortlist as given; a lower `score` is better."""

    index: int
    score: float
    distance: float | None
    penalties: Penalties | None

    @property
    def missing(self) -> bool:
        """Whether the candidate came without a descriptor."""
        return self.distance is None


def rerank(
    query: Query | None,
    descriptors: Iterable[StoredDescriptor],
    *,
    colors: ColorQuery | None = None,
    distances: Iterable[float] | None = None,
    similarities: Iterable[float] | None = None,
    color_weight: float = 0.5,
    extractor: Extractor | None = None,
    weights: Weights | None = None,
    box: Box | None = None,
    channel_order: ChannelOrder = "rgb",
) -> list[Ranked]:
    """Order candidates by their likeness to a picture, a descriptor, a `ColorQuery` or a `Sketch`.

    Alone, the score is the distance, and candidates without a descriptor come last. With the
    host's `distances` or `similarities`, each side becomes standard scores z over this shortlist:

        score = color_weight · z(our distance) + (1 − color_weight) · z(the host's distance)

    A similarity counts as its negative, and a missing descriptor as average, z = 0. Equal scores
    keep the host's order. By default the extractor is the one that made the descriptors.

    A candidate that shows an excluded color comes last, at an infinite distance. With `colors`,
    our distance is that of the subject from those colors, the kind of thing comes from the host's
    distances or else from the example, and a candidate without those colors is left out.
    """
    candidates = [_parse(index, data) for index, data in enumerate(descriptors)]
    host = _host_distances(distances, similarities, len(candidates))
    if not 0 <= color_weight <= 1:
        raise UsageError(f"color_weight must be from 0 to 1, not {color_weight!r}")
    present = np.flatnonzero([candidate is not None for candidate in candidates])
    described = [candidate for candidate in candidates if candidate]
    scores = np.full(len(candidates), np.inf if host is None or colors else 0.0)
    kept = np.ones(len(candidates), np.bool_)
    found: dict[int, tuple[float, Penalties | None]] = {}
    if described:
        fex = extractor or _maker(described[0])
        if isinstance(colors, ColorQuery) and (query is None or host is not None):
            mix = Mix.of(SubjectColorScorer(fex, colors))
        else:
            options: Any = {"weights": weights, "box": box, "channel_order": channel_order}
            meaning = 1 - color_weight if colors else None
            mix = QueryReader(fex).read(query, colors=colors, meaning=meaning, **options)
        records = mix.records(described)
        ours, trios = mix.distances(records), [trio for trio, _ in mix.details(records)]
        found = dict(zip(present.tolist(), zip(ours.tolist(), trios, strict=True), strict=True))
        kept[present] = ours < np.inf
        scores[~kept] = np.inf
        present, ours = present[ours < np.inf], ours[ours < np.inf]
        scores[present] = ours if host is None else color_weight * _standard_scores(ours)
    if host is not None:
        scores[kept] += (1 - color_weight) * _standard_scores(host[kept])
    order = np.argsort(scores, kind="stable")
    return [
        Ranked(index, float(scores[index]), *found.get(index, (None, None)))
        for index in (order[kept[order]] if colors else order).tolist()
    ]


def _parse(index: int, data: StoredDescriptor) -> Descriptor | None:
    if isinstance(data, bytes | bytearray | memoryview):
        try:
            return Descriptor.from_bytes(bytes(data)) if data else None
        except DescriptorError as error:
            raise DescriptorError(f"candidate {index}: {error}") from error
    if data is None or isinstance(data, Descriptor):
        return data
    raise UsageError(
        f"candidate {index} must be descriptor bytes, or None if it has none yet, "
        f"not {type(data).__name__}"
    )


def _maker(descriptor: Descriptor) -> Extractor:
    names = measuring_values(quick_extractor(descriptor.extractor).settings)
    return quick_extractor(
        descriptor.extractor, dict(zip(names, descriptor.settings, strict=False))
    )


def _host_distances(
    distances: Iterable[float] | None, similarities: Iterable[float] | None, count: int
) -> NDArray[np.float64] | None:
    if distances is not None and similarities is not None:
        raise UsageError("pass the host's distances or its similarities, not both")
    given = similarities if distances is None else distances
    if given is None:
        return None
    name = "similarities" if distances is None else "distances"
    try:
        values = np.array([float(value) for value in given])
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} must be numbers, one for each candidate ({error})") from error
    if len(values) != count:
        raise UsageError(f"there are {len(values)} {name} for {count} candidates")
    if not np.isfinite(values).all():
        raise UsageError(f"{name} must be finite, not {values[~np.isfinite(values)][0]}")
    return -values if distances is None else values


def _standard_scores(values: NDArray[Any]) -> NDArray[np.float64]:
    if len(values) == 0 or values.min() == values.max():
        return np.zeros(len(values))
    wide = values.astype(np.float64)
    return (wide - wide.mean()) / wide.std()
