"""Search by meaning: the cosine distance between embeddings.

The space's vector is the embedding followed by the summary. The best rows under a mix of both are
seldom the very best under either, so one query that mixes both finds them far sooner than two.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from proxhist_index.search.spaces import Derived, Material, QueryKind
from proxhist_plugin import Extractor
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.embedder import STORED
from proxhist_plugin.extractor import Floats, Records
from proxhist_plugin.store import Space
from proxhist_plugin.support.simd import convert, load, muladd, splat, total

_LANES = 16
_STEPS = 32767  # a record is the unit vector in int16, padded to whole `_LANES`


def _space(fex: Extractor, embedding: dict[str, Any] | None) -> Space | None:
    if not embedding:
        return None
    length = embedding["dimension"]
    version = f"1-{fex.summary_version}"
    return Space(length + fex.summary_length, 2 * _padded(length), version, optional=True)


def _derive(rows: Material, space: Space) -> Derived:
    length = space.dimension - rows.fex.summary_length
    units = _units(rows.embeddings, length)
    present = np.count_nonzero(units, axis=1) > 0
    vectors = np.hstack([units, rows.summaries])
    vectors[present] *= np.float32(0.5**0.5)
    return Derived(vectors, _records(units), present)


KIND = QueryKind("embedding", _space, _derive)


class EmbeddingScorer:
    """1 less the cosine, or its mean over several examples. A row without a vector is at 1."""

    space = KIND.name

    def __init__(self, embeddings: Sequence[bytes], summary_length: int) -> None:
        self._length, self._summary_length = len(embeddings[0]) // STORED.itemsize, summary_length
        units = _units(embeddings, self._length)
        self._mean, self._records = units.mean(axis=0), _records(units)

    def records(self, embeddings: Sequence[bytes | None]) -> Records:
        return _records(_units(embeddings, self._length))

    def vector(self, summary: Floats | None = None) -> Floats:
        """`summary` is what the other half of the space is asked for, at its own weight."""
        other = np.zeros(self._summary_length, np.float32) if summary is None else summary
        joint = np.concatenate([self._mean, other])
        return joint / max(float(np.linalg.norm(joint)), 1e-12)

    def shortlist_size(self, k: int) -> int:
        return 300 + 3 * k

    def distances(self, records: Records, k: int | None = None) -> Floats:
        first, *others = (self.between(example, records) for example in self._records)
        return np.mean([first, *others], axis=0) if others else first

    def penalties(self, records: Records) -> None:
        return None

    def vectors(self, records: Records) -> Floats:
        return np.divide(records.view(np.int16), _STEPS, dtype=np.float32)

    def between(self, record: Records, records: Records) -> Floats:
        """The distances from one row to others."""
        return _cosine_distances(frozen(record).view(np.int16), frozen(records).view(np.int16))


def _padded(length: int) -> int:
    return -(-length // _LANES) * _LANES


def _units(embeddings: Sequence[bytes | None], length: int) -> Floats:
    """Unit vectors, and zeros for a row whose embedding is missing or unusable."""
    blank = bytes(length * STORED.itemsize)
    stored = b"".join(data if data and len(data) == len(blank) else blank for data in embeddings)
    vectors = np.frombuffer(stored, STORED).reshape(-1, length).astype(np.float64)
    with np.errstate(invalid="ignore"):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.nan_to_num(units).astype(np.float32)


def _records(units: Floats) -> Records:
    steps = np.zeros((len(units), _padded(units.shape[1])), np.int16)
    steps[:, : units.shape[1]] = np.rint(units * _STEPS)
    return steps.view(np.uint8)


@kernel
def _cosine_distances(query: Any, rows: Any) -> Floats:
    """As half the squared gap between unit vectors, so that equal ones give exactly 0."""
    out = np.empty(len(rows), np.float32)
    for n in range(len(rows)):
        gaps = ours = theirs = splat(np.float32(0), _LANES)
        for at in range(0, len(query), _LANES):
            a = convert(load(query, at, _LANES), np.float32)
            b = convert(load(rows, n * len(query) + at, _LANES), np.float32)
            gaps, ours, theirs = (
                muladd(a - b, a - b, gaps),
                muladd(a, a, ours),
                muladd(b, b, theirs),
            )
        both = total(ours) > 0 and total(theirs) > 0
        out[n] = total(gaps) * np.float32(0.5 / _STEPS**2) if both else np.float32(1)
    return out
