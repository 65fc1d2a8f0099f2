"""Every ordinary file shows the color that a viewer shows."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from pictures import flat, photo
from proxhist_plugin import ImageError
from proxhist_plugin.loading import formats, load, open_upright, upright_size

pytestmark = pytest.mark.filterwarnings("error")

ORANGE, BLUE = (230, 120, 20), (20, 60, 200)


def color(source):
    """The one color of the visible pixels."""
    picture = load(source, 8)
    assert picture.flags.c_contiguous and picture.flags.writeable
    assert not picture[picture[..., 3] != 255].any()
    return pytest.approx(picture[picture[..., 3] == 255][:, :3].mean(axis=0).tolist(), abs=3)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def png(size, bits, color_type, row, *chunks):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, bits, color_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0" + row))
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(chunks) + pixels + chunk(b"IEND", b"")


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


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
    ],
)
def test_color_files_under_any_name(encode, tmp_path, format, mode, options):
    image = Image.fromarray(flat(ORANGE)).convert(mode, palette=Image.Palette.ADAPTIVE)
    (tmp_path / "a.GIF").write_bytes(encode(image, format, **options))
    assert list(ORANGE) == color(tmp_path / "a.GIF")
    assert open_upright(tmp_path / "a.GIF", 4).getpixel((1, 1)) == pytest.approx(
        (*ORANGE, 255), abs=3
    )


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP", "GIF"])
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


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF", "TIFF", "MPO"])
def test_an_animation_gives_its_first_frame(encode, format):
    later = [Image.fromarray(flat(BLUE))]
    assert list(ORANGE) == color(encode(flat(ORANGE), format, save_all=True, append_images=later))


def test_an_animated_pngs_stand_in_is_no_frame(encode):
    frames = [Image.fromarray(flat(ORANGE)), Image.fromarray(flat((0, 0, 0)))]
    file = encode(flat(BLUE), "PNG", save_all=True, append_images=frames, default_image=True)
    assert list(ORANGE) == color(file)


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
    ("gamma", "more", "gray"), [(100000, b"", 136), (45455, b"", 64), (100000, b"sRGB", 64)]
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


@pytest.mark.parametrize("exif", [b"Exif\0\0", b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x0f\x01"])
def test_damaged_exif_does_not_matter(encode, exif):
    assert list(ORANGE) == color(encode(flat(ORANGE), "JPEG", exif=exif))


def test_a_reduced_jpeg_is_nearly_its_own_full_decode(encode):
    file = encode(photo(1, (1101, 2101)), "JPEG", quality=90)
    full = np.asarray(Image.open(io.BytesIO(file)))
    for box in (None, (301, 203, 1500, 900)):
        assert (
            0 < np.abs(load(file, 128, box=box).astype(int) - load(full, 128, box=box)).mean() < 0.5
        )


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIC"])
@pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")
def test_cut_off_and_damaged_files_give_only_our_error(encode, format):
    file, rng = encode(photo(1, (48, 48)), format), np.random.default_rng(0)
    for length in (20, len(file) // 2, len(file) * 9 // 10):
        with pytest.raises(ImageError, match=r"cut off|cannot be decoded"):
            load(file[:length], 8)
    for _ in range(20):
        damaged = np.frombuffer(file, np.uint8).copy()
        damaged[rng.integers(30, len(file), 3)] = rng.integers(0, 256, 3)
        try:
            assert load(damaged.tobytes(), 8).shape == (8, 8, 4)
        except ImageError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("format", ["EPS", "PPM", "ICO"])
def test_other_formats_are_not_tried(encode, format):
    with pytest.raises(ImageError, match="not a picture"):
        load(encode(flat(ORANGE), format), 8)


def test_heic_without_its_extra_names_it(encode, monkeypatch):
    monkeypatch.setitem(formats._READERS, "HEIC", ("not_installed", ""))
    with pytest.raises(ImageError, match=r'pip install ".\[heic\]"'):
        load(encode(flat(ORANGE), "HEIC"), 8)


@pytest.mark.parametrize("size", [(16000, 16000), (2_000_000, 1)])
def test_too_many_pixels_are_refused_by_the_header_alone(size):
    with pytest.raises(ImageError, match="over the limit of 250 megapixels"):
        load(png(size, 8, 2, b""), 8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP"])
@pytest.mark.parametrize("mode", ["RGB", "1"])
def test_pillows_own_lower_limit_does_not_apply(encode, monkeypatch, format, mode):
    file = encode(Image.new(mode, (64, 64), "white"), format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert color(file) == [255] * 3
