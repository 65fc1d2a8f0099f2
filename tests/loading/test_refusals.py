"""What cannot be read costs one line that names the cause."""

import io
import itertools
import resource
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from loading.files import ORANGE, color, dng, png, psd, tiff
from pictures import flat, photo
from proxhist_plugin import ImageError
from proxhist_plugin.loading import formats, load, upright_size

pytestmark = pytest.mark.filterwarnings("error")

WRITERS = {
    "PSD": psd,
    "DNG": dng,
    "planar TIFF": lambda pixels: tiff(
        np.moveaxis(pixels, 2, 0) * np.uint16(257), photometric="rgb", planarconfig="separate"
    ),
}


@pytest.mark.parametrize(
    "format",
    [
        "JPEG",
        "PNG",
        "WEBP",
        "GIF",
        "TIFF",
        "BMP",
        "AVIF",
        "HEIC",
        "JXL",
        "JPEG2000",
        "PPM",
        "PSD",
        "DNG",
        "planar TIFF",
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")
def test_cut_off_and_damaged_files_give_only_our_error(encode, format):
    pixels, rng = photo(1, (48, 48)), np.random.default_rng(0)
    file = WRITERS[format](pixels) if format in WRITERS else encode(pixels, format)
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


@pytest.mark.parametrize("format", ["EPS", "PCX", "SGI"])
def test_other_formats_are_not_tried(encode, format):
    with pytest.raises(ImageError, match="not a picture"):
        load(encode(flat(ORANGE), format), 8)


@pytest.mark.parametrize(
    "content",
    [
        b"P1 2 3 are the priorities of this week",
        b"P5 # a note\nand more",
        b"P3\n99999 99999 255 apples",
        b"\0\0\1\0\1\0\x10\x10\0\0\1\0\x20\0" + bytes(200),
        b"\0\0\2" + bytes(9) + b"\4\0\4\0\x18\0" + bytes(1000),
        b"\0\0\x0a" + bytes(9) + b"\4\0\4\0\x18\0" + bytes(20),
        np.arange(500, dtype="<i2").tobytes(),
        bytes(1000),
        b"\0\0\0\x20ftypM4A " + bytes(100),
    ],
    ids=itertools.count(),
)
def test_what_only_starts_like_a_picture_is_none(content):
    with pytest.raises(ImageError, match="not a picture in a known format"):
        load(content, 8)


@pytest.mark.parametrize(
    "start",
    [
        b"\0\0\0\x18ftypmp42",
        b"\0\0\0\x14ftypqt  ",
        b"RIFF\0\0\1\0AVI LIST",
        b"\x1a\x45\xdf\xa3",
        (b"\0\0\0\0G\x40" + bytes(186)) * 3,
    ],
    ids=["MP4", "MOV", "AVI", "WebM", "MTS"],
)
def test_a_video_is_called_one(start):
    with pytest.raises(ImageError, match="a video, not a picture"):
        load(start + bytes(100), 8)


@pytest.mark.parametrize(("format", "extra"), [("HEIC", "heic"), ("JXL", "jxl"), ("DNG", "raw")])
def test_a_missing_extra_is_named(encode, monkeypatch, format, extra):
    file = dng(flat(ORANGE)) if format == "DNG" else encode(flat(ORANGE), format)
    monkeypatch.setitem(formats._EXTRAS, extra, "not_installed")
    with pytest.raises(ImageError, match=rf'pip install ".\[{extra}\]"'):
        load(file, 8)


def test_a_psd_that_cannot_be_read_says_how_to_save_it():
    with pytest.raises(ImageError, match="32 bits cannot be read; save it as a TIFF"):
        load(psd(flat(ORANGE), bits=32), 8)
    layers_only = b"8BIM" + struct.pack(">H2xI", 1057, 6) + b"\0\0\0\1\0\0"
    with pytest.raises(ImageError, match="Maximize Compatibility"):
        load(psd(flat(ORANGE), resources=layers_only), 8)


@pytest.mark.parametrize(
    "file",
    [
        png((16000, 16000), 8, 2, b""),
        png((2_000_000, 1), 8, 2, b""),
        b"P6 16000 16000 1023 ",
        b"\xff\x0a" + (2 << 1 | 15999 << 3 | 1 << 21).to_bytes(8, "little"),  # a square JPEG XL
    ],
    ids=itertools.count(),
)
def test_too_many_pixels_are_refused_by_the_header_alone(file):
    with pytest.raises(ImageError, match="over the limit of 250 megapixels"):
        load(file, 8)


@pytest.mark.parametrize("format", ["JPEG", "JXL", "JPEG2000", "PPM", "ICO", "TGA", *WRITERS])
@pytest.mark.parametrize("size", [(48, 48), (50, 67)])
def test_each_reader_keeps_the_limit(encode, monkeypatch, format, size):
    pixels = flat(ORANGE, size)
    file = WRITERS[format](pixels) if format in WRITERS else encode(pixels, format)
    width, height = upright_size(file)
    monkeypatch.setattr(formats, "MAX_PIXELS", width * height - 1)
    with pytest.raises(ImageError, match=f"{width} × {height} pixels is over the limit"):
        load(file, 8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP"])
@pytest.mark.parametrize("mode", ["RGB", "1"])
def test_pillows_own_lower_limit_does_not_apply(encode, monkeypatch, format, mode):
    file = encode(Image.new(mode, (64, 64), "white"), format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert color(file) == [255] * 3


def claiming(encode, format, side):
    """A small file whose header states a large picture."""
    pixels = flat(ORANGE)
    if format in ("DNG", "planar TIFF"):
        file = io.BytesIO(WRITERS[format](pixels))
        with tifffile.TiffFile(file) as opened:
            page = opened.pages[0].pages[0] if format == "DNG" else opened.pages[0]
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                page.tags[tag].overwrite(side)
        return file.getvalue()
    if format == "JXL":
        return b"\xff\x0a" + (2 << 1 | side - 1 << 3 | 1 << 21).to_bytes(8, "little")
    if format == "PPM":
        return b"P6 %d %d 255 " % (side, side)
    file = psd(pixels) if format == "PSD" else encode(pixels, format, no_jp2=True)
    size = "<HH" if format == "TGA" else ">II"
    return file.replace(struct.pack(size, 64, 64), struct.pack(size, side, side))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps the address space")
@pytest.mark.parametrize("format", ["JXL", "JPEG2000", "PPM", "TGA", *WRITERS])
def test_a_lack_of_memory_is_not_blamed_on_the_file(encode, format):
    file, before = claiming(encode, format, 15_000), resource.getrlimit(resource.RLIMIT_AS)
    load(dng(flat(ORANGE)), 8)  # its library is not yet imported
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 10**8, before[1]))
    try:
        with pytest.raises(ImageError, match=r"^bytes: there is not enough memory to decode it$"):
            load(file, 4000)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
