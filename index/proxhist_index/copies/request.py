"""What one search for copies was asked, which every step of it needs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

from proxhist_plugin import Extractor, UsageError
from proxhist_plugin.filters import Filter
from proxhist_plugin.store import Store
from proxhist_plugin.support.threads import map_in_order

DEFAULT_THRESHOLD = 0.05

Progress = Callable[[str, int, int | None], None]  # the stage, rows done, and of how many
T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class CopyRequest:
    store: Store
    fex: Extractor
    where: Filter
    threshold: float
    workers: int | None
    progress: Progress | None

    def __post_init__(self) -> None:
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise UsageError(f"threshold must be a number from 0 to 1, not {self.threshold!r}")
        self.fex.require("colors")

    @property
    def looseness(self) -> float:
        """What every tolerance is multiplied by."""
        return float(self.threshold) / DEFAULT_THRESHOLD

    @property
    def reach(self) -> float:
        """How far the signatures of a proposed pair may differ. Pixels are there to decide."""
        return 2 * float(self.threshold)

    def run(
        self,
        stage: str,
        function: Callable[[T], R],
        batches: Iterable[T],
        total: int | None,
        size: Callable[[T], int] = len,  # type: ignore[assignment]
    ) -> Iterator[R]:
        """The function's result for each batch, from all workers, with the progress told."""
        done = 0
        self.tell(stage, done, total)
        for count, result in map_in_order(lambda b: (size(b), function(b)), batches, self.workers):
            done += count
            self.tell(stage, done, total)
            yield result

    def tell(self, stage: str, done: int, total: int | None) -> None:
        if self.progress:
            self.progress(stage, done, total)
