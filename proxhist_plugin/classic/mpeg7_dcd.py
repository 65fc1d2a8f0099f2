"""`mpeg7-dcd`: the dominant color descriptor (Manjunath, Ohm, Vasudevan and Yamada, 2001).

Colors and weights are kept as floats, where the standard's bitstream would round them.
"""

from dataclasses import dataclass

import numpy as np

from proxhist_plugin.color_spaces import luv
from proxhist_plugin.compiled import kernel
from proxhist_plugin.dominant_colors import color_cells, dominant_colors
from proxhist_plugin.extractor import Extractor, Floats, Measurements, Records
from proxhist_plugin.loading import Picture
from proxhist_plugin.paper.extractor import is_palette
from proxhist_plugin.paper.settings import check_ranges
from proxhist_plugin.paper.summary import color_inputs, embed, network_version
from proxhist_plugin.settings import scoring

COLORS = 8
_LAYOUT = np.dtype([("palette", "<f4", (COLORS, 4))])  # L, u, v and weight, heaviest first


@dataclass(frozen=True)
class DcdSettings:
    """The standard advises 10 to 20 for T_d, and 1 to 1.5 for α."""

    t_d: float = 15.0  # T_d: colors up to this far apart in CIE-Luv are similar, and are merged
    alpha: float = scoring(1.5)  # α: similarity falls from 1 at a slope of 1 / (α T_d)

    def __post_init__(self) -> None:
        check_ranges(self, t_d=(0.01, 1000), alpha=(1, 1000))


@kernel
def _overlap(a: Floats, b: Floats, t_d: float, alpha: float) -> float:
    """Σ a_ij p_i q_j."""
    overlap = 0.0
    for i in range(COLORS):
        for j in range(COLORS):
            gap = (a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2
            similarity = 1 - np.sqrt(gap) / (alpha * t_d) if gap <= t_d * t_d else 0.0
            overlap += similarity * (a[i, 3] * b[j, 3])
    return overlap


@kernel
def quadratic_distance(query: Floats, palettes: Floats, t_d: float, alpha: float) -> Floats:
    """D / sqrt(2), at most 1. The threshold can make the form negative, which counts as 0."""
    distances, own = np.empty(len(palettes), np.float32), _overlap(query, query, t_d, alpha)
    for n in range(len(palettes)):
        other = 0.0
        for j in range(COLORS):  # its own colors lie more than T_d apart
            other += palettes[n, j, 3] * palettes[n, j, 3]
        square = own + other - 2 * _overlap(query, palettes[n], t_d, alpha)
        distances[n] = np.sqrt(max(square, 0.0) / 2)
    return distances


class Mpeg7Dcd(Extractor):
    """Up to eight dominant colors and their weights, by the standard's quadratic distance."""

    name = "mpeg7-dcd"
    summary_version = network_version(name)
    summary_length = 128
    settings_type = DcdSettings
    settings: DcdSettings

    @property
    def layout(self) -> np.dtype[np.void]:
        return _LAYOUT

    def measure(self, picture: Picture) -> Measurements:
        _, rgb, counts = color_cells(picture)
        centroids, weights, _ = dominant_colors(
            luv(rgb), counts, COLORS, self.settings.t_d, 0.0, 0.0
        )
        out = np.zeros(1, _LAYOUT)
        out["palette"][0, : len(weights)] = np.column_stack([centroids.T, weights])
        return out

    def is_sound(self, measurements: Measurements) -> bool:
        return is_palette(measurements["palette"])

    def summary_inputs(self, records: Records) -> Floats:
        return color_inputs(_palettes(records))

    def summarize(self, records: Records) -> Floats:
        return embed(self.name, self.summary_inputs(records))

    def score(self, query: Records, records: Records) -> Floats:
        s = self.settings
        return quadratic_distance(_palettes(query)[0], _palettes(records), s.t_d, s.alpha)


def _palettes(records: Records) -> Floats:
    return records.view(np.float32).reshape(-1, COLORS, 4)
