"""Every ordinary file shows the color that a viewer shows."""

import io
import itertools

import numpy as np
import pillow_jxl
import pytest
from PIL import Image, PngImagePlugin

from loading.files import BLUE, ORANGE, chunk, color, dng, png, psd, tiff
from pictures import flat, photo
from proxhist_plugin import ImageError
from proxhist_plugin.loading import decode, load, open_upright, upright_size

pytestmark = pytest.mark.filterwarnings("error")

DEEP = flat(ORANGE) * np.uint16(256) + 77


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("JPEG", "RGB", {}),
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "RGB", {"keep_rgb": True}),
        ("JPEG", "CMYK", {}),
        ("PNG", "RGB", {}),
        ("PNG", "RGBA", {}),
        ("PNG", "P", {"bits": 1}),
        ("PNG", "P", {"bits": 4}),
        ("WEBP", "RGB", {}),
        ("WEBP", "RGBA", {"lossless": True}),
        ("AVIF", "RGB", {}),
        ("HEIC", "RGB", {}),
        ("GIF", "P", {}),
        ("TIFF", "RGB", {}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("TIFF", "RGB", {"compression": "jpeg"}),
        ("TIFF", "CMYK", {}),
        ("TIFF", "LAB", {}),
        ("TIFF", "P", {}),
        ("BMP", "RGB", {}),
        ("BMP", "P", {}),
        ("JXL", "RGB", {}),
        ("JXL", "RGBA", {"lossless": True, "use_container": True}),
        ("JPEG2000", "RGB", {}),
        ("JPEG2000", "RGBA", {"no_jp2": True, "irreversible": True}),
        ("PPM", "RGB", {}),
        ("ICO", "RGBA", {}),
        ("ICO", "RGB", {"bitmap_format": "bmp"}),
        ("TGA", "RGB", {}),
        ("TGA", "RGBA", {"rle": True}),
        ("TGA", "P", {}),
    ],
)
def test_color_files_under_any_name(encode, tmp_path, format, mode, options):
    image = Image.fromarray(flat(ORANGE)).convert(mode, palette=Image.Palette.ADAPTIVE)
    (tmp_path / "a.GIF").write_bytes(encode(image, format, **options))
    assert list(ORANGE) == color(tmp_path / "a.GIF")
    assert open_upright(tmp_path / "a.GIF", 4).getpixel((1, 1)) == pytest.approx(
        (*ORANGE, 255), abs=3
    )


@pytest.mark.parametrize(
    "format", ["JPEG", "PNG", "TIFF", "BMP", "GIF", "JXL", "JPEG2000", "PPM", "TGA"]
)
def test_gray_files(encode, format):
    assert color(encode(flat([90])[..., 0], format)) == [90] * 3


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (png((8, 1), 1, 0, b"\xff"), [255] * 3),
        (png((4, 1), 2, 0, b"\x55"), [85] * 3),
        (png((2, 1), 4, 0, b"\x33"), [51] * 3),
        (png((1, 1), 16, 0, b"\x40\x00"), [64] * 3),
        (png((1, 1), 16, 2, b"\x40\x00\x80\x00\xff\xff"), [64, 128, 255]),
        (tiff(np.full((4, 4), 0x4000, ">u2")), [64] * 3),
        (tiff(np.full((4, 4), 0x4000, np.uint16), photometric="miniswhite"), [191] * 3),
        (tiff(np.full((4, 4), 0.25, np.float32)), [64] * 3),
        (tiff(flat(ORANGE) * np.uint16(257), bigtiff=True), list(ORANGE)),
    ],
    ids=range(9),
)
def test_other_depths_are_scaled(file, expected):
    assert color(file) == expected


@pytest.mark.parametrize(
    "file",
    [
        b"P3 # made by a scanner\n1 1 255 230 120 20",
        b"P6 1 1 1023 " + np.array([923, 481, 80], ">u2").tobytes(),
        b"P6 1 1 65535 " + (np.array(ORANGE) * 257).astype(">u2").tobytes(),
        psd(flat(ORANGE)),
        psd(DEEP.astype(">u2"), bits=16),
        psd(DEEP.astype(">u2"), bits=16, packed=True),
        psd(flat((*ORANGE, 0, 9)), packed=True),
        psd(flat((*ORANGE, 0))),
        psd(flat((242, 187, 137, 128)), layers=-1),
        psd(flat((*ORANGE, 255)), mode=4),
        psd(flat((159, 166, 193)), mode=9),
        tiff(flat(ORANGE), bigtiff=True, byteorder=">"),
        tiff(
            flat([1])[..., 0],
            colormap=np.uint16([ORANGE] * 256).T * 257,
            bigtiff=True,
            byteorder=">",
        ),
        tiff(flat(ORANGE) / 255, photometric="rgb"),
        tiff(flat(ORANGE).astype(">f4"), photometric="rgb", compression="zlib"),
        tiff(flat(ORANGE).astype(np.int16), photometric="rgb"),
        tiff(flat((*ORANGE, 0, 9)), photometric="minisblack", planarconfig="contig"),
        tiff(flat((115, 60, 10, 128)) / 255, photometric="rgb", extrasamples=["assocalpha"]),
        tiff(np.moveaxis(flat(ORANGE), 2, 0), photometric="rgb", planarconfig="separate"),
        tiff(np.moveaxis(DEEP, 2, 0), photometric="rgb", planarconfig="separate"),
        tiff(
            np.moveaxis(DEEP, 2, 0),
            photometric="minisblack",
            planarconfig="separate",
            compression="zlib",
        ),
        dng(flat(ORANGE)),
    ],
    ids=itertools.count(),
)
def test_files_that_pillow_cannot_write(file):
    assert list(ORANGE) == color(file)


@pytest.mark.parametrize("bits", [8, 10, 12])
def test_shallow_data_in_a_16_bit_file_is_not_black(encode, bits):
    deep = flat(ORANGE, (1, 2)).astype(np.uint16) << bits - 8
    assert list(ORANGE) == color(png((2, 1), 16, 2, deep.astype(">u2").tobytes()))
    for options in ({}, {"byteorder": ">"}, {"compression": "zlib"}):
        assert list(ORANGE) == color(tiff(deep, photometric="rgb", **options))
    assert color(encode(deep[..., 0], "PNG")) == [230] * 3


def test_a_dark_picture_that_was_widened_to_16_bits_stays_dark():
    assert color(tiff(flat((12, 8, 2)) * np.uint16(257))) == [12, 8, 2]


def test_floats_may_have_highlights_and_gaps():
    values = np.float32([[0.2, 0.2, 0.2, 0.2, 40, np.nan]])
    assert load(tiff(values), 6)[0, :, 0].tolist() == [51, 51, 51, 51, 255, 0]
    with pytest.raises(ImageError, match="from 900 to 900, do not tell which is white"):
        load(tiff(np.full((2, 2), 900.0)), 2)


def test_a_jpeg_packed_as_jpeg_xl(encode):
    packed = pillow_jxl.Encoder(
        "RGB",
        lossless=True,
        quality=100,
        decoding_speed=0,
        effort=1,
        use_container=True,
        use_original_profile=True,
    )
    jpeg = encode(photo(1, (40, 56)), "JPEG")
    assert (load(bytes(packed(jpeg, 56, 40, jpeg_encode=True)), 8) == load(jpeg, 8)).all()


@pytest.mark.parametrize("size", [(64, 64), (70, 61), (65, 65)])
@pytest.mark.parametrize("resolutions", [1, 5])
def test_a_reduced_jpeg_2000(encode, size, resolutions):
    pixels = flat(ORANGE, size)
    pixels[:32] = BLUE
    file = encode(pixels, "JPEG2000", num_resolutions=resolutions)
    assert upright_size(file) == size[::-1]
    assert load(file, 4)[::3, 0, :3] == pytest.approx(np.array([BLUE, ORANGE]), abs=6)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_may_lack_its_end_but_no_more(encode, options):
    whole = encode(photo(1, (240, 320)), "JPEG", quality=90, **options)
    for file in (whole[:-2], whole[:-1], whole[:-2] + b"a phone's notes"):
        assert (load(file, 128) == load(whole, 128)).all()
    assert np.abs(load(whole[:-100], 128).astype(int) - load(whole, 128)).mean() < 0.5
    with pytest.raises(ImageError, match="cut off"):
        load(whole[: len(whole) * 9 // 10], 128)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_gray_is_not_mistaken_for_a_jpegs_missing_part(encode, mode):
    assert color(encode(Image.new("L", (32, 32), 128).convert(mode), "JPEG")[:-2]) == [128] * 3
    file = encode(Image.fromarray(photo(1, (96, 96))).convert(mode), "JPEG")
    with pytest.raises(ImageError, match="cut off"):
        load(file[: len(file) * 8 // 10], 8)


@pytest.mark.parametrize("format", ["PNG", "WEBP", "TIFF", "GIF"])
def test_what_hides_under_transparent_pixels_is_no_color(encode, format):
    pixels = flat((*ORANGE, 255))
    pixels[:, 1::2] = pixels[32:] = (*BLUE, 0)
    file = encode(pixels, format, lossless=True, exact=True)
    assert list(ORANGE) == color(file)
    assert load(file, 8)[:, 0, 3].tolist() == [255] * 4 + [0] * 4


@pytest.mark.parametrize(
    ("bits", "color_type", "row", "key", "gray"),
    [
        (4, 0, b"\x3f", b"\0\x0f", 51),
        (8, 0, b"\x33\x07", b"\0\x07", 51),
        (16, 0, b"\x33\x00\x33\x01", b"\x33\x01", 51),
        (8, 2, b"\x33\x33\x33\x01\x02\x03", b"\0\1\0\2\0\3", 51),
        (16, 2, b"\x33\0" * 3 + b"\x80\1" * 3, b"\x80\1" * 3, 51),
    ],
)
def test_a_pngs_transparent_color(bits, color_type, row, key, gray):
    picture = load(png((2, 1), bits, color_type, row, chunk(b"tRNS", key)), 2)
    assert picture[0].tolist() == [[gray, gray, gray, 255], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("gamma", "more", "gray"), [(100000, b"", 137), (45455, b"", 64), (100000, b"sRGB", 64)]
)
def test_a_pngs_gamma(gamma, more, gray):
    chunks = chunk(b"gAMA", gamma.to_bytes(4)), chunk(more, b"\0") if more else b""
    assert load(png((1, 1), 8, 0, b"\x40", *chunks), 1)[0, 0].tolist() == [gray, gray, gray, 255]


def test_long_text_and_a_damaged_optional_chunk_do_not_matter(encode):
    text = PngImagePlugin.PngInfo()
    text.add_text("history", "x" * 2_000_000, zip=True)
    assert list(ORANGE) == color(encode(flat(ORANGE), "PNG", pnginfo=text))
    assert color(png((1, 1), 8, 0, b"\x40", chunk(b"pHYs", bytes(9))[:-4] + b"oops")) == [64] * 3


STORED_AS = {  # how a camera stores the upright picture under each orientation
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
def test_all_orientations_stand_upright(encode, format, orientation):
    upright = np.uint8([[ORANGE, BLUE], [(0, 0, 0), (255, 255, 255)]]).repeat(32, 0).repeat(48, 1)
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = encode(STORED_AS[orientation](upright), format, exif=exif.tobytes(), quality=95)
    assert upright_size(file) == (96, 64)
    assert np.abs(load(file, 2).astype(int) - load(upright, 2)).max() < 8
    assert np.abs(load(file, 2, box=(56, 4, 90, 24))[..., :3].astype(int) - BLUE).max() < 8
    shown = open_upright(file, 48)
    assert shown.size == (48, 32)
    assert shown.getpixel((40, 4)) == pytest.approx((*BLUE, 255), abs=8)


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("preview_scale", [2, 8], ids=["preview", "developed"])
def test_a_raw_file_stands_upright_at_its_sensors_size(encode, orientation, preview_scale):
    upright = np.uint8([[ORANGE, BLUE], [BLUE, BLUE]]).repeat(64, 0).repeat(640, 1)
    sensor = STORED_AS[orientation](upright)
    preview = 255 - sensor[::preview_scale, ::preview_scale]
    file = dng(sensor, preview, orientation)
    decoded = decode(file, 8, box=(500, 10, 600, 50))
    assert (upright_size(file), decoded.facts["format"]) == ((1280, 128), "RAW")
    expected = [25, 135, 235] if preview_scale == 2 else ORANGE
    assert decoded.picture(1)[0, 0, :3].tolist() == pytest.approx(expected, abs=3)


def test_a_reduced_jpeg_is_nearly_its_own_full_decode(encode):
    file = encode(photo(1, (1101, 2101)), "JPEG", quality=90)
    full = np.asarray(Image.open(io.BytesIO(file)))
    for box in (None, (301, 203, 1500, 900)):
        assert (
            0 < np.abs(load(file, 128, box=box).astype(int) - load(full, 128, box=box)).mean() < 0.5
        )
