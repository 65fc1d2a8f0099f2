"""Which of several copies to keep: the most real detail, then the least lossy, then the oldest."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_index.copies.candidates import Candidate
from proxhist_index.copies.files import Files, Traits
from proxhist_index.copies.judging import Match
from proxhist_index.copies.planes import Pixels, oriented
from proxhist_plugin import ImageError
from proxhist_plugin.loading import decode

_PATCH = 96  # pixels a side, of the larger picture
_PLACES = 8  # along each side, among which the patch with the most detail is chosen
_SMOOTH = (Image.Resampling.LANCZOS, Image.Resampling.LANCZOS)  # to shrink, and to enlarge again
_BLOCKS = (Image.Resampling.BOX, Image.Resampling.NEAREST)
# Of `_gain`. A camera's own file can be very soft, and is worse to lose than disk space.
_LEAST_GAIN, _LEAST_GAIN_OF_A_CAMERA = 0.075, 0.02


def plain_rank(candidate: Candidate, traits: Traits | None) -> tuple[Any, ...]:
    """Sorts files before rows without one, and then by what needs no comparing; the best first."""
    facts = traits.facts if traits else candidate.row.facts
    pixels = facts.get("width", 0) * facts.get("height", 0)
    loss = (traits.loss, -traits.depth) if traits else (facts.get("format") == "JPEG", 0)
    age = candidate.status.st_mtime_ns if candidate.status else math.inf
    return traits is None, -pixels, loss, age, candidate.id


def is_better(later: Candidate, earlier: Candidate, match: Match, files: Files) -> bool:
    """Whether a copy is better than one that `plain_rank` puts before it. `match` is its own."""
    if match.identical:
        return False
    small, large = files.traits(later), files.traits(earlier)
    if not (small and large):
        return False
    if sorted(small.size) == sorted(large.size):
        # No encoder of a lossy format gives back the very pixels, so the other was made from it.
        return match.same_pixels and large.loss == 0 < small.loss and large.depth <= small.depth
    try:
        ours, theirs = _whole(later, small, files), _whole(earlier, large, files)
    except ImageError:
        return False
    least = _LEAST_GAIN_OF_A_CAMERA if "camera" in large.facts else _LEAST_GAIN
    return _gain(oriented(ours, match.orientation), theirs) < least


def _whole(candidate: Candidate, traits: Traits, files: Files) -> Pixels:
    pixels, side = files.pixels(candidate), max(traits.size)
    if pixels is None or max(pixels.shape[:2]) < side:
        assert candidate.source is not None
        return np.asarray(decode(candidate.source, side).image(side))
    return pixels


def _gain(small: Pixels, large: Pixels) -> float:
    """What the large picture loses at the small one's size, over what that loses at half its own.

    A photo gains about as much detail with each doubling of its size, and an enlargement none.
    """
    scale = np.divide(large.shape[:2], small.shape[:2])
    side = min(round(_PATCH * max(1 / scale[0], 0.25, len(small) / 1000)), *small.shape[:2])
    start = _busiest_place(small, side)
    (top, left), (bottom, right) = np.rint([start * scale, (start + side) * scale]).astype(int)
    patch = _shade(large[top:bottom, left:right])
    added = min(_lost(patch, side, filters) for filters in (_SMOOTH, _BLOCKS))
    own = _shade(small[start[0] : start[0] + side, start[1] : start[1] + side])
    # One that is only a little larger cannot add much.
    room = min(max(3 * math.log2(scale[0]), 0.01), 1)
    return (added + 1e-3) / (_lost(own, -(-side // 2), _SMOOTH) * room + 1e-3)


def _lost(
    image: Image.Image, side: int, filters: tuple[Image.Resampling, Image.Resampling]
) -> float:
    """The mean square error of shrinking it to that side, and enlarging it again."""
    again = image.resize((side, side), filters[0]).resize(image.size, filters[1])
    gaps = np.subtract(np.asarray(image), np.asarray(again), dtype=np.float32)
    return float(np.vdot(gaps, gaps)) / gaps.size


def _busiest_place(pixels: Pixels, side: int) -> NDArray[np.intp]:
    """The top and left of a square around where a sample of the pixels has the largest steps."""
    rows, columns = (np.arange(8 * _PLACES) * n // (8 * _PLACES) for n in pixels.shape[:2])
    greens = [pixels[rows[:, None], at, 1] for at in (columns, np.maximum(columns - 1, 0))]
    steps = np.abs(np.subtract(*greens, dtype=np.int16))
    row, column = divmod(
        int(steps.reshape(_PLACES, 8, _PLACES, 8).sum(axis=(1, 3)).argmax()), _PLACES
    )
    center = np.array([rows[8 * row + 4], columns[8 * column + 4]])
    return np.asarray(np.clip(center - side // 2, 0, np.subtract(pixels.shape[:2], side)))


def _shade(pixels: Pixels) -> Image.Image:
    """Luma on a gray backdrop, so that the outline of a transparent picture counts as detail."""
    image = Image.fromarray(np.ascontiguousarray(pixels))
    shade = Image.new("L", image.size, 128)
    shade.paste(image.convert("L"), mask=image)
    return shade
