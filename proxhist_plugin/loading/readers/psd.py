"""Photoshop files, by the merged picture that they hold after their layers."""

import struct
from typing import IO, Any

from PIL.PsdImagePlugin import PsdImageFile

from proxhist_plugin.loading.exif import read_exif
from proxhist_plugin.loading.formats import Refusal, cut_off
from proxhist_plugin.loading.pillow_images import decode_in_place, read_header
from proxhist_plugin.loading.raster import Need, Raster
from proxhist_plugin.loading.samples import unblend

_HEADER = struct.Struct(">4xH6xH8xH2x")  # version, channels and bits
_VERSION_INFO, _EXIF = 1057, 1058  # ids of resources


def read(file: IO[bytes], need: Need) -> Raster:
    file.seek(0)
    if len(header := file.read(_HEADER.size)) < _HEADER.size:
        raise cut_off("PSD")
    version, channels, bits = _HEADER.unpack(header)
    if version != 1 or bits > 8:
        kind = "a PSB file" if version != 1 else f"a PSD file of {bits} bits"
        raise Refusal(f"{kind} cannot be read; save it as a TIFF, or as a PSD of 8 bits")
    has_alpha = _has_alpha(file)
    image = read_header(file, PsdImageFile, "PSD")
    resources = {id_: content for id_, _, content in image.resources}
    if resources.get(_VERSION_INFO, b"")[4:5] == b"\0":
        raise Refusal('the PSD file holds only layers; save it with "Maximize Compatibility"')
    _mend_offsets(image, channels)
    raster = decode_in_place(image)
    raster.transparent = raster.transparent and has_alpha
    if raster.transparent:
        unblend(raster.pixels, 255)  # Photoshop merges onto white
    raster.exif = read_exif(resources.get(_EXIF))._replace(orientation=1)
    return raster


def _has_alpha(file: IO[bytes]) -> bool:
    """A channel after the colors is a saved selection, unless the count of layers is negative."""
    for _ in ("color mode data", "resources"):
        file.seek(int.from_bytes(file.read(4)), 1)
    has_layers = int.from_bytes(file.read(4)) > 0 and int.from_bytes(file.read(4)) > 0
    return has_layers and int.from_bytes(file.read(2), signed=True) < 0


def _mend_offsets(image: Any, channels: int) -> None:
    """Packed rows follow a table of their lengths. Pillow overlooks its part for other channels."""
    overlooked = 2 * image.height * (channels - len(image.tile))
    if image.tile and image.tile[0].codec_name == "packbits":
        image.tile = [tile._replace(offset=tile.offset + overlooked) for tile in image.tile]
