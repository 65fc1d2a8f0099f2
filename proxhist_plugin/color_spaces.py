"""From sRGB to the spaces that colors are compared in. Colors are the columns of (3, n) arrays."""

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.compiled import kernel

Colors = NDArray[np.float32]

_F = np.float32
_LEVELS = np.arange(257) / 255  # one past white, to interpolate toward
LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_LINEAR = LINEAR.astype(np.float32)
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_WHITE = _TO_XYZ.sum(axis=1)  # D65
_TO_RELATIVE_XYZ = (_TO_XYZ / _WHITE[:, None]).astype(np.float32)
_WHITE_U, _WHITE_V = _WHITE[:2] * (4, 9) / (_WHITE @ (1, 15, 3))


@kernel
def _relative_xyz(rgb: Colors) -> Colors:
    """XYZ as shares of white's, from levels 0 to 255 that need not be whole."""
    xyz = np.empty(rgb.shape, np.float32)
    for i in range(rgb.shape[1]):
        r, g, b = _linear(rgb[0, i]), _linear(rgb[1, i]), _linear(rgb[2, i])
        for axis in range(3):
            row = _TO_RELATIVE_XYZ[axis]
            xyz[axis, i] = row[0] * r + row[1] * g + row[2] * b
    return xyz


@kernel
def _linear(level: np.float32) -> np.float32:
    below = np.uint8(level)
    return _LINEAR[below] + (level - _F(below)) * (_LINEAR[below + 1] - _LINEAR[below])


@kernel
def _compress(t: np.float32) -> np.float32:
    """CIE's cube root with its linear toe. Newton's steps vectorize, and `cbrt` does not."""
    fourth = np.sqrt(np.sqrt(t))
    root = fourth * np.sqrt(np.sqrt(fourth))
    root = (root + root + t / (root * root)) * _F(1 / 3)
    root = (root + root + t / (root * root)) * _F(1 / 3)
    return root if t > _F(216 / 24389) else _F(841 / 108) * t + _F(4 / 29)


@kernel
def lab(rgb: Colors) -> Colors:
    """CIELAB under D65."""
    out = _relative_xyz(rgb)
    flat = out.reshape(-1)
    for i in range(flat.size):
        flat[i] = _compress(flat[i])
    for i in range(out.shape[1]):
        x, y, z = out[0, i], out[1, i], out[2, i]
        out[0, i], out[1, i], out[2, i] = _F(116) * y - _F(16), _F(500) * (x - y), _F(200) * (y - z)
    return out


@kernel
def luv(rgb: Colors) -> Colors:
    """CIELUV under D65."""
    out = _relative_xyz(rgb)
    for i in range(out.shape[1]):
        x, y, z = out[0, i] * _WHITE[0], out[1, i], out[2, i] * _WHITE[2]
        light, scale = 116 * _compress(y) - 16, 1 / max(x + 15 * y + 3 * z, 1e-12)
        out[0, i] = light
        out[1, i] = 13 * light * (4 * x * scale - _WHITE_U)
        out[2, i] = 13 * light * (9 * y * scale - _WHITE_V)
    return out


@kernel
def damped_lab(rgb: Colors) -> Colors:
    """CIELAB with lightness damped and chroma compressed, hue kept.

    Light and shade change lightness more than they change what a thing is, and two vivid shades
    look more alike than two dull ones at the same ΔE.
    """
    out = lab(rgb)
    light, a, b = out[0], out[1], out[2]
    for i in range(len(light)):
        gain = _F(2.16) / np.sqrt(_F(1) + np.sqrt(a[i] * a[i] + b[i] * b[i]) * _F(1 / 7))
        light[i] *= _F(0.6)
        a[i] *= gain
        b[i] *= gain
    return out
