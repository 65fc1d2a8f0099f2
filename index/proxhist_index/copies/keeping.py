"""Which of several copies to keep: the most real detail, then the least lossy, then the oldest."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from proxhist_index.copies.candidates import Candidate
from proxhist_index.copies.files import PALETTE_LOSS, Files, Traits
from proxhist_index.copies.judging import Match
from proxhist_index.copies.planes import Pixels
from proxhist_plugin import ImageError
from proxhist_plugin.composition import HIDDEN_LUMA
from proxhist_plugin.loading import decode

Corners = NDArray[np.float64]  # x and y of the top left and the bottom right, from 0 to 1

_PATCH = 96  # pixels a side, of the larger picture
_PLACES = 8  # along each side, among which the patch with the most detail is chosen
_SMOOTH = (Image.Resampling.LANCZOS, Image.Resampling.LANCZOS)  # to shrink, and to enlarge again
_BLOCKS = (Image.Resampling.BOX, Image.Resampling.NEAREST)
# These formats do not say how much they lost. One of their bytes does what this many of JPEG do.
_WORTH = {"WebP": 1.4, "HEIC": 2.0, "AVIF": 2.0}
_LOSSES = {"JPEG": 1, **dict.fromkeys(_WORTH, 1), "GIF": 2}  # a guess, until the file is read
_LEAST_DETAIL = 2  # mean square levels; where a patch has less, the larger picture is trusted
# Of `_gain`. A camera's own file can be very soft, and is worse to lose than disk space.
_LEAST_GAIN, _LEAST_GAIN_OF_A_CAMERA = 0.075, 0.02


def plain_rank(candidate: Candidate, traits: Traits | None) -> tuple[Any, ...]:
    """Sorts files before rows without one, and then by what needs no comparing; the best first."""
    facts = traits.facts if traits else candidate.row.facts
    pixels = facts.get("width", 0) * facts.get("height", 0)
    loss = (traits.loss, -traits.depth) if traits else (_LOSSES.get(facts.get("format", ""), 0), 0)
    age = candidate.status.st_mtime_ns if candidate.status else math.inf
    return traits is None, -pixels, loss, age, candidate.id


def is_better(later: Candidate, earlier: Candidate, match: Match, files: Files) -> bool:
    """Whether a copy is better than one that `plain_rank` puts before it. `match` is its own."""
    if match.identical:
        return False
    small, large = files.traits(later), files.traits(earlier)
    if not (small and large):
        return False
    same_size = sorted(small.size) == sorted(large.size)
    if same_size and small.loss and large.loss and large.facts.get("format") in _WORTH:
        return _worth(small) > 1.1 * _worth(large)
    if same_size and not (large.loss == 0 < small.loss and large.depth <= small.depth):
        return False
    pixels = files.pixels(later)
    if pixels is None:
        return False
    scale = max(large.size) / max(small.size)
    ours = _busiest_square(pixels, small.size, scale)
    try:
        own = _patch(later, small, ours, files)
        patch = _patch(earlier, large, _turned(ours, match.orientation), files)
    except ImageError:
        return False
    if same_size:
        # A lossy encoder never gives back the very pixels, so the lossless file was made from it.
        return own.entropy() > 1 and own.histogram() == patch.histogram()
    least = _LEAST_GAIN_OF_A_CAMERA if "camera" in large.facts else _LEAST_GAIN
    return _gain(own, patch, scale) < least


def _worth(traits: Traits) -> float:
    """Its size as a JPEG of the same quality, roughly."""
    if traits.loss == PALETTE_LOSS:
        return 0
    return float(traits.facts.get("bytes", 0) * _WORTH.get(traits.facts.get("format", ""), 1))


def _gain(small: Image.Image, large: Image.Image, scale: float) -> float:
    """What a patch loses at the small one's size, over what that one loses at half its own.

    A photo gains about as much detail with each doubling of its size, and an enlargement none.
    """
    expected = _lost(small, -(-small.width // 2), _SMOOTH)
    if expected < _LEAST_DETAIL:
        return math.inf
    # A drawing of upright rectangles is made of blocks at any size.
    is_textured = (
        np.count_nonzero(np.abs(np.diff(np.asarray(small, np.int16))) > 2) > 0.3 * small.width**2
    )
    added = min(_lost(large, small.width, kind) for kind in (_SMOOTH, _BLOCKS)[: 1 + is_textured])
    room = min(max(3 * math.log2(scale), 0.01), 1)  # a little more size cannot add much
    return added / (expected * room)


def _lost(
    image: Image.Image, side: int, filters: tuple[Image.Resampling, Image.Resampling]
) -> float:
    """The mean square error of shrinking it to that side, and enlarging it again."""
    again = image.resize((side, side), filters[0]).resize(image.size, filters[1])
    gaps = np.subtract(np.asarray(image), np.asarray(again), dtype=np.float32)
    return float(np.vdot(gaps, gaps)) / gaps.size


def _busiest_square(pixels: Pixels, size: tuple[int, int], scale: float) -> Corners:
    """Around where a sample of the pixels has the largest steps, in whole pixels of `size`."""
    rows, columns = (np.arange(8 * _PLACES) * n // (8 * _PLACES) for n in pixels.shape[:2])
    greens = pixels[rows, :, 1]
    steps = np.subtract(greens[:, columns], greens[:, np.maximum(columns - 1, 0)], dtype=np.int16)
    busy = (
        np.abs(steps).reshape(_PLACES, 8, -1).sum(axis=1).reshape(_PLACES, _PLACES, 8).sum(axis=2)
    )
    center = (np.array(divmod(int(busy.argmax()), _PLACES)[::-1]) + 0.5) / _PLACES
    side = min(round(_PATCH * max(1 / scale, 0.25, min(size) / 600)), *size)
    start = np.clip(np.rint(center * size - side / 2), 0, np.subtract(size, side))
    return np.array([start, start + side]) / size


def _turned(corners: Corners, orientation: int) -> Corners:
    """Where they lie once their picture is in that orientation."""
    flipped = np.where([orientation & 1, orientation & 2], 1 - corners[::-1], corners)
    return flipped[:, ::-1] if orientation & 4 else flipped


def _patch(candidate: Candidate, traits: Traits, corners: Corners, files: Files) -> Image.Image:
    """Luma at full size, on a gray backdrop, so that a transparent picture's outline is detail."""
    left, top, right, bottom = np.rint(corners * traits.size).astype(int).ravel().tolist()
    pixels, side = files.pixels(candidate), max(traits.size)
    if pixels is not None and max(pixels.shape[:2]) == side:
        image = Image.fromarray(pixels[top:bottom, left:right].copy())
    else:
        assert candidate.source is not None
        image = decode(candidate.source, side, box=(left, top, right, bottom)).image(side)
    shade = Image.new("L", image.size, HIDDEN_LUMA)
    shade.paste(image.convert("L"), mask=image)
    return shade
