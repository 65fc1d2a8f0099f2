"""Search by a sketch: colors in these places, against each picture's upright color grid.

Let d be the mean CIELAB difference over the painted cells, and flat the sketch's mean color. Then

    distance = (d(sketch, picture) + (d(sketch, flat) − d(picture, flat)) / 2) / 100,

which is never below 0. By the first term alone, a dull picture would lie fairly near to every
sketch. Nobody paints from memory to scale, so the sketch is laid over the grid in several
placements, and the best one counts.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_index.search.spaces import Derived, Material, QueryKind
from proxhist_plugin import CapabilityError, Descriptor, Extractor, UsageError
from proxhist_plugin.color_spaces import lab
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import COLOR_GRID, Grids
from proxhist_plugin.extractor import Floats, Records
from proxhist_plugin.loading import ChannelOrder, Source, decode
from proxhist_plugin.store import Space
from proxhist_plugin.support.simd import convert, load, muladd, sqrt, total

_F = np.float32
_CELLS = COLOR_GRID**2
_CANVAS = 32  # pixels a side, to which a sketch is shrunk
_ZOOM, _SHIFTS = 0.84, 3  # a placement covers the whole picture, or this much of each side
_FLAT_SHARE, _OPPOSITE = 0.5, 100.0  # the half and the 100 of the formula
_INKS, _UNLIKE = 6, 50.0  # of an explanation: how many colors, and the difference that is no match

# A record holds L, a and b of each cell, a plane after the other, as level * _STEPS + _ORIGIN.
_STEPS, _ORIGIN = np.array([[2.5], [1], [1]], _F), np.array([[0], [128], [128]], _F)

# A vector holds a point on a sphere for each cell of a coarser grid. Points of like colors have a
# high inner product, and a cell that the sketch leaves blank is left out by its zeros.
_COARSE, _RADIUS, _MIDDLE = 4, 45.0, np.array([[50], [0], [8]], _F)


class Sketch:
    """As a query: these colors in these places. Up is up, and transparent means anything.

    `image` is a path, bytes, a file object, a PIL image or an array, of any size and shape: it
    stands for the whole picture. `.image` is the sketch as it was read.
    """

    def __init__(self, image: Source, *, channel_order: ChannelOrder = "rgb") -> None:
        self.image = decode(image, 8 * _CANVAS, channel_order=channel_order).image(8 * _CANVAS)
        small = self.image.convert("RGBa").resize((_CANVAS, _CANVAS), Image.Resampling.BOX)
        self.paint = np.asarray(small, _F)  # sRGB times alpha, and alpha, all from 0 to 255
        if not self.paint[..., 3].any():
            raise UsageError("the sketch is blank: paint some colors on it")


def _space(fex: Extractor, embedding: Any) -> Space | None:
    if (
        "colors" not in fex.capabilities()
        or Material(fex, np.zeros(0, fex.layout)).compositions.grids is None
    ):
        return None
    return Space(4 * _COARSE**2, 3 * _CELLS, "1", optional=True)


def _derive(rows: Material, space: Space) -> Derived:
    grids = rows.compositions.grids
    assert grids is not None
    colors = _lab_planes(_on_white(grids))
    records = np.rint(colors * _STEPS + _ORIGIN).astype(np.uint8).reshape(-1, 3 * _CELLS)
    vectors = _on_sphere(np.einsum("npc,kc->npk", colors, _coarse_means())) / _F(_COARSE)
    present = grids.present[:, None]
    return Derived(vectors.reshape(-1, space.dimension) * present, records * present, grids.present)


KIND = QueryKind("sketch", _space, _derive)


class SketchScorer:
    """From 0, the very colors in the very places, to 1."""

    space = KIND.name

    def __init__(self, fex: Extractor, sketch: Sketch) -> None:
        self.fex: Any = fex.require("colors")
        self.sketch = sketch
        if _space(fex, None) is None:
            raise CapabilityError(f"the extractor {fex.name} keeps no color grid to match a sketch")
        laid = _laid(sketch.paint)
        painted = laid[..., 3:]
        self._colors = _lab_planes(laid[..., :3] * 255 / np.maximum(painted, 1e-6))
        painted = painted.reshape(-1, _CELLS)
        self._shares = painted / painted.sum(axis=1, keepdims=True)
        self._flat = (self._colors[0] * self._shares[0]).sum(axis=1)
        from_flat = np.linalg.norm(self._colors - self._flat[:, None], axis=1)
        self._contrasts = (from_flat * self._shares).sum(axis=1)

    def vector(self) -> Floats:
        means = _coarse_means()
        shares = np.einsum("nc,kc->nk", self._shares, means)[:, None]
        colors = np.einsum("npc,kc->npk", self._colors * self._shares[:, None], means)
        points = _on_sphere(colors / np.maximum(shares, 1e-9))
        points -= _FLAT_SHARE * _on_sphere(self._flat[None, :, None])
        vector = (points * shares).sum(axis=0).ravel()
        return vector / np.linalg.norm(vector)

    def shortlist_size(self, k: int) -> int:
        return 4000 + 4 * k

    def records(self, descriptors: Sequence[Descriptor]) -> Records:
        space = _space(self.fex, None)
        assert space is not None
        return _derive(Material(self.fex, self.fex.unpack(descriptors)), space).records

    def distances(self, records: Records, k: int | None = None) -> Floats:
        return self._placed(records)[0]

    def penalties(self, records: Records) -> None:
        return None

    def beneath(self, picture: Descriptor) -> tuple[Floats, Floats, Floats, Floats]:
        """What lies under each of the sketch's main inks, in the placement that fits best.

        Gives the inks' sRGB, the picture's mean sRGB under each, their shares of what is painted,
        and how alike the two are, from 0 to 1.
        """
        grid = _on_white(self.fex.compositions(self.fex.unpack([picture])).grids)
        (placement,) = self._placed(self.records([picture]))[1]
        small = self.sketch.image.resize((_CANVAS, _CANVAS), Image.Resampling.NEAREST)
        paint, inked = self.sketch.paint, np.asarray(small.convert("RGB").quantize(_INKS))
        masks = (inked[..., None] == np.arange(_INKS)) * paint[..., 3:]
        masks = masks[..., masks.sum(axis=(0, 1)) > 0]
        amounts = masks.sum(axis=(0, 1))
        inks = np.einsum("yxi,yxc->ic", masks > 0, paint[..., :3]) * 255 / amounts[:, None]
        cover = _laid(masks)[placement].reshape(_CELLS, -1)
        under = cover.T @ grid.reshape(_CELLS, 3) / cover.sum(axis=0)[:, None]
        apart = np.linalg.norm(_lab(inks) - _lab(under), axis=0)
        return inks, under, amounts / amounts.sum(), np.maximum(1 - apart / _UNLIKE, 0)

    def _placed(self, records: Records) -> tuple[Floats, NDArray[np.uint8]]:
        sketch = self._colors, self._shares, self._flat, self._contrasts
        return _best_placements(frozen(records), *sketch)


def _on_white(grids: Grids) -> Floats:
    """The color grids, with what is transparent as a white page shows it."""
    seen = grids.alpha(COLOR_GRID)[..., None]
    return grids.rgb * seen + _F(255) * (1 - seen)


def _laid(canvas: NDArray[Any]) -> Floats:
    """[placement, y, x, channel]: what each cell of the grid gets of a sketch's channels."""
    spans = _placements()
    across = np.einsum("pxj,ijc->pixc", spans[:, 1], canvas)
    return np.einsum("pyi,pixc->pyxc", spans[:, 0], across)


def _lab(rgb: NDArray[Any]) -> Floats:
    """(3, n) CIELAB of sRGB along the last axis."""
    return lab(np.clip(rgb.reshape(-1, 3).T, 0, 255).astype(_F, order="C"))


def _lab_planes(rgb: NDArray[Any]) -> Floats:
    """(n, 3, cells) CIELAB of (n, side, side, 3) sRGB."""
    return np.ascontiguousarray(_lab(rgb).reshape(3, -1, _CELLS).swapaxes(0, 1))


def _on_sphere(colors: Floats) -> Floats:
    """(n, 4, cells) unit vectors of (n, 3, cells) colors, by stereographic projection."""
    offsets = (colors - _MIDDLE) / _F(2 * _RADIUS)
    squares = np.square(offsets).sum(axis=1, keepdims=True)
    return np.concatenate([2 * offsets, 1 - squares], axis=1) / (1 + squares)


def _overlaps(cells: int, parts: int, start: float = 0, length: float = 1) -> Floats:
    """[cell, part]: the share of a cell of the unit line that a part of this stretch covers."""
    ends, edges = start + length * np.arange(parts + 1) / parts, np.arange(cells + 1) / cells
    covered = np.minimum(ends[1:], edges[1:, None]) - np.maximum(ends[:-1], edges[:-1, None])
    return (np.maximum(covered, 0) * cells).astype(_F)


@cache
def _coarse_means() -> Floats:
    """[coarse cell, cell]: the weights of a coarse cell's mean."""
    line = _overlaps(_COARSE, COLOR_GRID)
    return np.kron(line, line)


@cache
def _placements() -> Floats:
    """[placement, axis, cell, pixel]: how much of a cell each pixel of a sketch covers."""
    starts = np.linspace(0, 1 - _ZOOM, _SHIFTS)
    whole = _overlaps(COLOR_GRID, _CANVAS)
    parts = [_overlaps(COLOR_GRID, _CANVAS, start, _ZOOM) for start in starts]
    return np.array([(whole, whole), *((down, across) for down in parts for across in parts)])


@kernel
def _best_placements(
    records: Records, colors: Floats, shares: Floats, flat: Floats, contrasts: Floats
) -> tuple[Floats, NDArray[np.uint8]]:
    """For each record, the least distance, and the placement that gives it."""
    least, best = np.empty(len(records), np.float32), np.empty(len(records), np.uint8)
    for n in range(len(records)):
        at = 3 * _CELLS * n
        light = convert(load(records, at, _CELLS), np.float32) / _STEPS[0, 0]
        a = convert(load(records, at + _CELLS, _CELLS), np.float32) - _ORIGIN[1, 0]
        b = convert(load(records, at + 2 * _CELLS, _CELLS), np.float32) - _ORIGIN[2, 0]
        from_flat = _length(light - flat[0], a - flat[1], b - flat[2])
        least[n], best[n] = np.inf, 0
        # No color has an `a` of 0 in a record: such zeros are those of a row that has no grid.
        for placement in range(len(colors) if records[n, _CELLS] else 0):
            own, share = colors[placement], load(shares, placement * _CELLS, _CELLS)
            p, q = light - load(own, 0, _CELLS), a - load(own, _CELLS, _CELLS)
            s = total(_length(p, q, b - load(own, 2 * _CELLS, _CELLS)) * share)
            lacking = contrasts[placement] - total(from_flat * share)
            distance = min(max(s + _F(_FLAT_SHARE) * lacking, 0) / _F(_OPPOSITE), 1)
            if distance < least[n]:
                least[n], best[n] = distance, placement
    return least, best


@kernel
def _length(x: Any, y: Any, z: Any) -> Any:
    return sqrt(muladd(x, x, muladd(y, y, z * z)))
