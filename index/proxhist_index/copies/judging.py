"""Whether two rows are copies: by their files' pixels or, without a file, by their stored grids."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np

from proxhist_index.copies.candidates import Candidate
from proxhist_index.copies.comparison import Tolerance, difference, local_difference
from proxhist_index.copies.files import PALETTE_LOSS, Files, Traits
from proxhist_index.copies.planes import ORIENTATIONS, Pixels, Planes, oriented, planes_of
from proxhist_index.copies.request import CopyRequest
from proxhist_index.copies.signatures import alike_to
from proxhist_plugin import ImageError
from proxhist_plugin.composition import BRIGHTNESS_GRID
from proxhist_plugin.extractor import Floats
from proxhist_plugin.loading import Source, decode_frames

# Of cells of 2 × 2 pixels of the smaller picture.
_PIXEL_LIMITS = np.array(
    [[14, 20, 20, 14], [0.14, 0.5, 0.5, 0.14], [4, 7, 7, 4], [0.04, 0.16, 0.16, 0.04]], np.float32
)
_SAME_SIZE = Tolerance(4, _PIXEL_LIMITS, least=0.17, spread=4, blur=0.1)
# Saved alike, what two shop pictures share comes out equal, so a slight change stands out.
# In a photo, a block here and there is rounded to the next quantization step.
_SAVED_ALIKE = Tolerance(4, _PIXEL_LIMITS, least=0.25, spread=4, blur=0.1, least_if_plain=0.13)
_RESIZED = Tolerance(4, 1.6 * _PIXEL_LIMITS, least=0.13, spread=5.5, blur=0.6, most=2)
_NO_COPY = Tolerance(4, 1.6 * _PIXEL_LIMITS, least=1, spread=0, blur=0.1)
_LARGE = 1 << 20  # bytes of pixels
# Of the cells of the stored grids.
_GRID_LIMITS = np.array([[3, 4, 4, 60], [0.06, 0.06, 0.06, 0.3]] * 2, np.float32)
_STORED = Tolerance(1, _GRID_LIMITS, least=0.45, spread=5, blur=0.1)
_STORED_CONVERTED = Tolerance(1, 2.4 * _GRID_LIMITS, least=0.35, spread=7, blur=0.1)
_WORTH_READING = Tolerance(1, 6 * _GRID_LIMITS, least=1, spread=0, blur=0.1)
_NEARLY_EQUAL = 1.5  # mean square gap of two grids that are worth reading without more ado

_CELLS = np.arange(BRIGHTNESS_GRID**2).reshape(BRIGHTNESS_GRID, BRIGHTNESS_GRID)
_TURNED_CELLS = np.array([oriented(_CELLS, turn).ravel() for turn in ORIENTATIONS])


@dataclass(frozen=True)
class Match:
    """How one row relates to another of which it is a copy."""

    orientation: int = 0  # that turns it like the other
    identical: bool = False  # byte for byte
    same_pixels: bool = False

    def reversed(self) -> "Match":
        """How the other relates to this one."""
        undone = {5: 6, 6: 5}.get(self.orientation, self.orientation)  # the quarter turns
        return replace(self, orientation=undone)


class Judge:
    """Compares the rows of one cluster."""

    def __init__(self, files: Files, request: CopyRequest) -> None:
        self.files, self._request = files, request
        self._allowed = request.looseness + 1e-3

    def match(self, first: Candidate, other: Candidate) -> Match | None:
        if self.files.are_identical(first, other):
            return Match(identical=True, same_pixels=True)
        for orientation, gap in _likely_orientations(first, other):
            if gap > _NEARLY_EQUAL:
                stored = _stored_planes(first, other, orientation)
                if local_difference(*stored, _WORTH_READING) > self._allowed:
                    continue
            traits = self.files.traits(first), self.files.traits(other)
            if traits[0] and traits[1]:
                found = self._match_files(first, other, traits[0], traits[1], orientation)
            else:
                found = self._match_stored(first, other, orientation)
            if found:
                return found
        return None

    def _match_stored(self, first: Candidate, other: Candidate, orientation: int) -> Match | None:
        formats = {candidate.row.facts.get("format") for candidate in (first, other)}
        if first.row.descriptor == other.row.descriptor and len(formats) == 1:
            return Match()
        if "RAW" in formats:
            return None
        if not alike_to(first.signature, other.signature, float(self._request.threshold))[0]:
            return None
        ours, theirs = _stored_planes(first, other, orientation)
        sizes = {_sides(candidate) for candidate in (first, other)}
        # In a thumbnail's larger cells, resizing changes no more than compression does.
        converted = len(sizes) > 1 or (0, 0) in sizes or len(formats) > 1
        tolerance = _STORED_CONVERTED if converted and len(ours) == BRIGHTNESS_GRID else _STORED
        alike = difference(ours, theirs, tolerance, shift=1.5) <= self._allowed
        return Match(orientation) if alike else None

    def _match_files(
        self, first: Candidate, other: Candidate, ours: Traits, theirs: Traits, orientation: int
    ) -> Match | None:
        # Of a raw file only a rendering is read, which says nothing of what else the file holds.
        if ours.is_raw or theirs.is_raw or ours.has_more_frames != theirs.has_more_frames:
            return None
        a, b = self.files.pixels(first), self.files.pixels(other)
        if a is None or b is None or first.source is None or other.source is None:
            return None
        resized = sorted(ours.size) != sorted(theirs.size)
        saved_alike = ours.loss == theirs.loss > 0 and not orientation
        dithered = (ours.loss == PALETTE_LOSS) != (theirs.loss == PALETTE_LOSS)
        tolerance = _RESIZED if resized or dithered else _SAVED_ALIKE if saved_alike else _SAME_SIZE
        # Coarse quantization moves the mean of a flat area, and so does a resampling filter.
        shift = (2.0 if resized else 0.6) + max(ours.loss, theirs.loss) ** 0.5 / 4
        match = partial(self._match_pixels, orientation, tolerance, shift)
        if ours.has_more_frames:
            alike = self._all_frames_match(first.source, other.source, match)
            return Match(orientation) if alike else None
        return match(a, b)

    def _all_frames_match(
        self, first: Source, other: Source, match: Callable[[Pixels, Pixels], Match | None]
    ) -> bool:
        frames = (decode_frames(source, self.files.least) for source in (first, other))
        try:
            return all(
                ours and theirs and match(self.files.reduced(ours), self.files.reduced(theirs))
                for ours, theirs in zip_longest(*frames)
            )
        except ImageError:
            return False

    def _match_pixels(
        self, orientation: int, tolerance: Tolerance, shift: float, a: Pixels, b: Pixels
    ) -> Match | None:
        turned = oriented(b, orientation)
        if not _same_shape(a.shape[:2], turned.shape[:2]):
            return None
        if a.shape == turned.shape:
            if _same_pixels(a, turned):
                return Match(orientation, same_pixels=True)
            if a.size > _LARGE and _worst_spot(a, turned) > self._allowed:
                return None
        height, width = (max(min(a.shape[n], turned.shape[n]) // 2, 1) for n in range(2))
        ours, theirs = planes_of(a, height, width), planes_of(b, height, width, orientation)
        found = difference(ours, theirs, tolerance, shift)
        return Match(orientation) if found <= self._allowed else None


def grid_gaps(first: Candidate, other: Candidate) -> Floats:
    """For each orientation of the other, the mean square difference of the brightness grids."""
    theirs = other.grids.brightness.ravel()[_TURNED_CELLS]
    gaps = theirs - first.grids.brightness.ravel().astype(np.float32)
    return np.asarray(np.vecdot(gaps, gaps) / BRIGHTNESS_GRID**2)


def _likely_orientations(first: Candidate, other: Candidate) -> list[tuple[int, float]]:
    """With their gaps, all that fit nearly as well as the best, as text does upside down."""
    gaps = grid_gaps(first, other)
    ours, theirs = (float(candidate.grids.aspect[0]) for candidate in (first, other))
    if ours > 0 and theirs > 0:
        for turns, aspect in ((slice(4), theirs), (slice(4, 8), 1 / theirs)):
            if not abs(np.log(ours / aspect)) <= _rounding(first) + _rounding(other):
                gaps[turns] = np.nan
    best = np.fmin.reduce(gaps)
    return [(turn, gap) for turn, gap in enumerate(gaps.tolist()) if gap <= 1.5 * best + 0.2]


def _rounding(candidate: Candidate) -> float:
    """By what share whole pixels can have changed its aspect ratio."""
    return 0.004 + 1.5 / (_sides(candidate)[0] or 100)


def _sides(candidate: Candidate) -> tuple[int, ...]:
    """The shorter and the longer, as stored; 0 if unknown."""
    return tuple(sorted(candidate.row.facts.get(side, 0) for side in ("width", "height")))


def _stored_planes(first: Candidate, other: Candidate, orientation: int) -> tuple[Planes, Planes]:
    ours, theirs = first.planes, np.ascontiguousarray(oriented(other.planes, orientation))
    if first.has_grids and other.has_grids:
        return ours, theirs
    # One has only a gray thumbnail. Their signatures have shown that the tints agree.
    return _gray_thumbnail(ours), _gray_thumbnail(theirs)


def _gray_thumbnail(planes: Planes) -> Planes:
    rows = planes[::2] + planes[1::2]
    return (rows[:, ::2] + rows[:, 1::2]) * np.array([0.25, 0, 0, 0], np.float32)


def _same_shape(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    """Whether the smaller is the larger scaled, to within the rounding of its sides."""
    small, large = sorted((a, b))
    return abs(small[0] * large[1] - small[1] * large[0]) <= 1.5 * max(large)


def _worst_spot(a: Pixels, b: Pixels) -> float:
    """The difference around where a sample of the pixels differs most.

    Among many forms that differ in a word, this spares comparing whole pages.
    """
    gaps = np.abs(np.subtract(a[::3, ::3, 1], b[::3, ::3, 1], dtype=np.int16))
    top, left = (max(3 * n - 28, 0) for n in divmod(int(gaps.argmax()), gaps.shape[1]))
    spots = [pixels[top : top + 56, left : left + 56] for pixels in (a, b)]
    height, width = (max(n // 2, 1) for n in spots[0].shape[:2])
    ours, theirs = (planes_of(spot, height, width) for spot in spots)
    return local_difference(ours, theirs, _NO_COPY)


def _same_pixels(a: Pixels, b: Pixels) -> bool:
    return all(np.array_equal(a[rows], b[rows]) for rows in (len(a) // 2, slice(None)))
