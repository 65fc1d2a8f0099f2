"""One known color, written in each color space by the forward formulas of its specification."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from loading.files import chunk, linear, png
from pictures import flat
from proxhist_plugin.loading import load, open_upright

GREEN = (60, 170, 80)
# From linear sRGB, as published in ITU-R BT.2087, SMPTE EG 432-1 and Adobe's specification.
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_ADOBE = [[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]
MATRICES = {1: np.eye(3), 2: np.eye(3), 9: TO_BT2020, 12: TO_P3}


def srgb_curve(light):
    return 1.055 * light ** (1 / 2.4) - 0.055


def pq(light):
    y = (light * 203 / 10000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y)) ** 78.84375


def hlg(light):
    shown = light * 203 / 1000
    scene = shown * (shown @ [0.2627, 0.6780, 0.0593]) ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log((12 * scene).clip(1) - 0.28466892) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


CURVES = {
    1: lambda light: 1.099 * light**0.45 - 0.099,
    2: srgb_curve,
    4: lambda light: light ** (1 / 2.2),
    8: lambda light: light,
    13: srgb_curve,
    16: pq,
    18: hlg,
}


def shown(file):
    found = load(file, 2)[0, 0]
    assert open_upright(file, 2).getpixel((0, 0)) == pytest.approx(tuple(found), abs=1)
    return found[:3].tolist()


def deep_png(signal, *chunks):
    return png((1, 1), 16, 2, np.rint(signal * 65535).astype(">u2").tobytes(), *chunks)


def tagged(encode, format, signal, primaries, transfer):
    if format == "PNG":
        return deep_png(signal, chunk(b"cICP", bytes([primaries, transfer, 0, 1])))
    if format == "AVIF":
        file = encode(flat(np.rint(signal * 255)), "AVIF", quality=100, subsampling="4:4:4")
        at = file.index(b"colrnclx") + 8
        return file[:at] + struct.pack(">HH", primaries, transfer) + file[at + 4 :]
    file, pixels = io.BytesIO(), np.tile(np.rint(signal * 65535).astype("<u2"), (64, 64, 1))
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
    pillow_heif.from_bytes("RGB;16", (64, 64), pixels.tobytes()).save(
        file, quality=95, save_nclx_profile=True, matrix_coefficients=9, full_range_flag=1, **codes
    )
    return file.getvalue()


@pytest.mark.parametrize("format", ["PNG", "AVIF", "HEIC"])
@pytest.mark.parametrize(
    ("primaries", "transfer"),
    [(2, 2), (1, 1), (1, 4), (1, 8), (12, 13), (9, 1), (9, 16), (12, 16), (9, 18)],
)
def test_h273_codes(encode, format, primaries, transfer):
    signal = CURVES[transfer](MATRICES[primaries] @ linear(GREEN))
    file = tagged(encode, format, signal, primaries, transfer)
    assert shown(file) == pytest.approx(GREEN, abs=6)


def test_a_white_other_than_d65_stays_white():
    for primaries in (4, 8, 10, 11):
        assert shown(tagged(None, "PNG", np.full(3, 200 / 255), primaries, 13)) == [200] * 3


def test_hdr_highlights_keep_their_order_and_hue():
    def seen(light):
        return shown(tagged(None, "PNG", pq(np.array(light)), 1, 16))

    levels = [seen([light] * 3)[0] for light in (1.0, 2.0, 4.0, 40.0)]
    assert levels == pytest.approx([231, 245, 250, 255], abs=1)
    assert seen([8.0, 2.0, 0.0]) == pytest.approx([253, 136, 0], abs=3)


def test_a_png_of_narrow_range():
    file = png((1, 1), 8, 2, bytes([16, 235, 59]), chunk(b"cICP", bytes([1, 13, 0, 0])))
    assert shown(file) == [0, 255, 50]


def test_a_pngs_chromaticities():
    signal = (TO_ADOBE @ linear(GREEN)) ** 0.45455
    points = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
    gamma = chunk(b"gAMA", (45455).to_bytes(4))
    assert shown(deep_png(signal, gamma, chunk(b"cHRM", points))) == pytest.approx(GREEN, abs=3)
    assert shown(png((1, 1), 8, 2, bytes(GREEN), gamma, chunk(b"cHRM", bytes(32)))) == list(GREEN)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("color_space", "index", "is_adobe"),
    [(0xFFFF, "R03", True), (2, "", True), (0xFFFF, "R98", False), (1, "R03", False)],
)
def test_adobe_rgb_that_only_exif_names(encode, format, color_space, index, is_adobe):
    stored = np.rint(255 * (TO_ADOBE @ linear(GREEN)) ** (256 / 563))
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {0xA001: color_space, ExifTags.IFD.Interop: {1: index}}
    file = encode(flat(stored), format, exif=exif.tobytes())
    assert shown(file) == pytest.approx(GREEN if is_adobe else stored, abs=3)
