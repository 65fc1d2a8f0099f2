"""Photoshop files, by the merged picture that they hold after their layers."""

import io
import struct
from typing import IO, Any

from PIL.PsdImagePlugin import PsdImageFile

from proxhist_plugin.loading.exif import read_exif
from proxhist_plugin.loading.formats import Refusal, check_size, cut_off
from proxhist_plugin.loading.pillow_images import decode_in_place, read_header
from proxhist_plugin.loading.raster import Need, Raster
from proxhist_plugin.loading.samples import unblend

_HEADER = struct.Struct(">4sH6xHIIHH")  # signature, version, channels, height, width, bits, mode
_VERSION_INFO, _EXIF = 1057, 1058  # ids of resources


def read(file: IO[bytes], need: Need) -> Raster:
    file.seek(0)
    if len(header := file.read(_HEADER.size)) < _HEADER.size:
        raise cut_off("PSD")
    signature, version, channels, height, width, bits, mode = _HEADER.unpack(header)
    if version != 1 or bits > 16:
        kind = "a PSB file" if version != 1 else f"a PSD file of {bits} bits"
        raise Refusal(f"{kind} cannot be read; save it as a TIFF")
    check_size(width, height)
    layers = _skip_section(file, _skip_section(file, _HEADER.size))  # after palette and resources
    has_alpha = _has_alpha(file, layers)
    if bits == 16:  # which Pillow can read only as 8 bits of twice the width
        header = _HEADER.pack(signature, version, channels, height, 2 * width, 8, mode)
        file = _without_layers(file, header, layers)
    image = read_header(file, PsdImageFile, "PSD")
    resources = {id_: content for id_, _, content in image.resources}
    if resources.get(_VERSION_INFO, b"")[4:5] == b"\0":
        raise Refusal('the PSD file holds only layers; save it with "Maximize Compatibility"')
    _mend_offsets(image, channels)
    raster = decode_in_place(image)
    if bits == 16:  # every other column holds the high bytes
        raster.pixels, raster.size, raster.depth = raster.pixels[:, ::2].copy(), (width, height), 16
    raster.transparent = raster.transparent and has_alpha
    if raster.transparent:
        unblend(raster.pixels, 255)  # Photoshop merges onto white
    raster.exif = read_exif(resources.get(_EXIF))._replace(orientation=1)
    return raster


def _skip_section(file: IO[bytes], start: int) -> int:
    """Go to the end of a section, which starts with its length."""
    file.seek(start)
    return file.seek(start + 4 + int.from_bytes(file.read(4)))


def _has_alpha(file: IO[bytes], layers: int) -> bool:
    """A channel after the colors is a saved selection, unless the count of layers is negative."""
    file.seek(layers)
    has_layers = int.from_bytes(file.read(4)) > 0 and int.from_bytes(file.read(4)) > 0
    return has_layers and int.from_bytes(file.read(2), signed=True) < 0


def _without_layers(file: IO[bytes], header: bytes, layers: int) -> IO[bytes]:
    """A copy with another header."""
    file.seek(len(header))
    start = header + file.read(layers - len(header)) + bytes(4)
    _skip_section(file, layers)
    return io.BytesIO(start + file.read())


def _mend_offsets(image: Any, channels: int) -> None:
    """Packed rows follow a table of their lengths. Pillow overlooks its part for other channels."""
    overlooked = 2 * image.height * (channels - len(image.tile))
    if image.tile and image.tile[0].codec_name == "packbits":
        image.tile = [tile._replace(offset=tile.offset + overlooked) for tile in image.tile]
