"""HEIC and AVIF, which share one container."""

import io
import struct
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from PIL.AvifImagePlugin import AvifImageFile

from proxhist_plugin.loading.colorimetry import from_codes
from proxhist_plugin.loading.formats import import_extra
from proxhist_plugin.loading.pillow_images import decode_in_place, read_header, to_raster
from proxhist_plugin.loading.raster import LOSSY, Need, Raster
from proxhist_plugin.loading.readers.animation import all_frames, typical_frame
from proxhist_plugin.loading.readers.iso_media import atoms, find_atom

Properties = list[tuple[bytes, memoryview]]


def read_heic(file: IO[bytes], need: Need) -> Raster:
    """The primary picture."""
    image = _open_heic(file)
    return _with_heic_info(to_raster(image), image)


def heic_frames(file: IO[bytes]) -> Iterator[Raster]:
    image = _open_heic(file)
    return (_with_heic_info(raster, image) for raster in all_frames(image))


def read_avif(file: IO[bytes], need: Need) -> Raster:
    image, unread, properties = _open_avif(file)
    raster = typical_frame(image, unread) if image.is_animated else decode_in_place(image)
    return _with_properties(raster, properties)


def avif_frames(file: IO[bytes]) -> Iterator[Raster]:
    image, _, properties = _open_avif(file)
    return (_with_properties(raster, properties) for raster in all_frames(image))


def _open_heic(file: IO[bytes]) -> Any:
    return read_header(file, import_extra("heic", "HEIC").HeifImageFile, "HEIC")


def _with_heic_info(raster: Raster, image: Any) -> Raster:
    raster.exif = raster.exif._replace(orientation=1)  # the decoder has turned it
    raster.loss, raster.has_more_frames = LOSSY, image.is_animated
    raster.depth = 16 if image.info.get("bit_depth", 8) > 8 else 8
    return raster


def _open_avif(file: IO[bytes]) -> tuple[Any, Callable[[], Any], Properties]:
    """The image, a way to open it again, and its properties, most of which Pillow does not tell."""
    file.seek(0)
    data = file.read()
    meta = find_atom(data, b"meta")[4:]  # after its version and flags
    unread = partial(read_header, io.BytesIO(data), AvifImageFile, "AVIF")
    try:
        image = unread()
    except Exception:
        # Pillow gives up on the picture if its EXIF is damaged. Under another name it is not read.
        items = bytes(find_atom(meta, b"iinf"))
        if b"Exif" not in items:
            raise
        hidden = data.replace(items, items.replace(b"Exif", b"none"), 1)
        unread = partial(read_header, io.BytesIO(hidden), AvifImageFile, "AVIF")
        image = unread()
    return image, unread, _primary_properties(meta)


def _primary_properties(meta: memoryview) -> Properties:
    """Those of the primary picture, then all others, for a grid whose tiles alone have some."""
    properties = list(atoms(find_atom(meta, b"iprp", b"ipco")))
    primary = int.from_bytes(find_atom(meta, b"pitm")[4:])
    table = find_atom(meta, b"iprp", b"ipma")
    if len(table) < 8:
        return properties
    # Each entry is an item's id, a count, and that many places among the properties, from 1.
    id_size, place_size = 4 if table[0] else 2, 2 if table[3] & 1 else 1
    mask, at = (1 << 8 * place_size - 1) - 1, 8  # the top bit of a place is a flag
    while at + id_size < len(table):
        item, start = int.from_bytes(table[at : at + id_size]), at + id_size + 1
        at = start + table[start - 1] * place_size
        if item == primary:
            entries = range(start, at, place_size)
            places = [int.from_bytes(table[i : i + place_size]) & mask for i in entries]
            return [properties[i - 1] for i in places if 0 < i <= len(properties)] + properties
    return properties


def _with_properties(raster: Raster, properties: Properties) -> Raster:
    raster.loss = LOSSY
    for kind, content in reversed(properties):  # so that the first of a kind counts
        if kind == b"colr" and bytes(content[:4]) == b"nclx" and len(content) >= 8:
            raster.colorimetry = from_codes(*struct.unpack_from(">HH", content, 4))
        elif kind == b"pixi" and len(content) > 5:
            raster.depth = 16 if content[5] > 8 else 8
    return raster
