"""GIF and WebP, still or animated."""

from collections.abc import Iterator
from functools import partial
from typing import IO

from PIL.GifImagePlugin import GifImageFile
from PIL.WebPImagePlugin import WebPImageFile

from proxhist_plugin.loading.pillow_images import decode_in_place, read_header
from proxhist_plugin.loading.raster import LOSSY, Need, Raster
from proxhist_plugin.loading.readers.animation import all_frames, typical_frame

_FRAME_HEADER = 16  # bytes of an ANMF chunk, before the chunks that it holds


def read_gif(file: IO[bytes], need: Need) -> Raster:
    unread = partial(read_header, file, GifImageFile, "GIF")
    return typical_frame(unread(), unread)


def gif_frames(file: IO[bytes]) -> Iterator[Raster]:
    return all_frames(read_header(file, GifImageFile, "GIF"))


def read_webp(file: IO[bytes], need: Need) -> Raster:
    unread = partial(read_header, file, WebPImageFile, "WebP")
    image = unread()
    raster = typical_frame(image, unread) if image.is_animated else decode_in_place(image)
    raster.loss = _webp_loss(file)
    return raster


def webp_frames(file: IO[bytes]) -> Iterator[Raster]:
    loss = _webp_loss(file)
    for raster in all_frames(read_header(file, WebPImageFile, "WebP")):
        raster.loss = loss
        yield raster


def _webp_loss(file: IO[bytes]) -> float:
    """By the first chunk of pixels, which is VP8L if it is lossless."""
    file.seek(12)
    while (head := file.read(8)) and not head.startswith(b"VP8L"):
        if head.startswith(b"VP8 "):
            return LOSSY
        size = int.from_bytes(head[4:], "little")
        file.seek(_FRAME_HEADER if head.startswith(b"ANMF") else size + size % 2, 1)
    return 0.0
