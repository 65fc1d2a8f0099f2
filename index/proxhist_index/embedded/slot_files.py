"""Files of fixed-size entries, one a slot, that are mapped into memory and never trusted.

Each entry ends in a checksum of its bytes and its row's key, which is verified whenever it is read.
So a file that is torn, stale or another collection's costs a repair, and opening one costs nothing.
"""

import mmap
import os
import zlib
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from proxhist_index.embedded.kernels import LANES, Words, gather, inner_products, set_checksums
from proxhist_index.embedded.ledger import Keys, Mask, Slots
from proxhist_plugin.extractor import Floats

_SPARE = 1 / 64  # a file grows by this share more than it must, so readers seldom map it again


class DamagedCacheError(Exception):
    """An entry is missing or fails its checksum. The store repairs it, and tries again."""


class SlotFile:
    """`size` bytes for each slot. `content` names what they are, and goes into the checksums."""

    def __init__(self, path: Path, size: int, content: str) -> None:
        self.path = path
        self.size = size
        self._width = -(-size // 4) + 1
        self._reserved = 0  # bytes
        self._salt = zlib.crc32(content.encode())
        self._words: Words = np.zeros((0, self._width), np.uint32)

    def read(self, slots: Slots, keys: Keys) -> NDArray[np.uint8]:
        payloads, sound = self._gather(self._covering(keys), slots, keys)
        if not sound.all():
            raise DamagedCacheError
        return payloads

    def read_sound(self, slots: Slots, keys: Keys) -> tuple[NDArray[np.uint8], Mask]:
        """The entries that are present and sound, and which those are."""
        words = self._words
        sound = slots < len(words)
        payloads, intact = self._gather(words, slots[sound], keys)
        sound[sound] = intact
        return payloads[intact], sound

    def write(self, slots: Slots, keys: Keys, payloads: NDArray[np.uint8]) -> None:
        """`slots` ascend, and `keys` are theirs.

        It does not write through the memory map, where a full disk would kill the process.
        """
        if not len(slots):
            return
        words = np.zeros((len(slots), self._width), np.uint32)
        words.view(np.uint8)[:, : self.size] = payloads
        set_checksums(words, keys, self._salt)
        breaks = [0, *(np.flatnonzero(np.diff(slots) != 1) + 1).tolist(), len(slots)]
        with open(self.path, "r+b", opener=_creating) as file:
            for start, stop in pairwise(breaks):
                file.seek(int(slots[start]) * 4 * self._width)
                file.write(words[start:stop].data)

    def reserve(self, length: int) -> None:
        """Make room for `length` slots and a few more. Only the writer may."""
        needed = length * 4 * self._width
        if needed <= self._reserved:
            return
        with open(self.path, "r+b", opener=_creating) as file:
            if file.seek(0, os.SEEK_END) < needed:
                file.seek(needed + int(needed * _SPARE) - 1)
                file.write(b"\0")
            self._reserved = file.tell()

    def remap(self) -> Words:
        """Map the file again: it may have grown, or been replaced."""
        try:
            with self.path.open("rb") as file:
                length = os.fstat(file.fileno()).st_size // (4 * self._width)
                memory = mmap.mmap(file.fileno(), length * 4 * self._width, access=mmap.ACCESS_READ)
            words = np.frombuffer(memory, np.uint32, length * self._width)
        except (OSError, ValueError):  # missing, unreadable or empty
            words = np.frombuffer(b"", np.uint32)
        self._words = words = words.reshape(-1, self._width)
        return words

    def _covering(self, keys: Keys) -> Words:
        """The mapped entries, which must reach the last slot that has a row."""
        words = self._words
        if len(words) < len(keys):
            words = self.remap()
            if not (keys[len(words) :] & 1).all():
                raise DamagedCacheError
        return words

    def _gather(self, words: Words, slots: Slots, keys: Keys) -> tuple[NDArray[np.uint8], Mask]:
        out, sound = np.empty((len(slots), self._width - 1), np.uint32), np.empty(len(slots), bool)
        if len(slots):
            gather(words, slots, keys, self._salt, out, sound)
        return np.ascontiguousarray(out.view(np.uint8)[:, : self.size]), sound


class VectorFile(SlotFile):
    """Vectors at 8 bits a dimension, each with its own scale."""

    def __init__(self, path: Path, dimension: int, content: str) -> None:
        self.dimension = -(-dimension // LANES) * LANES
        super().__init__(path, self.dimension + 4, content)

    def padded(self, vectors: Floats) -> Floats:
        out = np.zeros((*vectors.shape[:-1], self.dimension), np.float32)
        out[..., : vectors.shape[-1]] = vectors
        return out

    def encode(self, vectors: Floats) -> NDArray[np.uint8]:
        vectors = self.padded(vectors)
        vectors[~np.isfinite(vectors)] = 0
        scales = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), np.float32(1e-30)) / 127
        codes = np.rint(vectors / scales).astype(np.int8)
        return np.hstack([codes.view(np.uint8), scales.view(np.uint8)])

    def decode(self, slots: Slots, keys: Keys) -> Floats:
        payloads = self.read(slots, keys)
        return payloads.view(np.int8)[:, :-4] * payloads.view(np.float32)[:, -1:]

    def scores(self, slots: Slots, keys: Keys, query: Floats) -> Floats:
        """Inner products with a query that has been `padded`."""
        words, out = self._covering(keys), np.empty(len(slots), np.float32)
        views = words, words.view(np.int8), words.view(np.float32)
        if not inner_products(*views, slots, keys, self._salt, query, out):
            raise DamagedCacheError
        return out


def _creating(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o666)
