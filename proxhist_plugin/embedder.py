"""The embedder seam: a model that says what a picture shows, as a vector."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_plugin.errors import UsageError
from proxhist_plugin.settings import HasSettings
from proxhist_plugin.support.set_up import SetsUp

MAX_DIMENSION = 4096
STORED = np.dtype("<f4")


@runtime_checkable
class Embedder(HasSettings, SetsUp, Protocol):
    """Subclass this, set `name` and write `embed`. Load the model in `set_up`."""

    batch_size: ClassVar[int] = 16

    @property
    def side(self) -> int:
        """Pictures come no wider or higher than this."""
        return 256

    @abstractmethod
    def embed(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        """A vector for each upright RGB image, compared by cosine. Threads call it at once."""


def embedding_bytes(vector: Any, dimension: int | None = None) -> bytes:
    """A vector as a row stores it, or a `UsageError` that says what is wrong with it."""
    try:
        with np.errstate(over="ignore"):
            values = np.asarray(vector).astype(STORED, casting="same_kind")
    except (TypeError, ValueError, RuntimeError):
        raise UsageError(f"an embedding is a list of numbers, not {vector!r:.60}") from None
    values = values[0] if values.ndim == 2 and len(values) == 1 else values
    if values.ndim != 1 or not 1 < len(values) <= MAX_DIMENSION:
        raise UsageError(
            f"an embedding is one row of 2 to {MAX_DIMENSION:,} numbers, not {values.shape}"
        )
    if dimension not in (None, len(values)):
        raise UsageError(f"the embedding has {len(values)} numbers; the collection's, {dimension}")
    if not np.isfinite(values).all():
        raise UsageError("the embedding holds NaN or infinity")
    if not values.any():
        raise UsageError("the embedding is all zeros, and so has no direction to compare")
    return values.tobytes()
