"""Paths, file objects, PIL images, arrays and boxes."""

import io
import os

import numpy as np
import pytest
from PIL import Image, ImageOps

from pictures import flat, photo
from proxhist_plugin import ImageError, UsageError
from proxhist_plugin.loading import decode, load, open_upright, pillow_images, sources

PIXELS = photo(3, (40, 60))


@pytest.mark.parametrize(
    "array",
    [
        PIXELS * np.uint16(257),
        PIXELS / 255,
        (PIXELS / 255).astype(np.float32),
        np.asfortranarray(PIXELS),
        np.dstack([PIXELS, np.full((40, 60), 255, np.uint8)]),
    ],
    ids=["uint16", "float64", "float32", "strided", "RGBA"],
)
def test_arrays_of_every_type_agree(array):
    before = array.copy()
    assert (load(array, 16) == load(PIXELS, 16)).all()
    assert (array == before).all()


def test_gray_bool_and_bgr_arrays():
    gray = PIXELS[..., 0]
    assert (load(gray, 16) == load(np.dstack([gray] * 3), 16)).all()
    assert (load(np.ones((3, 3), bool), 2) == 255).all()
    assert load(flat((1, 2, 3, 255)), 1, channel_order="bgr").tolist() == [[[3, 2, 1, 255]]]
    assert load(Image.new("RGB", (1, 1), (1, 2, 3)), 1, channel_order="bgr")[0, 0, 0] == 1
    with pytest.raises(UsageError, match="'rgb' or 'bgr'"):
        load(PIXELS, 16, channel_order="hsv")


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        (PIXELS.astype(float), "array / 255"),
        (PIXELS / 127.5 - 1, r"must lie in \[0, 1\]"),
        (np.full((4, 4), np.nan), "NaN"),
        (PIXELS.astype(np.int64), "pass uint8"),
        (PIXELS.astype(np.uint16), r"astype\(np.uint8\)"),
        (np.moveaxis(PIXELS, 2, 0), "moveaxis"),
        (PIXELS[None], "not one picture"),
        (PIXELS[:0], "no pixels"),
        (flat((9, 9, 9, 0)), "wholly transparent"),
        (None, "pass a path"),
        (b"", "empty"),
        (io.StringIO("text"), '"rb"'),
    ],
    ids=range(12),
)
def test_an_error_says_what_to_pass(source, advice):
    with pytest.raises(ImageError, match=advice):
        load(source, 16)


@pytest.mark.parametrize(
    "picture",
    [flat((9, 99, 199), (1, 1)), PIXELS[:1], PIXELS[:, :1], flat([255] * 3), flat([0] * 3)],
)
def test_degenerate_pictures_give_a_valid_descriptor(fex, picture):
    descriptor = fex.from_bytes(fex.extract(picture).to_bytes())
    assert np.linalg.norm(fex.summary(descriptor)) == pytest.approx(1, abs=1e-4)


def test_a_path_that_is_no_picture_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    reasons = {
        "missing": "no such file",
        "pipe": "a pipe",
        "loop": "too many levels",
        "": "a folder",
    }
    for name, reason in reasons.items():
        with pytest.raises(ImageError, match=f"^{tmp_path / name}: {reason}"):
            load(tmp_path / name, 8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("largest", [200, 1 << 26])
def test_large_files_read_as_small_ones_do(encode, tmp_path, monkeypatch, format, largest):
    file = encode(PIXELS, format, compression="tiff_lzw")
    (tmp_path / "a").write_bytes(file)
    monkeypatch.setattr(sources, "_FIRST_READ", 100)
    monkeypatch.setattr(sources, "_LARGEST_READ", largest)
    assert (load(tmp_path / "a", 16) == load(file, 16)).all()


def test_a_file_object_is_read_from_its_start_and_left_as_it_was(encode):
    file = io.BytesIO(encode(PIXELS, "PNG"))
    file.seek(7)
    assert (load(file, 16) == load(PIXELS, 16)).all()
    assert file.tell() == 7


def test_a_stream_that_cannot_seek(encode):
    reader, writer = os.pipe()
    os.write(writer, encode(flat((1, 2, 3)), "PNG"))
    os.close(writer)
    with os.fdopen(reader, "rb") as stream:
        assert load(stream, 1).tolist() == [[[1, 2, 3, 255]]]


def test_a_lazy_image_reads_as_its_file_and_stays_whole(encode):
    file = encode(PIXELS, "JPEG")
    image = Image.open(io.BytesIO(file))
    assert (load(image, 4) == load(file, 4)).all()
    assert image.tile
    assert np.asarray(image).shape == PIXELS.shape


@pytest.mark.parametrize("format", ["JPEG", "WEBP"])
def test_one_lazy_image_or_file_may_fill_a_batch(fex, encode, format):
    file = encode(PIXELS, format)
    batch = [Image.open(io.BytesIO(file))] * 20 + [io.BytesIO(file)] * 20
    assert set(fex.extract_many(batch, workers=4)) == {fex.extract(file)}


def test_an_image_that_was_closed_unread(encode):
    with Image.open(io.BytesIO(encode(PIXELS, "PNG"))) as image:
        pass
    with pytest.raises(ImageError, match="closed before it was read"):
        load(image, 4)


def test_an_image_gives_its_current_frame(encode):
    later = [Image.new("RGB", (64, 64), (0, 0, 255))]
    image = Image.open(
        io.BytesIO(encode(flat((9, 9, 9)), "GIF", save_all=True, append_images=later))
    )
    image.seek(1)
    assert load(image, 1).tolist() == [[[0, 0, 255, 255]]]


def test_an_image_is_turned_upright_once(encode):
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.open(io.BytesIO(encode(PIXELS, "PNG", exif=exif)))
    turned = ImageOps.exif_transpose(image)
    assert (load(image, 16) == load(np.rot90(PIXELS, -1), 16)).all()
    assert (load(turned, 16) == load(image, 16)).all()


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBX", "RGBA", "CMYK", "YCbCr", "HSV"]
)
def test_images_of_every_mode_in_strips(monkeypatch, mode):
    monkeypatch.setattr(pillow_images, "_STRIP", 7 * 60)
    image = Image.fromarray(PIXELS).convert(mode)
    assert (load(image, 16) == load(np.asarray(image.convert("RGB")), 16)).all()


def test_a_box_is_a_crop():
    assert (
        load(PIXELS, 16, box=np.float32([5.2, 10, 50, 40])) == load(PIXELS[10:, 5:50], 16)
    ).all()


@pytest.mark.parametrize(
    "box", [(0, 0, 61, 40), (-1, 0, 9, 9), (9, 0, 9, 9), (0, 0, 9), "0009", (0, 0, np.nan, 9), 7]
)
def test_a_bad_box(box):
    with pytest.raises(UsageError, match="box"):
        load(PIXELS, 16, box=box)


def test_a_thumbnail_keeps_aspect_and_alpha_and_is_never_enlarged():
    shown = open_upright(flat((200, 100, 0, 128), (10, 1000)), 50)
    assert (shown.mode, shown.size) == ("RGBA", (50, 1))
    assert shown.getpixel((9, 0)) == pytest.approx((200, 100, 0, 128), abs=1)
    assert (np.asarray(open_upright(PIXELS, 500))[..., :3] == PIXELS).all()


def test_a_thumbnail_of_a_box():
    decoded = decode(PIXELS, 16, box=(10, 4, 50, 24))
    assert decoded.size == (40, 20)
    means = PIXELS[4:24, 10:50].reshape(10, 2, 20, 2, 3).mean(axis=(1, 3))
    assert np.asarray(decoded.image(20))[..., :3] == pytest.approx(means, abs=0.5)


def test_hugging_faces_mapping(encode, tmp_path):
    file = encode(PIXELS, "PNG")
    (tmp_path / "a.png").write_bytes(file)
    for source in (
        {"bytes": file, "path": "gone.png"},
        {"bytes": None, "path": tmp_path / "a.png"},
    ):
        assert (load(source, 16) == load(PIXELS, 16)).all()
    with pytest.raises(ImageError, match=r"^b\.png: not a picture"):
        load({"bytes": b"text", "path": "b.png"}, 16)
    with pytest.raises(ImageError, match='under "bytes" or "path"'):
        load({"image": file}, 16)


def test_anything_that_gives_an_array():
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            return PIXELS

    assert (load(Tensor(), 16) == load(PIXELS, 16)).all()
