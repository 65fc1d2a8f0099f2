"""The retrieval figures, by hand and against their definitions."""

import tracemalloc

import numpy as np
import pytest

from proxhist_index.evaluation.metrics import RECALL_STEPS, score_matrix, score_queries, shares_won


def on_a_line(*places):
    return np.abs(np.subtract.outer(places, places)).astype(np.float32)


def by_definition(distances, labels, k):
    largest, nmrr, average, at_k, curves = max(map(labels.count, labels)), [], [], [], []
    for q, row in enumerate(distances):
        order = sorted(range(len(row)), key=lambda n: (row[n], n))
        ranks = [rank for rank, n in enumerate(order, 1) if labels[n] == labels[q]]
        window = min(4 * len(ranks), 2 * largest)
        mean_rank = np.mean([rank if rank <= window else 1.25 * window for rank in ranks])
        nmrr.append((mean_rank - 0.5 - len(ranks) / 2) / (1.25 * window - 0.5 - len(ranks) / 2))
        if len(ranks) > 1:
            hits = np.array([labels[n] == labels[q] for n in order if n != q])
            found = hits.cumsum()
            precision = found / np.arange(1, len(hits) + 1)
            average.append(precision[hits].mean())
            at_k.append(precision[k - 1])
            reached = [found * RECALL_STEPS >= s * found[-1] for s in range(RECALL_STEPS + 1)]
            curves.append([precision[where].max() for where in reached])
    return nmrr, np.mean(average), np.mean(at_k), np.mean(curves, axis=0)


def test_a_perfect_ranking():
    metrics = score_matrix(on_a_line(0, 1, 10, 11), list("aabb"), k=1)
    assert (metrics.anmrr, metrics.map, metrics.precision_at_k) == (0, 1, 1)


def test_by_hand():
    """Apart from the query, the one relevant picture comes 2nd, 3rd, 2nd (by a tie) and 2nd."""
    metrics = score_matrix(on_a_line(0, 3, 4, 8), list("abab"), k=2)
    assert metrics.nmrr.tolist() == pytest.approx([0.5 / 3.5, 1 / 3.5, 0.5 / 3.5, 0.5 / 3.5])
    assert metrics.map == pytest.approx((1 / 2 + 1 / 3 + 1 / 2 + 1 / 2) / 4)
    assert metrics.precision_at_k == 3 / 8


@pytest.mark.parametrize("levels", [2, 10, 10_000])
@pytest.mark.parametrize("workers", [1, 3])
def test_against_the_definitions_with_ties_negatives_and_lone_pictures(levels, workers):
    rng = np.random.default_rng(levels)
    labels = [*rng.geometric(0.2, 80).tolist(), -1]
    distances = rng.integers(-levels, levels, (81, 81)) * rng.choice([-0.25, 0.25], (81, 81))
    metrics = score_matrix(distances, labels, k=5, workers=workers)
    found = metrics.nmrr, metrics.map, metrics.precision_at_k, metrics.precisions
    for figure, expected in zip(found, by_definition(distances, labels, 5), strict=True):
        assert figure == pytest.approx(expected)


def test_tied_rivals_split_a_query():
    assert shares_won([np.array([0, 0.5, 0.2, 1]), np.array([0, 0.6, 0.3, 0.9])]) == [0.625, 0.375]


def test_memory_does_not_grow_with_the_square():
    places = np.random.default_rng(0).random(3000, np.float32)
    tracemalloc.start()
    score_queries(lambda q: np.abs(places - places[q]), np.arange(3000) % 2, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2 / 2
