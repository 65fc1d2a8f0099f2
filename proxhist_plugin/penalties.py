"""The three penalties of a pair, and the weights that a query gives them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.errors import UsageError

MEANINGS = {
    "mismatch": "colors that find no match",  # the paper's P_φ
    "global": "how the matched colors differ",  # P_G
    "spatial": "how differently they are arranged",  # P_SCD
}
NAMES = tuple(MEANINGS)

Weights = Mapping[str, float] | Sequence[float]


@dataclass(frozen=True, slots=True, eq=False)
class Penalties(Mapping[str, float]):
    """The parts of a distance, already weighted. Also a mapping; `MEANINGS` explains its keys."""

    mismatch: float
    global_: float  # `global` is a keyword
    spatial: float

    def __getitem__(self, name: str) -> float:
        return dict(zip(NAMES, (self.mismatch, self.global_, self.spatial), strict=True))[name]

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)


def resolve_weights(weights: Weights | None, default: Sequence[float]) -> NDArray[np.float32]:
    """Scale `weights` to the sum of `default`. A name that a mapping leaves out weighs nothing."""
    if weights is None:
        return np.array(default, np.float32)
    if isinstance(weights, Mapping):
        for name in weights.keys() - set(NAMES):
            raise UsageError(f"there is no penalty {name!r}; the penalties: {', '.join(NAMES)}")
        weights = [weights.get(name, 0.0) for name in NAMES]
    try:
        given = np.array(weights, np.float64)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.shape != (3,) or not ((given >= 0).all() and 0 < given.sum() < np.inf):
        raise UsageError(
            f"weights must be three numbers ({', '.join(NAMES)}), none negative and not all 0, "
            f"not {weights!r}"
        )
    return (given / given.sum() * sum(default)).astype(np.float32)
