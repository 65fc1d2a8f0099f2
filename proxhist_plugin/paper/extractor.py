"""The stages of the paper's Figure 1, joined into an extractor."""

import numpy as np

from proxhist_plugin.color_spaces import luv
from proxhist_plugin.descriptor import Descriptor
from proxhist_plugin.dominant_colors import (
    HIDDEN,
    back_project,
    class_means,
    color_cells,
    dominant_colors,
)
from proxhist_plugin.extractor import Extractor, Floats, Measurements, Records
from proxhist_plugin.loading import Picture
from proxhist_plugin.paper.matching import match
from proxhist_plugin.paper.penalty_trio import LANES, penalty_trio
from proxhist_plugin.paper.settings import PaperSettings
from proxhist_plugin.paper.summary import color_inputs, embed, network_version
from proxhist_plugin.proximity_histograms import proximity_histograms
from proxhist_plugin.quad_tree import quad_tree

_SAMPLED_RANGES = np.array([0, 7, 19, 33, 47, 59])  # the bins, of 63, that the summary reads


class Proxhist2009(Extractor):
    """Dominant colors in CIE-Luv, full-range proximity histograms and the hard penalty trio."""

    name = "proxhist-2009"
    summary_version = network_version(name)
    summary_length = 128
    shortlist_floor = 400
    settings_type = PaperSettings
    settings: PaperSettings

    @property
    def ranges(self) -> int:
        """L, the longest distance between two blocks."""
        return (1 << self.settings.depth) - 1

    @property
    def layout(self) -> np.dtype[np.void]:
        n = self.settings.n_max
        return np.dtype(
            [
                ("palette", "<f4", (n, 4)),  # L, u, v and weight, heaviest first
                ("phi", "<f4", (n, n, self.ranges)),  # equation (1), as [i, j, k − 1]
                ("rgb", "<f4", (n, 3)),  # only to show the colors
            ]
        )

    @property
    def default_weights(self) -> tuple[float, float, float]:
        return 1.0, self.settings.alpha, 1 - self.settings.alpha

    def measure(self, picture: Picture) -> Measurements:
        s = self.settings
        cells, rgb, counts = color_cells(picture)
        centroids, weights, owner = dominant_colors(
            luv(rgb), counts, s.n_max, s.t_s, s.t_a, s.epsilon_d
        )
        grid = quad_tree(back_project(cells, owner), s.depth, s.t_w)
        phi = proximity_histograms(grid, np.arange(self.ranges + 1))
        phi *= grid.size / np.count_nonzero(
            grid != HIDDEN
        )  # as if the visible part filled the grid
        out, n = np.zeros(1, self.layout), len(weights)
        out["palette"][0, :n] = np.column_stack([centroids.T, weights])
        out["phi"][0, :n, :n] = phi[:, :n, :n].transpose(1, 2, 0)
        out["rgb"][0, :n] = class_means(rgb, counts, owner, n)[0].T
        return out

    def is_sound(self, measurements: Measurements) -> bool:
        phi, rgb = measurements["phi"], measurements["rgb"]
        return is_palette(measurements["palette"]) and bool(
            ((phi >= 0) & (phi <= 2 * 4**self.settings.depth)).all()
            and ((rgb >= 0) & (rgb <= 255)).all()
        )

    def prepare(self, measurements: Measurements) -> Records:
        records = np.zeros(len(measurements), self._record)
        records["palette"] = measurements["palette"]
        records["phi"][..., : self.ranges] = measurements["phi"]
        return records.view(np.uint8).reshape(len(records), self._record.itemsize)

    @property
    def _record(self) -> np.dtype[np.void]:
        n, padded = self.settings.n_max, -(-self.ranges // LANES) * LANES
        return np.dtype([("palette", "f4", (n, 4)), ("phi", "f4", (n, n, padded))])

    def summary_inputs(self, records: Records) -> Floats:
        """Each color, then how it gathers with itself and how evenly it meets the others."""
        fields = records.view(self._record)[:, 0]
        palettes, bins = fields["palette"], _SAMPLED_RANGES * (self.ranges - 1) // 62
        phi, weights = fields["phi"][..., bins], palettes[..., 3, None]
        chance = 4**self.settings.depth * weights[:, :, None] * weights[:, None] + 1e-6
        odds = phi / (phi + chance)  # 0.5 for colors strewn at random
        own, others = np.einsum("niik->nik", odds), np.einsum("nijk,nj->nik", odds, weights[..., 0])
        return np.concatenate([color_inputs(palettes), 4 * own - 2, 8 * others - 4], axis=2)

    def summarize(self, records: Records) -> Floats:
        return embed(self.name, self.summary_inputs(records))

    def score(self, query: Records, records: Records) -> Floats:
        return self.score_penalties(query, records, np.array(self.default_weights, np.float32)).sum(
            axis=1
        )

    def score_penalties(self, query: Records, records: Records, weights: Floats) -> Floats:
        s, floats = self.settings, (query.view(np.float32), records.view(np.float32))
        return (
            penalty_trio(*floats, s.n_max, self.ranges, (s.t_c_min, s.t_c_max), s.t_d, s.beta)
            * weights
        )

    def match_colors(self, a: Descriptor, b: Descriptor) -> tuple[Floats, Floats, Floats]:
        both, s, n = self.unpack([a, b]), self.settings, self.settings.n_max
        palettes = np.ascontiguousarray(both["palette"])
        gaps, matches = np.empty((n, n), np.float32), np.empty((n, 2), np.int64)
        count = match(palettes[0], palettes[1], (s.t_c_min, s.t_c_max), gaps, matches)
        members = (matches[:count, :, None] >> np.arange(n) & 1).astype(np.float32)
        shown, used = np.dstack([both["rgb"], palettes[..., 3]]), palettes[..., 3] > 0
        return (
            shown[0, used[0]],
            shown[1, used[1]],
            members[:, 0, used[0]].T @ members[:, 1, used[1]],
        )


def is_palette(palettes: Floats) -> bool:
    """Whether (n, colors, 4) palettes hold CIE-Luv colors, and weights that add up to 1."""
    weights = palettes[..., 3]
    in_range = (np.abs(palettes) < 200).all() and (weights >= 0).all()
    return bool(in_range and (np.abs(weights.sum(axis=1) - 1) < 1e-3).all())
