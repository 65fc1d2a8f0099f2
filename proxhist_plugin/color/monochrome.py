"""Whether a picture is gray, sepia or of any other single cast.

In a toned print, every color has one hue, and its strength follows from its brightness. In a dull
color photo, things of the same brightness still differ in color. So the test is not how much
chroma there is, but how much of it the cast leaves unexplained.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.oklab import Floats
from proxhist_plugin.color.records import SPREAD_SCALE, areas

# Chroma is that of JPEG's YCbCr, in levels. Each limit is a constant plus a share of the cast.
_OFF_HUE, _OFF_HUE_SHARE = 0.6, 0.11
_OFF_CURVE, _OFF_CURVE_SHARE = 0.65, 0.14
_SPREAD, _SPREAD_SHARE, _MOST_SPREAD = 1.2, 0.12, 2.7  # within one dominant color
_STRONGEST = 50.0  # a cyanotype stays below this; beyond it, a cast is a color
_FLAT = 25.0  # a stronger cast needs a range of tones, as a print has and a blue sky has not
_NEUTRAL, _BLACK, _HIGHLIGHT, _WHITE = 2.5, 60.0, 205.0, 245.0
_BARE = 0.4  # the share of pure white or gray at which the rest is a colored thing, not a cast
_FAINT = 6.0  # a cast that even such a picture may have


def is_monochrome(rows: Any) -> NDArray[np.bool_]:
    """For each of the color records' `rows`."""
    red, green, blue = np.moveaxis(rows["rgb"], 2, 0).astype(np.float32, order="C")
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    chroma = np.stack([0.564 * (blue - luma), 0.713 * (red - luma)])
    area, neutral = areas(rows, False), np.square(chroma).sum(axis=0) < _NEUTRAL**2
    # Roots let a small spot of color count. The white margin of a print says nothing of its cast.
    weight = _normalized(np.sqrt(area) * ~(neutral & (luma > _WHITE)))
    # In the highlights, a cast fades into the paper, or is cut off at the top level.
    unbent = _normalized(weight * np.where(luma > _HIGHLIGHT, 0.1, 1).astype(np.float32))

    mean = _mean(chroma, weight)
    cast = np.sqrt(np.square(mean).sum(axis=0))
    hue = mean / (cast + 1e-6)
    off_hue = _size(chroma - hue * np.maximum((chroma * hue).sum(axis=0), 0), weight)
    off_curve = _size(_less_parabola(chroma, luma / 128, unbent), unbent)
    cast, bare = cast[:, 0], (area * (neutral & (luma > _BLACK))).sum(axis=1)
    spread = rows["chroma_spread"] / SPREAD_SCALE
    tones = _size((luma - _mean(luma, area))[None], area)
    return (
        (off_hue < _OFF_HUE + _OFF_HUE_SHARE * cast)
        & (off_curve < _OFF_CURVE + _OFF_CURVE_SHARE * cast)
        & (spread < np.minimum(_SPREAD + _SPREAD_SHARE * cast, _MOST_SPREAD))
        & (cast < np.where(bare < _BARE, np.minimum(_FLAT + tones, _STRONGEST), _FAINT))
    )


def _normalized(weight: Floats) -> Floats:
    return weight / (weight.sum(axis=1, keepdims=True) + 1e-9)


def _mean(values: Floats, weight: Floats) -> Floats:
    return (values * weight).sum(axis=-1, keepdims=True)


def _size(chroma: Floats, weight: Floats) -> Floats:
    """Each row's root mean square."""
    return np.sqrt(_mean(np.square(chroma).sum(axis=0), weight))[:, 0]


def _less_parabola(values: Floats, x: Floats, weight: Floats) -> Floats:
    """What a weighted least-squares parabola in x leaves of `values`."""

    def without(curve: Floats, basis: Floats) -> Floats:
        return curve - basis * _mean(curve * basis, weight) / (_mean(basis * basis, weight) + 1e-3)

    line = x - _mean(x, weight)
    bend = without(line * line - _mean(line * line, weight), line)
    return without(without(values - _mean(values, weight), line), bend)
