"""Whether the pixels of two roughly aligned pictures show one picture, and what was done to it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from proxhist_index.copies.comparison import even_sharpness
from proxhist_index.copies.planes import ALPHA, LUMA, Planes
from proxhist_index.copies.versions.alignment import Placement, refine, resized
from proxhist_index.copies.versions.colors import name_colors
from proxhist_index.copies.versions.edits import Edit, name_frame, name_geometry
from proxhist_plugin.composition import HIDDEN_LUMA
from proxhist_plugin.extractor import Floats

Mask = NDArray[np.bool_]

_AREA = 112**2  # pixels at which the inner picture is compared, if both pictures have them
_TILE = 4  # pixels a side
_TONES = 12  # points of a tone curve
_LEAST_COVERED = 0.6  # of the inner picture must lie within the outer one
# Steps between neighboring pixels, as shares of the picture's range of brightness.
_FLAT, _DETAILED = 0.004, 0.025
# Structural similarities of the tiles with detail.
_LEAST_MEDIAN, _LEAST_MEDIAN_IF_CHANGED = 0.915, 0.965
_FEW_CHANGED, _MOST_CHANGED = 0.03, 0.36  # of those tiles
_LEAST_UNCHANGED = 90  # of those tiles must vouch for a picture with a watermark


@dataclass(frozen=True)
class Scalable:
    """A picture that can be had at any size up to its own."""

    planes: Callable[[int, int], Planes]  # of that height and width
    height: int
    width: int
    aspect: float


def find_edit(
    inner: Scalable, outer: Scalable, rough: Placement, looseness: float, is_developed: bool = False
) -> Edit | None:
    """None if they are different pictures. `is_developed`: just one of them is a raw file."""
    ours, whole = _at_one_scale(inner, outer, rough)
    edit = Edit(rough.copy())
    _flatten_alike(ours, whole, edit)
    lumas = [np.ascontiguousarray(planes[..., LUMA]) for planes in (ours, whole)]
    if min(lumas[0].shape) >= 32:
        halves = [resized(luma, len(luma) // 2, luma.shape[1] // 2) for luma in lumas]
        refine(halves[0], halves[1], edit.placement, 4)
    refine(lumas[0], lumas[1], edit.placement, 3)
    if not name_geometry(edit, inner.aspect, outer.aspect):
        return None
    theirs, covered = _seen_through(whole, edit, ours)
    if covered.mean() < _LEAST_COVERED:
        return None
    name_frame(edit, lumas[1])
    toned = theirs.copy()
    toned[..., LUMA] = _toned_like(ours[..., LUMA], theirs[..., LUMA])
    if not edit.is_whole:  # interpolation has blurred the outer picture
        ours = even_sharpness(ours, toned, 0.15)
    structure = _Structure(ours[..., LUMA], toned[..., LUMA], covered)
    if not structure.agrees(looseness) or not structure.changes_are_overlays():
        return None
    same = covered & ~_grown(structure.changed)
    tiles = np.stack([_tile_planes(planes)[same] for planes in (ours, theirs)])
    off_curve = _tiles(ours[..., LUMA] - toned[..., LUMA])[same]
    if len(off_curve) < 4:
        return None
    if not name_colors(edit, tiles, off_curve, structure.is_photo):
        if not (is_developed or structure.is_busy):  # as one product in two colors
            return None
        edit.mutual.append("colors")
    # Fine texture moves as it is resampled, and on a form a few tiles are only another word.
    if structure.changed.sum() >= (12 if not edit.is_whole else 2 if structure.is_photo else 6):
        # A change of tone that clips the highlights takes edges away, as a watermark adds them.
        marked = None if "tone" in edit.mutual else structure.marked()
        told = edit.mutual if marked is None else edit.undergone[marked]
        told.append("local changes" if marked is None else "watermark")
    # Two forms or two shades of a lipstick differ in some detail, but neither is an edit.
    edited = any(edit.undergone) or set(edit.mutual) - {"mirrored", "turned"}
    return edit if edited or is_developed or structure.is_photo else None


def _at_one_scale(inner: Scalable, outer: Scalable, placement: Placement) -> tuple[Planes, Planes]:
    """Both pictures, at sizes where a pixel of one covers as much as a pixel of the other."""
    across, down = np.hypot(*(placement[:2, :2] * [[outer.width], [outer.height]]))
    wanted = np.sqrt(_AREA * np.array([inner.aspect, 1 / inner.aspect]))
    sides = np.minimum(wanted, [min(inner.width, across), min(inner.height, down)])
    width, height = np.maximum(sides // _TILE, 2).astype(int).tolist()
    scales = np.array([width / across, height / down]) * _TILE
    if abs(placement[0, 1]) > abs(placement[0, 0]):
        scales = scales[::-1]
    columns, rows = np.clip(np.rint(scales * (outer.width, outer.height)), 4, 1024).tolist()
    return inner.planes(height * _TILE, width * _TILE), outer.planes(int(rows), int(columns))


def _flatten_alike(ours: Planes, theirs: Planes, edit: Edit) -> None:
    """If only one is transparent, lay it on the color that the other has along its edge."""
    clear = [planes[..., ALPHA].mean() < 250 for planes in (ours, theirs)]
    if clear[0] != clear[1]:
        transparent, flat = (ours, theirs) if clear[0] else (theirs, ours)
        backdrop = np.median(np.vstack([flat[0], flat[-1], flat[:, 0], flat[:, -1]]), axis=0)
        backdrop[LUMA] -= HIDDEN_LUMA
        transparent += (1 - transparent[..., ALPHA, None] / 255) * backdrop
        edit.undergone[int(clear[0])].append("flattened")


def _seen_through(outer: Planes, edit: Edit, inner: Planes) -> tuple[Planes, Mask]:
    """The outer picture at the inner one's pixels, and the tiles in which it has all of them."""
    from skimage.transform import warp

    (rows, columns), (height, width) = outer.shape[:2], inner.shape[:2]
    from_pixels = np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])
    to_pixels = np.array([[columns, 0, -0.5], [0, rows, -0.5], [0, 0, 1]])
    matrix, seen = to_pixels @ edit.placement @ from_pixels, inner.copy()
    for plane in range(ALPHA):
        order = 3 if plane == LUMA else 1
        seen[..., plane] = warp(
            outer[..., plane], matrix, None, (height, width), order, mode="edge", clip=False
        )
    centers = np.indices((height // _TILE, width // _TILE))[::-1] * _TILE + (_TILE - 1) / 2
    x, y = np.tensordot(matrix[:2, :2], centers, 1) + matrix[:2, 2, None, None]
    covered = (x > 0.5) & (x < columns - 1.5) & (y > 0.5) & (y < rows - 1.5)
    inside = covered.repeat(_TILE, axis=0).repeat(_TILE, axis=1)
    seen[~inside] = inner[~inside]
    if not edit.is_whole:  # what lies around the inner picture bleeds into its rim
        for rim in (covered, covered.T):
            rim[[0, -1]] &= len(rim) < 12
    return seen, covered


def _toned_like(ours: Floats, theirs: Floats) -> Floats:
    """The second picture in the first's tones, by the curve that most pixels follow."""
    source, target = theirs[::2, ::2].ravel(), ours[::2, ::2].ravel()
    low, span = source.min(), np.ptp(source) + 1e-3
    bins = ((source - low) * (_TONES / span)).astype(np.intp).clip(0, _TONES - 1)
    gain = target.std() / (source.std() + 1e-3)
    rest = target - gain * source
    offsets = np.full(_TONES, np.median(rest))
    for _ in range(2):  # what lies under a watermark is far from the curve, and is outweighed
        weights = 1 / (1 + np.square((rest - offsets[bins]) / (0.04 * span * gain + 1e-3)))
        mass = np.bincount(bins, weights, _TONES)
        offsets = (np.bincount(bins, weights * rest, _TONES) + 3 * offsets) / (mass + 3)
    centers = low + (np.arange(_TONES) + 0.5) * span / _TONES
    return np.asarray(gain * theirs + np.interp(theirs, centers, offsets), np.float32)


class _Structure:
    """Tile by tile, how the detail of two aligned pictures in the same tones compares."""

    def __init__(self, ours: Floats, theirs: Floats, covered: Mask) -> None:
        from skimage.metrics import structural_similarity

        span = max(float(np.ptp(ours)), 8)
        # Near black, a level more would count as twice as bright.
        _, similarity = structural_similarity(
            ours + span, theirs + span, data_range=span, full=True
        )
        self._similarity = _tiles(similarity)
        steps = np.array([_squared_steps(ours), _squared_steps(theirs)]) / span**2
        self._directions = (steps * covered).sum(axis=(0, 2, 3))
        self._steps = np.sqrt(steps.sum(axis=1))
        gaps = (ours - theirs) / span
        self._equal = _tiles((np.abs(gaps) < 0.04).astype(np.float32))
        self._lighter, self._darker = (_tiles(np.maximum(g - 0.04, 0)) for g in (gaps, -gaps))
        self._detailed = covered & (self._steps.max(axis=0) > _DETAILED)
        # Edges that only grew stronger or weaker still correlate; those of a watermark do not.
        powers, apart = np.square(self._steps), np.add(*_squared_steps(gaps))
        mismatch = 1 - (powers.sum(axis=0) - apart) / (2 * self._steps.prod(axis=0) + 1e-5)
        usual = np.median(np.array([mismatch, apart])[:, self._detailed | ~self._detailed.any()], 1)
        self.changed = self._detailed & (mismatch > np.clip(12 * usual[0], 0.1, 0.6))
        self.changed &= apart > np.clip(12 * usual[1], 0.03**2, 0.12**2)
        # A drawing, an icon, a page or a thing on a plain backdrop has large flat areas.
        flat = float((self._steps.min(axis=0) < _FLAT).mean())
        self.is_photo, self.is_busy = flat < 0.3, flat < 0.1 and self._detailed.mean() > 0.5

    def agrees(self, looseness: float) -> bool:
        """Whether most detail is the same, and is more than stripes, which fit anywhere."""
        detailed = int(self._detailed.sum())
        if detailed < 8 or self._directions.min() < 0.02 * self._directions.max():
            return False
        median = float(np.median(self._similarity[self._detailed]))
        changed = self.changed.sum() / detailed
        # Of two exposures, something has moved and all the rest differs slightly.
        least = _LEAST_MEDIAN_IF_CHANGED if changed > _FEW_CHANGED else _LEAST_MEDIAN
        return bool(1 - median <= (1 - least) * looseness + 1e-4 and changed <= _MOST_CHANGED)

    def changes_are_overlays(self) -> bool:
        """Whether the changed tiles, if any, look like something laid over one of the pictures."""
        if self.changed.sum() < 2:
            return True
        # A part that has moved leaves the same backdrop bare here in one, and there in the other.
        bare = self.changed & (self._equal > 0.2) & (self._steps < 0.3 * self._steps[::-1])
        moved = bare.sum(axis=(1, 2)).min() >= 2
        # On a drawing, an emblem that is both lighter and darker is more likely another emblem.
        lighter, darker = self._lighter[self.changed].sum(), self._darker[self.changed].sum()
        is_emblem = not self.is_photo and self.changed.sum() > _FEW_CHANGED * self._detailed.sum()
        replaced = is_emblem and min(lighter, darker) > 0.15 * max(lighter, darker)
        return (
            not (moved or replaced) and (self._detailed & ~self.changed).sum() >= _LEAST_UNCHANGED
        )

    def marked(self) -> int | None:
        """Which picture has more edges where they differ; None if neither has by far."""
        ours, theirs = self._steps[:, self.changed].sum(axis=1)
        return int(theirs > ours) if max(ours, theirs) > 1.25 * min(ours, theirs) else None


def _tiles(plane: Floats) -> Floats:
    return resized(np.ascontiguousarray(plane), len(plane) // _TILE, plane.shape[1] // _TILE)


def _tile_planes(planes: Planes) -> Planes:
    return np.dstack([_tiles(planes[..., plane]) for plane in range(ALPHA)])


def _squared_steps(plane: Floats) -> list[Floats]:
    """For each tile, the mean square step between neighboring pixels: down, and across."""
    down, across = np.zeros((2, *plane.shape), np.float32)
    down[1:], across[:, 1:] = np.square(np.diff(plane, axis=0)), np.square(np.diff(plane, axis=1))
    return [_tiles(down), _tiles(across)]


def _grown(mask: Mask) -> Mask:
    grown = mask.copy()
    for rows in (grown, grown.T):
        rows[1:] |= rows[:-1].copy()
        rows[:-1] |= rows[1:].copy()
    return grown
