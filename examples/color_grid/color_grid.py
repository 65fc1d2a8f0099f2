"""A whole extractor: the mean color of each cell of a 4 × 4 grid."""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin import Extractor, hookimpl

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]


class ColorGrid(Extractor):
    name = "color-grid"
    summary_length = 2 * 48

    @property
    def side(self) -> int:
        return 4  # the loader's area average does all the work

    @property
    def layout(self) -> np.dtype[np.void]:
        return np.dtype([("rgb", "u1", (4, 4, 3))])

    def measure(self, picture: Bytes) -> NDArray[np.void]:
        return picture[..., :3].flatten().view(self.layout)

    def score(self, query: Bytes, records: Bytes) -> Floats:
        gaps = (records.astype(np.float32) - query) / 255
        return np.sqrt((gaps * gaps).mean(axis=1))

    def summarize(self, records: Bytes) -> Floats:
        # Each level becomes a point on a quarter circle, so near levels have a high inner product.
        angles = records.astype(np.float32) * (np.pi / 2 / 255)
        return np.hstack([np.cos(angles), np.sin(angles)]) / 48**0.5


@hookimpl
def proxhist_extractors() -> list[type[Extractor]]:
    return [ColorGrid]
