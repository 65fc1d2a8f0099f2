"""How much each color of a product picture counts toward the product's color.

A shop picture also shows its model's skin, hair and trousers, and shadows. A small neural network,
fitted by tuning/color_names.py, tells them from the product by where a color lies, how much there
is of it, and how like skin it is. It is not told any other hue, so it favors no color name.

Only a subject on a plain or transparent backdrop is weighed. In a scene, sand is not skin. Flat
artwork without skin tones is not weighed either: all of its colors were meant.
"""

import math

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.color.oklab import ORIGIN, STEPS, Floats, table
from proxhist_plugin.compiled import frozen, kernel
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.support.simd import load, maximum, muladd, splat, store

TRAITS = 15
_ROOT_SHARE, _SOLIDITY, _ALL_SKIN = 0, 4, 7  # places among the traits
LEAST = 0.01  # added to the network's output, so that no color is lost altogether

_F = np.float32
_GRAY = _F(ORIGIN[1])
# A subject's mean squared distance from the center, in picture sides. A whole picture has 1/6.
_ISOLATED, _FILLS_THE_PICTURE = 0.135, 0.15
_FLAT = 0.7  # the solidity from which a color is a flat patch
_TELLING = 0.02  # the share of skin or of shading from which a subject may be more than a drawing
_SKIN_HUE, _SKIN_HUE_WIDTH = math.radians(55), 0.45  # the same for pale and for dark skin
_SKIN_CHROMA, _SKIN_CHROMA_WIDTH = 20.0, 9.0


def emphasis(
    point: NDArray[np.uint8], whole: Floats, subject: Floats, proximity: Floats, place: Floats
) -> Floats:
    """(n, colors) what a pixel of each color weighs. The most in a row is 1."""
    traits = color_traits(point, whole, subject, frozen(proximity), frozen(place))
    weight = _network(traits, table("hidden layer"), table("output layer"))[:, : whole.shape[1]]
    weight += LEAST
    weight /= np.max(weight, axis=1, keepdims=True, where=subject > 0, initial=LEAST)
    shaded = (np.square(traits[:, _ROOT_SHARE]) * (traits[:, _SOLIDITY] < _FLAT)).sum(axis=1)
    photographed = np.clip((shaded + traits[:, _ALL_SKIN, 0]) / _TELLING - 1, 0, 1)
    return 1 + (isolation(subject, place) * photographed)[:, None] * (np.minimum(weight, 1) - 1)


def isolation(subject: Floats, place: Floats) -> Floats:
    """1 for a subject with room around it, falling to 0 for one that fills its picture."""
    reach = (subject * (place[:, 3] + place[:, 4])).sum(axis=1) / (subject.sum(axis=1) + 1e-9)
    return np.clip((_FILLS_THE_PICTURE - reach) / (_FILLS_THE_PICTURE - _ISOLATED), 0, 1)


@kernel
def color_traits(
    point: NDArray[np.uint8], whole: Floats, subject: Floats, proximity: Floats, place: Floats
) -> Floats:
    """(n, TRAITS, MAX_COLORS) what the network is told. Turning a picture changes none of it."""
    out = np.zeros((len(whole), TRAITS, MAX_COLORS), np.float32)
    for row in range(len(whole)):
        _looks(point[row], whole[row], subject[row], proximity[row], out[row])
        _places(place[row], out[row])
    return out


@kernel
def _looks(
    point: NDArray[np.uint8], whole: Floats, subject: Floats, proximity: Floats, out: Floats
) -> None:
    """Traits 0 to 7: share, share that is not backdrop, lightness, chroma, solidity, and skin."""
    everything, all_skin = _F(1e-9), _F(0)
    for c in range(len(whole)):
        everything += subject[c]
    for c in range(len(whole)):
        a, b = (point[1, c] - _GRAY) / _F(STEPS), (point[2, c] - _GRAY) / _F(STEPS)
        chroma = np.sqrt(a * a + b * b)
        cosine = (a * _F(math.cos(_SKIN_HUE)) + b * _F(math.sin(_SKIN_HUE))) / (chroma + _F(1e-3))
        off_hue = (_F(2) - cosine - cosine) / _F(_SKIN_HUE_WIDTH**2)
        off_chroma = ((chroma - _F(_SKIN_CHROMA)) / _F(_SKIN_CHROMA_WIDTH)) ** 2
        out[0, c] = np.sqrt(subject[c] / everything)
        out[1, c] = subject[c] / (whole[c] + _F(1e-9))
        out[2, c], out[3, c] = point[0, c] * _F(1 / 250), chroma * _F(1 / 40)
        out[4, c] = proximity[0, c, c]
        out[5, c] = _F(1) / (_F(1) + (off_hue + off_chroma) ** 2)
        all_skin += out[5, c] * subject[c] / everything
    for c in range(len(whole)):
        for other in range(len(whole)):
            out[6, c] += proximity[1, c, other] * out[5, other]  # skin around the color
        out[7, c] = all_skin


@kernel
def _places(place: Floats, out: Floats) -> None:
    """Traits 8 to 14: how far out a color lies and how it spreads, along the subject and across."""
    mass = _F(1e-9)
    x = y = xx = yy = xy = _F(0)
    for c in range(place.shape[1]):
        weight = (out[0, c] * out[1, c]) ** 2  # the place of a backdrop's color is the backdrop's
        mass, x, y = mass + weight, x + weight * place[1, c], y + weight * place[2, c]
        xx, yy, xy = xx + weight * place[3, c], yy + weight * place[4, c], xy + weight * place[5, c]
    x, y = x / mass, y / mass
    xx, yy, xy = xx / mass - x * x, yy / mass - y * y, xy / mass - x * y
    size = max(xx + yy, _F(1e-3))
    # The subject's long axis, as a doubled angle whose length is how elongated the subject is.
    cos2, sin2 = (xx - yy) / size, (xy + xy) / size
    for c in range(place.shape[1]):
        cx, cy = place[1, c], place[2, c]
        dx, dy = cx - x, cy - y
        vx, vy, vxy = place[3, c] - cx * cx, place[4, c] - cy * cy, place[5, c] - cx * cy
        offset, spread = dx * dx + dy * dy + _F(1e-3), max(vx + vy, _F(1e-3))
        out[8, c] = place[0, c] * _F(2)
        out[9, c], out[10, c] = np.sqrt(offset / size), np.sqrt(spread / size)
        out[11, c] = np.sqrt((offset + spread) / size)
        out[12, c] = ((dx * dx - dy * dy) * cos2 + _F(2) * dx * dy * sin2) / (offset + spread)
        out[13, c] = ((vx - vy) * cos2 + _F(2) * vxy * sin2) / (offset + spread)
        out[14, c] = np.sqrt(size) * _F(3)


@kernel
def _network(traits: Floats, hidden: Floats, output: Floats) -> Floats:
    """One layer of rectified units and a logistic output. Each layer's last weight is its bias."""
    out = np.empty((len(traits), MAX_COLORS), np.float32)
    for row in range(len(traits)):
        logit = splat(output[-1], MAX_COLORS)
        for unit in range(len(hidden)):
            level = splat(hidden[unit, TRAITS], MAX_COLORS)
            for trait in range(TRAITS):
                values = load(traits, (row * TRAITS + trait) * MAX_COLORS, MAX_COLORS)
                level = muladd(values, hidden[unit, trait], level)
            logit = muladd(maximum(level, _F(0)), output[unit], logit)
        store(out, row * MAX_COLORS, logit)
        for c in range(MAX_COLORS):
            out[row, c] = _F(1) / (_F(1) + np.exp(-out[row, c]))
    return out
