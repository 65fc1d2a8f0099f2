"""Camera raw files, through rawpy: the camera's own large preview, or else a quick development."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import IO, Any

from proxhist_plugin.loading.exif import NO_EXIF, Exif, exif_of_tiff, read_exif
from proxhist_plugin.loading.formats import Refusal, check_memory, check_size, damaged, import_extra
from proxhist_plugin.loading.raster import Need, Raster
from proxhist_plugin.loading.readers import jpeg
from proxhist_plugin.loading.readers.iso_media import find_atom
from proxhist_plugin.loading.samples import from_samples
from proxhist_plugin.loading.tiff_tags import TagReader, Tags, number, numbers

_COMPRESSION, _PHOTOMETRIC, _SUBDIRECTORIES = 259, 262, 330
_FILTER_PATTERN, _DNG_VERSION = 33422, 50706
_WANTED = {_COMPRESSION, _PHOTOMETRIC, _SUBDIRECTORIES, _FILTER_PATTERN, _DNG_VERSION}
_SENSOR_DATA = (32803, 34892)  # photometric interpretations: a color filter array, and linear raw
_MAKERS_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's, by LibRaw's `flip`
_LARGE = 640  # pixels on the longer side of a preview
_ASPECT_SLACK = 0.04  # a sensor has a margin that its preview lacks
_SRGB_CURVE = (2.4, 12.92)
_BYTES_A_PIXEL, _BYTES_A_THREAD = 20, 16 << 20  # about the most that a development needs


def is_raw(file: IO[bytes]) -> bool:
    """Whether a file that starts as a TIFF holds a sensor's data. Its first page is a thumbnail."""
    reader = TagReader(file, _WANTED)
    first = reader.directory(reader.first)
    others = map(reader.directory, numbers(first, _SUBDIRECTORIES))
    return _is_sensor_data(first) or any(map(_is_sensor_data, others))


def read(file: IO[bytes], need: Need) -> Raster:
    rawpy = import_extra("raw", "camera raw")
    file.seek(0)
    data = file.read()
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            sizes = raw.sizes
            check_size(sizes.raw_width, sizes.raw_height)
            size = _developed_size(sizes)
            preview = _preview(rawpy, raw, need)
            raster = preview if preview and _can_stand_for(preview, size) else _developed(raw)
    except (rawpy.LibRawUnsufficientMemoryError, rawpy.LibRawMemPoolOverflowError) as error:
        raise MemoryError from error
    except rawpy.LibRawError as error:
        cause = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise damaged("camera raw", cause) from error
    own, previews = _exif(data), preview.exif if preview else NO_EXIF
    raster.exif = Exif(
        _ORIENTATIONS[sizes.flip & 7],
        own.taken or previews.taken,
        own.camera or previews.camera,
        raster is preview and (own.adobe_rgb or previews.adobe_rgb),
    )
    raster.original_size, raster.loss, raster.depth = size, 0.0, 16
    return raster


def _is_sensor_data(tags: Tags) -> bool:
    return (
        _DNG_VERSION in tags
        or _FILTER_PATTERN in tags
        or number(tags, _PHOTOMETRIC) in _SENSOR_DATA
        or number(tags, _COMPRESSION) in _MAKERS_COMPRESSIONS
    )


def _developed_size(sizes: Any) -> tuple[int, int]:
    """Pixels that are not square are stretched."""
    stretch = sizes.pixel_aspect
    return round(sizes.width * max(stretch, 1)), round(sizes.height / min(stretch, 1))


def _preview(rawpy: Any, raw: Any, need: Need) -> Raster | None:
    """The largest that the file holds."""
    try:
        data = raw.extract_thumb().data
        if isinstance(data, bytes):
            return jpeg.from_bytes(data, _need_in_preview(need, raw.sizes))
        return from_samples(data.copy())
    except (rawpy.LibRawNonFatalError, NotImplementedError, Refusal):
        return None


def _need_in_preview(need: Need, sizes: Any) -> Need:
    """A box counts in the sensor's pixels. The preview keeps the same share of its own."""
    if need.extent is None:
        return need
    return Need(need.least * min(sizes.width, sizes.height) // need.extent)


def _can_stand_for(preview: Raster, size: tuple[int, int]) -> bool:
    """It must be large, and neither cropped, framed by bars nor turned."""
    aspect_ratio = (preview.size[0] / preview.size[1]) / (size[0] / size[1])
    return max(preview.size) >= min(_LARGE, max(size)) and abs(aspect_ratio - 1) <= _ASPECT_SLACK


def _developed(raw: Any) -> Raster:
    """At half size, with the camera's white balance and the exposure as it was shot."""
    pixels, threads = raw.sizes.raw_width * raw.sizes.raw_height, os.cpu_count() or 1
    check_memory(pixels * _BYTES_A_PIXEL + threads * _BYTES_A_THREAD)
    develop = partial(
        raw.postprocess,
        half_size=True,
        use_camera_wb=True,
        user_flip=0,
        gamma=_SRGB_CURVE,
        no_auto_bright=True,
        adjust_maximum_thr=0,
    )
    # LibRaw's OpenMP threads end with the thread that started them. If they lived on, a process
    # that is forked later would hang in its next development.
    with ThreadPoolExecutor(1) as thread:
        return from_samples(thread.submit(develop).result())


def _exif(data: bytes) -> Exif:
    if data.startswith((b"II", b"MM")):
        return exif_of_tiff(io.BytesIO(data))
    canons = find_atom(data, b"moov", b"uuid")[16:]  # a CR3 has two blocks, after a 16-byte id
    main, details = (read_exif(bytes(find_atom(canons, kind))) for kind in (b"CMT1", b"CMT2"))
    return details._replace(camera=main.camera)
