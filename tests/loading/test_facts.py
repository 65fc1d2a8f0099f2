"""What a picture and its file say about themselves."""

import io
import struct

import numpy as np
import pytest
from PIL import ExifTags, Image

from loading.files import ORANGE, color, dng, tiff
from pictures import flat
from proxhist_plugin.loading import decode
from proxhist_plugin.loading.readers import raw

pytestmark = pytest.mark.filterwarnings("error")

PIXELS = flat(ORANGE, (32, 48))
TAKEN = "2020-06-07T08:09:10"


def exif(make="Acme", model="Box 1", taken="2020:06:07 08:09:10", orientation=1):
    tags, names = Image.Exif(), ExifTags.Base
    tags.update({names.Make: make, names.Model: model, names.Orientation: orientation})
    tags.update({names.Artist: "the photographer", names.DateTime: "2024:01:01 00:00:00"})
    tags[ExifTags.IFD.Exif] = {names.DateTimeOriginal: taken, names.BodySerialNumber: "1234"}
    tags[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (1.0, 2.0, 3.0)}
    return tags.tobytes()


@pytest.mark.parametrize(
    ("format", "name"),
    [("WEBP", "WebP"), ("JXL", "JPEG XL")]
    + [(name, name) for name in ("JPEG", "PNG", "TIFF", "AVIF", "HEIC")],
)
def test_all_facts_and_no_others(encode, format, name):
    file = encode(PIXELS, format, exif=exif())
    assert decode(file, 1, box=(0, 0, 5, 9)).facts == {
        "width": 48,
        "height": 32,
        "shape": "landscape",
        "bytes": len(file),
        "format": name,
        "taken": TAKEN,
        "camera": "Acme Box 1",
    }


def test_a_raw_files_facts():
    facts = decode(dng(PIXELS, orientation=6), 1).facts
    assert (facts["shape"], facts["taken"], facts["camera"]) == ("portrait", TAKEN, "Acme Box 1")


def test_a_cr3_keeps_its_camera_and_its_date_apart():
    def atom(kind, content):
        return struct.pack(">I4s", 8 + len(content), kind) + content

    blocks = atom(b"CMT1", exif(taken="")[6:]) + atom(b"CMT2", exif("", "")[6:])
    found = raw._exif(atom(b"ftyp", b"crx ") + atom(b"moov", atom(b"uuid", bytes(16) + blocks)))
    assert (found.taken, found.camera) == (TAKEN, "Acme Box 1")


def test_arrays_and_images_have_what_can_be_known(encode):
    assert decode(flat(ORANGE), 1).facts == {"width": 64, "height": 64, "shape": "square"}
    image = Image.open(io.BytesIO(encode(PIXELS, "JPEG", exif=exif(orientation=6))))
    image.load()
    known = {"width": 32, "height": 48, "shape": "portrait", "taken": TAKEN, "camera": "Acme Box 1"}
    assert decode(image, 1).facts == known


@pytest.mark.parametrize(
    ("make", "model", "camera"),
    [
        ("Canon", "Canon EOS 7D", "Canon EOS 7D"),
        ("NIKON CORPORATION", "NIKON D70", "NIKON D70"),
        ("EASTMAN KODAK COMPANY", "KODAK DC240", "KODAK DC240"),
        ("OLYMPUS IMAGING CORP.  ", "E-M5    ", "OLYMPUS E-M5"),
        ("Apple", "iPhone 4S\0junk", "Apple iPhone 4S"),
        ("", "X100", "X100"),
        ("\x1b[2J", "  ", None),
    ],
)
def test_the_make_stands_once(encode, make, model, camera):
    assert decode(encode(PIXELS, "JPEG", exif=exif(make, model)), 1).facts.get("camera") == camera


@pytest.mark.parametrize(
    "taken", ["0000:00:00 00:00:00", "    :  :     :  :  ", "2021:02:30 08:00:00"]
)
def test_what_is_no_date_is_absent(encode, taken):
    assert "taken" not in decode(encode(PIXELS, "JPEG", exif=exif(taken=taken)), 1).facts


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIC", "JXL"])
@pytest.mark.filterwarnings("ignore::UserWarning:PIL.TiffImagePlugin")
def test_damaged_exif_costs_only_facts(encode, format):
    file, rng = encode(PIXELS, format, exif=exif()), np.random.default_rng(0)
    block = file[file.index(b"MM\0*") :][: len(exif()) - 24]

    def damage(new):
        if format == "PNG":  # whose checksum would hide the damage
            return encode(PIXELS, format, exif=new)
        return file.replace(block, new)

    assert "camera" not in decode(damage(b"\xee" * len(block)), 1).facts
    for _ in range(25):
        damaged = np.frombuffer(block, np.uint8).copy()
        damaged[rng.integers(0, len(block), 6)] = rng.integers(0, 256, 6)
        assert list(ORANGE) == color(damage(damaged.tobytes()))


def test_a_tiff_whose_exif_lies_past_its_end():
    file = tiff(PIXELS, extratags=[(34664, "I", 1, 10**9), (272, "s", 0, "Box 1")])
    file = file.replace((34664).to_bytes(2, "little"), (34665).to_bytes(2, "little"), 1)
    assert decode(file, 1).facts["camera"] == "Box 1"


def test_how_lossy_a_file_is(encode):
    def loss(format, **options):
        return decode(encode(PIXELS, format, **options), 1).loss

    assert loss("PNG") == loss("TIFF") == loss("WEBP", lossless=True) == 0
    assert loss("WEBP") == loss("AVIF") == loss("TIFF", compression="jpeg") == 8
    assert loss("JPEG", quality=100) == 1
    assert loss("JPEG", qtables=[[12] * 64, [40] * 64]) == 12
    assert decode(encode(PIXELS, "JPEG", quality=100)[:-2], 1).loss > 1
    assert (decode(tiff(PIXELS), 1).depth, decode(tiff(PIXELS * np.uint16(257)), 1).depth) == (
        8,
        16,
    )
