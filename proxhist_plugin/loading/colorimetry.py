"""Color spaces that a file names by their primaries and transfer curve, instead of by a profile.

The codes are those of ITU-T H.273, which HEIC's and AVIF's `nclx` and PNG's `cICP` share.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxhist_plugin.loading.shrink import Pixels

Primaries = tuple[float, ...]  # CIE x and y of red, green, blue and white
Light = NDArray[np.float32]  # linear; 1 is the white of a page

_D65, _ILLUMINANT_C = (0.3127, 0.3290), (0.310, 0.316)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_SMPTE_C = (0.630, 0.340, 0.310, 0.595, 0.155, 0.070, *_D65)
_SRGB_PRIMARIES: Primaries = (0.640, 0.330, 0.300, 0.600, 0.150, 0.060, *_D65)
_PRIMARIES: dict[int, Primaries] = {
    4: (0.670, 0.330, 0.210, 0.710, 0.140, 0.080, *_ILLUMINANT_C),  # NTSC of 1953
    5: (0.640, 0.330, 0.290, 0.600, 0.150, 0.060, *_D65),  # PAL
    6: _SMPTE_C,
    7: _SMPTE_C,
    8: (0.681, 0.319, 0.243, 0.692, 0.145, 0.049, *_ILLUMINANT_C),  # film
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65),  # BT.2020
    10: (1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3),  # XYZ
    11: (*_P3, 0.314, 0.351),  # DCI-P3
    12: (*_P3, *_D65),  # Display P3
    22: (0.630, 0.340, 0.295, 0.605, 0.155, 0.077, *_D65),  # EBU 3213
}
_CURVES: dict[int, str | float] = {
    **dict.fromkeys((1, 6, 11, 12, 14, 15), "BT.709"),
    **{4: 2.2, 5: 2.8, 7: "SMPTE 240", 8: 1.0, 16: "PQ", 17: "SMPTE 428", 18: "HLG"},
}
# From XYZ to the responses of the eye's cones, in which one white is scaled to another.
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)

_GAMMA_SLACK = 0.05  # libpng's: a gamma this close to a screen's 1/2.2 is not corrected
_WHITE_NITS = 203  # the white of a page in an HDR picture, by ITU-R BT.2408
_PQ_NITS, _HLG_NITS = 10_000, 1000  # at the highest signal
_KNEE = 0.6  # HDR light up to here is kept, and all above it is squeezed into the rest


class Colorimetry(NamedTuple):
    primaries: Primaries = _SRGB_PRIMARIES
    curve: str | float = "sRGB"  # a name, or the exponent that gives linear light
    full_range: bool = True  # otherwise black is 16 and white 235

    @property
    def is_hdr(self) -> bool:
        return self.curve in ("PQ", "HLG")


SRGB = Colorimetry()
ADOBE_RGB = Colorimetry((0.640, 0.330, 0.210, 0.710, 0.150, 0.060, *_D65), 563 / 256)


def from_codes(primaries: int, transfer: int, full_range: bool = True) -> Colorimetry:
    """What is unspecified or unknown is taken as sRGB's, as viewers do."""
    return Colorimetry(
        _PRIMARIES.get(primaries, _SRGB_PRIMARIES), _CURVES.get(transfer, "sRGB"), full_range
    )


def from_gamma(gamma: float | None, chromaticity: Primaries | None) -> Colorimetry | None:
    """By PNG's `gAMA` and `cHRM`, which starts with white. None if they say nothing but sRGB."""
    curve = 1 / gamma if gamma else "sRGB"
    if chromaticity and len(chromaticity) == len(_SRGB_PRIMARIES):
        primaries = (*chromaticity[2:], *chromaticity[:2])
        if not np.allclose(primaries, _SRGB_PRIMARIES, atol=0.002) and _are_usable(primaries):
            return Colorimetry(primaries, curve)
    return Colorimetry(curve=curve) if gamma and abs(gamma * 2.2 - 1) > _GAMMA_SLACK else None


def _are_usable(primaries: Primaries) -> bool:
    """Whether the white lies inside the triangle of the other three."""
    try:
        return bool((np.linalg.solve(_xyz(primaries)[:, :3], _xyz(primaries)[:, 3]) > 0).all())
    except np.linalg.LinAlgError:
        return False


def convert(pixels: Pixels, source: Colorimetry) -> Pixels:
    """(height, width, 4) pixels in sRGB. Colors outside its gamut are clipped."""
    light = _light_of_levels(source.curve, source.full_range).take(pixels[..., :3])
    if source.curve == "HLG":  # it holds the light of the scene; BT.2100 says how a screen shows it
        luminance = light @ _to_xyz(source.primaries)[1].astype(np.float32)
        light *= luminance[..., None].clip(0) ** 0.2 * (_HLG_NITS / _WHITE_NITS)
    light = (light @ _to_srgb_primaries(source.primaries)).clip(0)
    light = _tone_mapped(light) if source.is_hdr else light.clip(max=1)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    converted = pixels.copy()
    converted[..., :3] = np.rint(255 * signal)
    return converted


def _tone_mapped(light: Light) -> Light:
    """Reinhard's curve above the knee. All three channels share one factor, which keeps hues."""
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(_KNEE)
    excess, room = peak - _KNEE, 1 - _KNEE
    return light * ((_KNEE + room * excess / (excess + room)) / peak)[..., None]


@lru_cache(maxsize=32)
def _light_of_levels(curve: str | float, full_range: bool) -> Light:
    levels = np.arange(256.0)
    signal = levels / 255 if full_range else ((levels - 16) / 219).clip(0, 1)
    return _linear(signal, curve).astype(np.float32)


def _linear(v: NDArray[np.float64], curve: str | float) -> NDArray[np.float64]:
    """The inverses of the formulas in H.273's table 3."""
    match curve:
        case "sRGB":
            return np.where(v <= 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4)
        case "BT.709":
            return np.where(v < 0.081, v / 4.5, ((v + 0.099) / 1.099) ** (1 / 0.45))
        case "SMPTE 240":
            return np.where(v < 0.0912, v / 4, ((v + 0.1115) / 1.1115) ** (1 / 0.45))
        case "SMPTE 428":
            return v**2.6 * 52.37 / 48
        case "PQ":
            root = v ** (32 / 2523)
            share = ((root - 107 / 128).clip(0) / (2413 / 128 - 299 / 16 * root)) ** (8192 / 1305)
            return share * _PQ_NITS / _WHITE_NITS
        case "HLG":
            bright = (np.exp((v - 0.55991073) / 0.17883277) + 0.28466892) / 12
            return np.where(v <= 0.5, v * v / 3, bright)
    return v ** float(curve)


@lru_cache(maxsize=32)
def _to_srgb_primaries(primaries: Primaries) -> NDArray[np.float32]:
    """The matrix for rows of linear light. White stays white."""
    source, target = _BRADFORD @ _to_xyz(primaries), _BRADFORD @ _to_xyz(_SRGB_PRIMARIES)
    adapted = source * (target.sum(axis=1) / source.sum(axis=1))[:, None]
    return np.linalg.solve(target, adapted).T.astype(np.float32)


def _to_xyz(primaries: Primaries) -> NDArray[np.float64]:
    colors, white = _xyz(primaries)[:, :3], _xyz(primaries)[:, 3]
    return colors * np.linalg.solve(colors, white / white[1])


def _xyz(primaries: Primaries) -> NDArray[np.float64]:
    x, y = np.reshape(primaries, (4, 2)).T
    return np.array([x, y, 1 - x - y])
