"""Embedded ICC profiles, built here from their primaries."""

import itertools
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from pictures import flat
from proxhist_plugin.loading import load, open_upright, profiles

D50 = (0.9642, 1.0, 0.8249)
# XYZ of the primaries, adapted to D50.
DISPLAY_P3 = (0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)
ADOBE_RGB = (0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)
SRGB = (0.4361, 0.2225, 0.0139), (0.3851, 0.7169, 0.0971), (0.1431, 0.0606, 0.7141)


def fixed(*numbers):
    return b"".join(struct.pack(">i", round(number * 65536)) for number in numbers)


def profile(kind, space, connection, tags):
    table, data, start = struct.pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, body in tags.items():
        table += name + struct.pack(">II", start + len(data), len(body))
        data += body + bytes(-len(body) % 4)
    head = struct.pack(">I4xI", start + len(data), 0x02100000) + kind + space + connection
    return (head + bytes(12) + b"acsp" + bytes(28) + fixed(*D50)).ljust(128, b"\0") + table + data


def curve(gamma):
    return b"curv" + struct.pack(">4xIH", 1, round(gamma * 256))


def rgb_profile(primaries):
    tags = {}
    for letter, xyz in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags |= {letter + b"XYZ": b"XYZ " + bytes(4) + fixed(*xyz), letter + b"TRC": curve(2.2)}
    return profile(b"mntr", b"RGB ", b"XYZ ", tags)


GRAY = profile(b"mntr", b"GRAY", b"XYZ ", {b"kTRC": curve(1)})


def press_profile():
    """Black ink prints black, and any other a gray of lightness 50."""
    mixes = itertools.product((0, 1), repeat=4)
    corners = [(0 if inks[3] else 128 if any(inks) else 255, 128, 128) for inks in mixes]
    ramp = bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + fixed(*np.eye(3).flat)
    table += ramp * 4 + np.uint8(corners).tobytes() + ramp * 3
    return profile(b"prtr", b"CMYK", b"Lab ", {b"A2B0": table})


def shown(file):
    picture = load(file, 4)
    assert open_upright(file, 4).getpixel((0, 0)) == pytest.approx(tuple(picture[0, 0]), abs=1)
    return pytest.approx(picture[0, 0, :3].tolist(), abs=2)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("primaries", [DISPLAY_P3, ADOBE_RGB])
def test_wide_gamuts_become_srgb(encode, format, primaries):
    stored = np.array([190, 110, 70])
    linear = np.linalg.solve(np.transpose(SRGB), np.transpose(primaries) @ (stored / 255) ** 2.2)
    expected = 255 * (1.055 * linear ** (1 / 2.4) - 0.055)
    assert np.abs(expected - stored).max() > 10
    file = encode(flat(stored), format, icc_profile=rgb_profile(primaries), quality=100)
    assert expected.tolist() == shown(file)


def test_a_profile_leaves_transparency_as_it_is(encode):
    pixels = flat((190, 110, 70, 255))
    pixels[:32, :, 3] = 0
    picture = load(encode(pixels, "PNG", icc_profile=rgb_profile(ADOBE_RGB)), 2)
    assert picture[0, 0].tolist() == [0, 0, 0, 0]
    assert picture[1, 0, 0] > 200 and picture[1, 0, 3] == 255


@pytest.mark.parametrize("mode", ["L", "LA"])
def test_a_gray_profile(encode, mode):
    image = Image.new("L", (8, 8), 64).convert(mode)
    assert shown(encode(image, "PNG", icc_profile=GRAY)) == [137] * 3


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_a_press_profile(encode, format):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    assert shown(encode(cyan, format)) == [0, 255, 255]
    assert shown(encode(cyan, format, icc_profile=press_profile())) == [119] * 3


@pytest.mark.parametrize(
    "unfit",
    [
        GRAY,
        press_profile(),
        b"junk",
        rgb_profile(ADOBE_RGB)[:200],
        profile(b"mntr", b"RGB ", b"XYZ ", {}),
    ],
    ids=["gray", "press", "junk", "cut off", "no tags"],
)
def test_a_profile_that_is_damaged_or_does_not_fit_is_ignored(encode, unfit):
    assert shown(encode(flat((190, 110, 70)), "JPEG", icc_profile=unfit)) == [190, 110, 70]


def test_srgb_costs_no_conversion():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert profiles._conversion(srgb, "RGB") == profiles.SRGB


def test_a_profile_that_names_hdr_in_its_cicp_tag(encode):
    pq = profile(b"mntr", b"RGB ", b"XYZ ", {b"cicp": b"cicp" + bytes([0, 0, 0, 0, 1, 16, 0, 1])})
    assert shown(encode(flat([109] * 3), "JPEG", icc_profile=pq)) == [128] * 3  # 44 of 203 nits


def test_a_profile_outranks_exif(encode):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 2}  # Adobe RGB
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert shown(encode(flat((190, 110, 70)), "JPEG", icc_profile=srgb, exif=exif)) == [
        190,
        110,
        70,
    ]


def test_a_profile_in_jpeg_2000(encode):
    file = encode(flat([64])[..., 0], "JPEG2000")
    header, color = file.index(b"jp2h") - 4, file.index(b"colr") - 4  # the last in the header
    header_size = (color - header + 11 + len(GRAY)).to_bytes(4)
    replaced = (11 + len(GRAY)).to_bytes(4) + b"colr\2\0\0" + GRAY
    file = file[:header] + header_size + file[header + 4 : color] + replaced + file[color + 15 :]
    assert shown(file) == [137] * 3
