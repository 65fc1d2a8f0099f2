"""The frames of an animation, and the one that stands for it."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from proxhist_plugin.loading.formats import check_size
from proxhist_plugin.loading.pillow_images import load_pixels, to_raster
from proxhist_plugin.loading.raster import Raster

# Frames build on each other, so none can be skipped. These bound the search.
_ENOUGH_FRAMES = 50  # once one of them is not blank
_MOST_FRAMES, _MOST_PIXELS = 1000, 100_000_000

_GRID = (48, 48)  # the pixels that are looked at
_BLANK = 1.0  # levels; a frame with less contrast is blank
_FADED = 0.8  # of the usual contrast


class _Look(NamedTuple):
    frame: int
    duration: float
    contrast: float  # the standard deviation of its levels
    chroma: float


def all_frames(image: Any, first: int = 0) -> Iterator[Raster]:
    for _ in _seek_each(image, first):
        raster = to_raster(image)
        raster.has_more_frames = image.is_animated
        yield raster


def typical_frame(image: Any, unread: Callable[[], Any], first: int = 0) -> Raster:
    """The first frame that is neither blank nor still fading in. `unread` opens the file again.

    Not the frame nearest to the average: slight differences between two copies of an animation
    would choose different ones.
    """
    if not image.is_animated:
        return to_raster(image)
    chosen = _choose(_looks(image, first))
    image = unread()
    image.seek(chosen)
    raster = to_raster(image)
    raster.has_more_frames = True
    return raster


def _seek_each(image: Any, first: int) -> Iterator[int]:
    for frame in itertools.count(first):
        try:
            image.seek(frame)
        except EOFError:
            return
        check_size(*image.size)
        yield frame


def _looks(image: Any, first: int) -> list[_Look]:
    looks: list[_Look] = []
    try:
        for frame in _seek_each(image, first):
            looks.append(_look_at(image, frame))
            is_enough = frame >= _ENOUGH_FRAMES and looks[-1].contrast >= _BLANK
            pixels = len(looks) * image.width * image.height
            if is_enough or frame >= _MOST_FRAMES or pixels >= _MOST_PIXELS:
                break
    except Exception:  # viewers play a damaged animation as far as it goes
        if not looks:
            raise
    return looks


def _look_at(image: Image.Image, frame: int) -> _Look:
    load_pixels(image)
    small = np.asarray(image.resize(_GRID, Image.Resampling.NEAREST).convert("RGBA"), np.float32)
    channels = np.ascontiguousarray(small.reshape(-1, 4).T)
    channels[:3] *= channels[3] / 255
    contrast, chroma = channels.std(axis=1).max(), np.ptp(channels[:3].mean(axis=1))
    return _Look(frame, image.info.get("duration") or 100, float(contrast), float(chroma))


def _choose(looks: list[_Look]) -> int:
    shown = [look for look in looks if look.contrast >= _BLANK]
    if not shown:  # plain frames only; a colored one says more than black, white or none
        return next((look for look in looks if look.chroma > 8 * _BLANK), looks[0]).frame
    contrasts, durations = [look.contrast for look in shown], [look.duration for look in shown]
    usual = np.quantile(contrasts, 0.75, weights=durations, method="inverted_cdf")
    return next(look.frame for look in shown if look.contrast >= _FADED * usual)
