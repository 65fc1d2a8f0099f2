"""Reorder a shortlist by its own neighborhoods.

Pictures of one thing lie near each other, though not all of them lie near the query. So each row
is linked to its nearest neighbors, and the query's likeness spreads along the links (manifold
ranking: Zhou, Weston, Gretton, Bousquet and Schölkopf, 2003).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.extractor import Floats, Records

CONTEXT_SIZE = 300  # rows
_SAME = 1e-4  # a row this near is the query itself, and stays first


@dataclass(frozen=True)
class Diffusion:
    """One setting for all kinds of picture."""

    candidates: int = 16  # of a row's neighbors by their vectors, which are then scored exactly
    neighbors: int = 8  # that it is linked to
    closest: int = 3  # whose mean distance is its usual one
    sharpness: float = 1.5  # of a link's fall with distance, against the two rows' usual distances
    query_sharpness: float = 3.0  # the same, of the likeness that a row starts with
    one_sided: float = 0.3  # what a link counts if only one of its rows chose the other
    damping: float = 0.85  # the share of likeness that a row passes on
    modesty: float = 0.25  # the power of its links' sum by which a row's likeness is divided
    steps: int = 20


@runtime_checkable
class Pairwise(Protocol):
    """A scorer that can compare two rows, as it compares the query with one."""

    def vectors(self, records: Records) -> Floats:
        """Their inner products are high where `between` is low."""

    def between(self, record: Records, records: Records) -> Floats: ...


class Measure(NamedTuple):
    """One part of the distance between rows, and the rows' records for it."""

    weight: float
    scorer: Pairwise
    records: Records


def context_order(distances: Floats, measures: Sequence[Measure]) -> NDArray[np.intp]:
    """The new order of rows that lie at these ascending distances from the query."""
    setting = Diffusion()
    if len(distances) <= 2:
        return np.arange(len(distances))
    counted = [measure for measure in measures if measure.weight]
    return diffuse(distances, *neighbors(counted, setting.candidates), setting)


def neighbors(measures: Sequence[Measure], count: int) -> tuple[NDArray[np.intp], Floats]:
    """For each row, the `count` others whose vectors are nearest, and their true distances."""
    vectors = np.hstack([m.weight**0.5 * m.scorer.vectors(m.records) for m in measures])
    gaps = -np.vecdot(vectors[:, None], vectors)  # `@` would wake the threads of BLAS
    np.fill_diagonal(gaps, np.inf)
    count = min(count, len(gaps) - 1)
    others = np.argpartition(gaps, count - 1, axis=1)[:, :count]
    distances = np.zeros(others.shape, np.float32)
    for weight, scorer, records in measures:
        pairs = zip(records, others, strict=True)
        distances += weight * np.array([scorer.between(one, records[near]) for one, near in pairs])
    return others, distances


def diffuse(
    from_query: Floats, others: NDArray[np.intp], distances: Floats, setting: Diffusion
) -> NDArray[np.intp]:
    """Row i lies at `from_query[i]` from the query, and at `distances[i]` from `others[i]`."""
    rows, links = len(from_query), min(setting.neighbors, others.shape[1])
    nearest = np.argsort(distances, axis=1, stable=True)[:, :links]
    others = np.take_along_axis(others, nearest, axis=1)
    distances = np.take_along_axis(distances, nearest, axis=1)
    usual = distances[:, : setting.closest].mean(axis=1) + 1e-6
    chosen = np.zeros((rows, rows), np.float32)
    strength = np.exp(-setting.sharpness * distances**2 / (usual[:, None] * usual[others]))
    np.put_along_axis(chosen, others, strength, axis=1)
    mutual, either = np.minimum(chosen, chosen.T), np.maximum(chosen, chosen.T)
    graph = mutual + setting.one_sided * (either - mutual)
    linked = graph.sum(axis=1) + np.float32(1e-9)
    graph *= setting.damping * linked**-0.5 * linked[:, None] ** -0.5

    own = from_query[int(from_query[0] <= _SAME) :][: setting.closest].mean() + 1e-6
    likeness = start = np.exp(-setting.query_sharpness * from_query**2 / (own * usual))
    for _ in range(setting.steps):
        likeness = start + np.vecdot(graph, likeness)
    likeness = np.where(from_query > _SAME, likeness / linked**setting.modesty, np.inf)
    return np.argsort(-likeness, stable=True)
