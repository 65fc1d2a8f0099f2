"""Cluster rows with alike signatures in n log n time, however many rows are alike.

A random projection tree halves the keys until a leaf is small, and only rows that share a leaf are
compared. A copy lies so near its original that few cuts part them, and each tree cuts elsewhere.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_index.copies.signatures import KEY, are_alike, keys_are_near
from proxhist_plugin.compiled import kernel
from proxhist_plugin.extractor import Floats
from proxhist_plugin.support.simd import load, total
from proxhist_plugin.support.threads import map_in_order

Numbers = NDArray[np.int64]

_TREES = 8
_LEAF = 128


def cluster_numbers(
    keys: Floats, signatures: Any, threshold: float, workers: int | None
) -> Numbers:
    """For each row, the first row of its cluster: all that a chain of alike pairs reaches."""
    parent = np.arange(len(keys))
    trees = range(_TREES if len(keys) > _LEAF else 1)
    for leaves in map_in_order(lambda seed: list(_leaves(keys, seed)), trees, workers):
        for leaf in leaves:
            _join(keys[leaf], signatures[leaf], leaf, threshold, parent)
    while not np.array_equal(parent, above := parent[parent]):
        parent = above
    return parent


def _leaves(keys: Floats, seed: int) -> Iterator[Numbers]:
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(keys))
    nodes = [rows]
    while nodes:
        node = nodes.pop()
        if len(node) <= _LEAF:
            yield node
            continue
        # Two members tell where this node is wide. They may be equal, and the rest must not tie.
        a, b = keys[node[rng.integers(len(node), size=2)]]
        direction = a - b + np.float32(0.01) * rng.standard_normal(KEY, np.float32)
        half = len(node) // 2
        node[:] = node[np.argpartition(_project(keys, node, direction), half)]
        nodes += [node[:half], node[half:]]


@kernel
def _project(keys: Floats, rows: Numbers, direction: Floats) -> Floats:
    out = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        out[i] = total(load(keys, rows[i] * KEY, KEY) * load(direction, 0, KEY))
    return out


@kernel
def _root(parent: Numbers, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row


@kernel
def _join(keys: Floats, signatures: Any, rows: Numbers, threshold: float, parent: Numbers) -> None:
    """Unite the clusters of a leaf's alike rows. Rows of one cluster are not compared again."""
    for i in range(len(rows)):
        for j in range(i):
            allowed = threshold**2 * (signatures[i].contrast + signatures[j].contrast) / 2 + 1e-6
            if keys_are_near(keys, i, j, allowed):
                a, b = _root(parent, rows[i]), _root(parent, rows[j])
                if a != b and are_alike(signatures[i], signatures[j], threshold):
                    parent[max(a, b)] = min(a, b)
