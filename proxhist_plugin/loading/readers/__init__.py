"""From a file to a `Raster`. Each format's reader calls a library's decoder, and reads the tags."""

import io
from collections.abc import Callable, Iterator
from typing import IO

from proxhist_plugin.loading.formats import HEAD_SIZE, identify
from proxhist_plugin.loading.raster import Need, Raster
from proxhist_plugin.loading.readers import heif, jpeg, jxl, png, psd, raw, simple, tiff, web

# Each gives the one picture that stands for the file.
_READERS: dict[str, Callable[[IO[bytes], Need], Raster]] = {
    "JPEG": jpeg.read,
    "PNG": png.read,
    "WebP": web.read_webp,
    "AVIF": heif.read_avif,
    "HEIC": heif.read_heic,
    "GIF": web.read_gif,
    "RAW": raw.read,
    "TIFF": tiff.read,
    "BMP": simple.read_bmp,
    "JPEG XL": jxl.read,
    "JPEG 2000": simple.read_jpeg_2000,
    "PSD": psd.read,
    "Netpbm": simple.read_netpbm,
    "ICO": simple.read_ico,
    "TGA": simple.read_tga,
}
# Each gives all frames or pages.
_FRAME_READERS: dict[str, Callable[[IO[bytes]], Iterator[Raster]]] = {
    "PNG": png.frames,
    "WebP": web.webp_frames,
    "AVIF": heif.avif_frames,
    "HEIC": heif.heic_frames,
    "GIF": web.gif_frames,
    "TIFF": tiff.pages,
}


def read_file(file: IO[bytes], need: Need) -> Raster:
    name = _format_of(file)
    return _labelled(_READERS[name](file, need), name, file)


def read_frames(file: IO[bytes], need: Need) -> Iterator[Raster]:
    name = _format_of(file)
    rasters = _FRAME_READERS[name](file) if name in _FRAME_READERS else [read_file(file, need)]
    return (_labelled(raster, name, file) for raster in rasters)


def _format_of(file: IO[bytes]) -> str:
    file.seek(0)
    name = identify(file.read(HEAD_SIZE))
    return "RAW" if name == "TIFF" and raw.is_raw(file) else name


def _labelled(raster: Raster, name: str, file: IO[bytes]) -> Raster:
    position = file.tell()  # a decoder may go on from here to the next frame
    raster.format, raster.file_size = name, file.seek(0, io.SEEK_END)
    file.seek(position)
    return raster
