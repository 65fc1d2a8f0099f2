"""The stored form of what an extractor measured."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import msgpack

from proxhist_plugin.errors import DescriptorError

_ENVELOPE = b"\x95"  # msgpack's array of five, with which no picture format starts


@dataclass(frozen=True, slots=True)
class Descriptor:
    """One picture's measurements, with what is needed to read them.

    `payload` is one element of the extractor's `layout`. `settings` holds the values of the
    settings that shaped the measurements.
    """

    extractor: str
    version: int
    settings: tuple[Any, ...]
    payload: bytes = field(repr=False)

    def to_bytes(self) -> bytes:
        """A msgpack array: extractor, version, settings, payload, and the payload's CRC-32."""
        return msgpack.packb(
            (self.extractor, self.version, self.settings, self.payload, zlib.crc32(self.payload))
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Descriptor":
        """Open the envelope of any extractor's descriptor."""
        try:
            fields = msgpack.unpackb(data, use_list=False)
        except (ValueError, TypeError, msgpack.UnpackException) as error:
            raise DescriptorError(f"damaged descriptor: not valid msgpack ({error})") from error
        match fields:
            case (str(name), int(version), tuple(settings), bytes(payload), int(checksum)):
                if zlib.crc32(payload) != checksum:
                    raise DescriptorError("damaged descriptor: its checksum does not match")
                return cls(name, version, settings, payload)
        raise DescriptorError("damaged descriptor: its fields are not those of a descriptor")


def is_descriptor(given: Any) -> bool:
    """Whether `given` is a descriptor or its bytes, and not a picture."""
    if isinstance(given, bytes | bytearray | memoryview):
        return given[:1] == _ENVELOPE
    return isinstance(given, Descriptor)


def as_descriptor(given: Any) -> Descriptor | None:
    """The descriptor, if `given` is one or its bytes; None for anything else."""
    if not is_descriptor(given):
        return None
    return given if isinstance(given, Descriptor) else Descriptor.from_bytes(bytes(given))
