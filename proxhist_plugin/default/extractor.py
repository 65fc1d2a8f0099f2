"""`proxhist`, the default extractor: the paper's pipeline, with soft matching."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from proxhist_plugin.compiled import frozen
from proxhist_plugin.composition import THUMBNAIL, Compositions, Grids, coarser
from proxhist_plugin.default import layout
from proxhist_plugin.default.landmarks import SUMMARY_LENGTH, summaries
from proxhist_plugin.default.measure import SIDE, measure
from proxhist_plugin.default.model import TABLES, tables
from proxhist_plugin.default.penalty_trio import PARTS, RECORD, RESOLUTION, weighted_penalties
from proxhist_plugin.default.records import fill_records
from proxhist_plugin.descriptor import Descriptor
from proxhist_plugin.errors import UsageError
from proxhist_plugin.extractor import Extractor, Floats, Measurements, Records
from proxhist_plugin.loading import Picture
from proxhist_plugin.support.checksums import checksum_of


@dataclass(frozen=True)
class Settings:
    ignore_background: bool = False  # describe only what is not a plain backdrop
    t_s: float = 4.0  # T_S: colors nearer than this, in damped CIELAB, are one
    t_a: float = 0.002  # T_A: the least share of a dominant color
    t_w: float = 0.96  # T_W: the share of a quad-tree block that makes it one color

    def __post_init__(self) -> None:
        if not (self.t_s >= 0 and 0 <= self.t_a < 1 and 0.5 <= self.t_w <= 1):
            raise UsageError("t_s must be at least 0, t_a from 0 to under 1, and t_w from 0.5 to 1")


class ProxhistExtractor(Extractor):
    name = "proxhist"
    format_version = 2
    summary_version = f"2-{checksum_of([TABLES])}"
    summary_length = SUMMARY_LENGTH
    shortlist_floor = 200
    settings_type = Settings
    side = SIDE
    layout = layout.LAYOUT

    @property
    def default_weights(self) -> tuple[float, float, float]:
        return tuple(tables().placement.mix.tolist())

    def measure(self, picture: Picture) -> Measurements:
        out = np.zeros(1, self.layout)
        self._fill(picture, 0.0, out)  # a picture squeezed to a square does not tell its aspect
        return out

    def measure_many(
        self, pictures: Sequence[Picture], sizes: Sequence[tuple[int, int]]
    ) -> Measurements:
        out = np.zeros(len(pictures), self.layout)
        for n, (picture, (width, height)) in enumerate(zip(pictures, sizes, strict=True)):
            self._fill(picture, width / height, out[n : n + 1])
        return out

    def _fill(self, picture: Picture, aspect: float, out: Measurements) -> None:
        if picture.shape != (SIDE, SIDE, 4):
            raise UsageError(f"measure takes what load(source, {SIDE}) returns; or call extract")
        s = self.settings
        measure(frozen(picture), aspect, s.t_s, s.t_a, s.t_w, s.ignore_background, out)

    def upgrades(self) -> Mapping[int, Callable[[bytes], bytes]]:
        return {1: layout.from_format_1}

    def is_sound(self, measurements: Measurements) -> bool:
        return bool(measurements["weight"][:, 0].all())

    def prepare(self, measurements: Measurements) -> Records:
        out = np.empty((len(measurements), RECORD.itemsize), np.uint8)
        if len(out):  # asking for the size of a record compiles nothing
            fill_records(frozen(measurements), *tables()[:3], out.view(RECORD)[:, 0])
        return out

    def summarize(self, records: Records) -> Floats:
        return summaries(_fields(records), tables().summary)

    def score(self, query: Records, records: Records) -> Floats:
        parts = self.score_penalties(query, records, tables().placement.mix)
        return parts[:, 0] + parts[:, 1] + parts[:, 2]

    def score_penalties(self, query: Records, records: Records, weights: Floats) -> Floats:
        slope = tables().placement.slope
        return weighted_penalties(_fields(query), _fields(records), weights, slope)

    def compositions(self, measurements: Measurements) -> Compositions:
        weight = measurements["weight"].astype(np.float32)
        roots = np.multiply(
            measurements["proximity"].swapaxes(2, 3), np.float32(1 / 255), order="C"
        )
        return Compositions(
            rgb=np.divide(
                measurements["rgb"].swapaxes(1, 2), np.float32(layout.RGB_SCALE), order="C"
            ),
            weight=weight / weight.sum(axis=1, keepdims=True),
            backdrop=measurements["backdrop"] / np.float32(255),
            proximity=np.square(roots, out=roots),
            place=layout.values_of(measurements, "radius", "xy"),
            chroma_spread=layout.values_of(measurements, "chroma spread", "chroma spread")[:, 0],
            thumbnail=(coarser(measurements["brightness"], THUMBNAIL) + 0.5).astype(np.uint8),
            grids=Grids(
                present=measurements["has_grids"] > 0,
                aspect=measurements["aspect"],
                brightness=measurements["brightness"],
                rgb=measurements["color_grid"],
                packed_alpha=measurements["alpha"],
            ),
        )

    def match_colors(self, a: Descriptor, b: Descriptor) -> tuple[Floats, Floats, Floats]:
        measurements = self.unpack([a, b])
        both = self.compositions(measurements)
        colors = np.concatenate([both.rgb, both.weight[..., None]], axis=2)
        x, y = _fields(self.prepare(measurements))["coordinates"][:, : PARTS[1]] / RESOLUTION
        match = (1 + np.square(x[:, :, None] - y[:, None]).sum(axis=0)) ** -3
        n, m = np.count_nonzero(both.weight, axis=1)
        return colors[0, :n], colors[1, :m], match[:n, :m].astype(np.float32)


def _fields(records: Records) -> Any:
    if records.shape[-1] != RECORD.itemsize:
        raise UsageError(f"a record has {RECORD.itemsize} bytes, not {records.shape[-1]}")
    return frozen(records).reshape(-1).view(RECORD)
