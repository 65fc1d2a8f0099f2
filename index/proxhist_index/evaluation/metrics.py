"""Retrieval figures. Every picture is a query, and the pictures of its class are relevant."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proxhist_plugin.support.threads import map_in_order

T = TypeVar("T")

RECALL_STEPS = 20
RECALLS = np.linspace(0, 1, RECALL_STEPS + 1)


@dataclass(frozen=True, eq=False)
class Metrics:
    """ANMRR counts the query as relevant, as MPEG-7 does.

    The other figures leave the query out, and so pass over one that is alone in its class.
    """

    nmrr: NDArray[np.float64]  # of each query: 0 is perfect, 1 finds nothing
    map: float
    precision_at_k: float
    precisions: NDArray[np.float64]  # interpolated, at each of RECALLS

    @property
    def anmrr(self) -> float:
        return float(self.nmrr.mean())


def fixed_shuffle(items: Sequence[T]) -> list[T]:
    """Ties go by position, so pictures in class order would be rewarded for tying."""
    return [items[i] for i in np.random.default_rng(0).permutation(len(items))]


def score_matrix(
    distances: NDArray[np.floating[Any]], labels: ArrayLike, k: int = 10, workers: int | None = 1
) -> Metrics:
    """The figures of a square matrix, whose row q holds the distances from picture q."""
    return score_queries(distances.__getitem__, labels, k, workers)


def score_queries(
    distances_from: Callable[[int], NDArray[np.floating[Any]]],
    labels: ArrayLike,
    k: int = 10,
    workers: int | None = None,
) -> Metrics:
    """The figures, from one row of distances at a time. Some class must hold two pictures."""
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    largest, k = sizes.max(), min(k, len(classes) - 1)

    def judge(query: int) -> tuple[float, NDArray[np.float64] | None]:
        order = _nearest_first(distances_from(query))
        ranks = np.flatnonzero(classes[order] == classes[query]) + 1
        (own,) = ranks[order[ranks - 1] == query]
        others = ranks[ranks != own]
        figures = _precisions(others - (others > own), k) if len(others) else None
        return nmrr(ranks, largest), figures

    judged = list(map_in_order(judge, range(len(classes)), workers))
    means = np.mean([figures for _, figures in judged if figures is not None], axis=0)
    nmrrs = np.array([own for own, _ in judged])
    return Metrics(nmrrs, float(means[0]), float(means[1]), means[2:])


def shares_won(nmrrs: Sequence[NDArray[np.float64]]) -> list[float]:
    """For each rival, the share of queries on which its NMRR is lowest. Tied rivals split one."""
    wins = np.array(nmrrs) == np.min(nmrrs, axis=0)
    return (wins / wins.sum(axis=0)).mean(axis=1).tolist()


def _nearest_first(distances: NDArray[np.floating[Any]]) -> NDArray[np.int64]:
    """A stable argsort as float32. Sorting distance and position as one integer is far quicker."""
    bits = (distances.astype(np.float32) + 0).view(np.int32).astype(np.int64)  # -0 becomes 0
    rising = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    return np.sort(rising << 32 | np.arange(len(bits))) & 0xFFFFFFFF


def nmrr(ranks: NDArray[np.int64], largest_class: int) -> float:
    """MPEG-7's normalized modified retrieval rank."""
    window = min(4 * len(ranks), 2 * largest_class)
    miss, perfect = 1.25 * window, (1 + len(ranks)) / 2
    return (np.where(ranks > window, miss, ranks).mean() - perfect) / (miss - perfect)


def _precisions(ranks: NDArray[np.int64], k: int) -> NDArray[np.float64]:
    """Average precision, precision at k, then the best precision from each of RECALLS on."""
    at_hits = np.arange(1, len(ranks) + 1) / ranks
    best_from = np.maximum.accumulate(at_hits[::-1])[::-1]
    hits_needed = -(-np.arange(RECALL_STEPS + 1) * len(ranks) // RECALL_STEPS)
    curve = best_from[np.maximum(hits_needed, 1) - 1]
    return np.concatenate([[at_hits.mean(), np.count_nonzero(ranks <= k) / k], curve])
