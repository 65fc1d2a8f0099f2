"""Read the files of one cluster, each once as far as memory allows."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from proxhist_index.copies.candidates import Candidate
from proxhist_index.copies.planes import Pixels
from proxhist_plugin import ImageError
from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading import Decoded, decode

PALETTE_LOSS = 50.0  # as a poor JPEG's

_CACHE_BYTES = 256 << 20  # for each worker


@dataclass(frozen=True)
class Traits:
    """What reading a file told of it, besides its pixels."""

    facts: Metadata
    size: tuple[int, int]  # upright width and height
    loss: float
    depth: int
    has_more_frames: bool

    @property
    def is_raw(self) -> bool:
        return self.facts.get("format") == "RAW"


class Files:
    """A large picture is halved until its shorter side has under twice `least` pixels."""

    def __init__(self, least: int) -> None:
        self.least = least
        self._traits: dict[Candidate, Traits | None] = {}
        self._digests: dict[Candidate, bytes] = {}
        self._pixels: OrderedDict[Candidate, Pixels] = OrderedDict()
        self._held = 0

    def traits(self, candidate: Candidate) -> Traits | None:
        """None for a row that has no file, or whose file cannot be read."""
        if candidate not in self._traits:
            self.pixels(candidate)
        return self._traits[candidate]

    def share_traits(self, candidate: Candidate, identical: Iterable[Candidate]) -> None:
        """Spare files with the same bytes from being read."""
        self._traits |= dict.fromkeys(identical, self.traits(candidate))

    def facts(self, candidate: Candidate) -> Metadata:
        """A row that was stored before facts were gets them from its file."""
        traits = self.traits(candidate)
        return (traits.facts if traits else {}) | candidate.row.facts

    def pixels(self, candidate: Candidate) -> Pixels | None:
        if candidate in self._pixels:
            self._pixels.move_to_end(candidate)
            return self._pixels[candidate]
        self._traits.setdefault(candidate, None)
        if candidate.source is None:
            return None
        try:
            decoded = decode(candidate.source, self.least)
        except ImageError:
            return None
        self._pixels[candidate] = pixels = self.reduced(decoded)
        loss = decoded.loss or (PALETTE_LOSS if _fills_a_palette(pixels) else 0)
        self._traits[candidate] = Traits(
            dict(decoded.facts), decoded.size, loss, decoded.depth, decoded.has_more_frames
        )
        self._held += pixels.nbytes
        while self._held > _CACHE_BYTES and len(self._pixels) > 2:
            self._held -= self._pixels.popitem(last=False)[1].nbytes
        return pixels

    def reduced(self, decoded: Decoded) -> Pixels:
        halvings = max((min(decoded.size) // self.least).bit_length() - 1, 0)
        return decoded.pixels(max(decoded.size) >> halvings)

    def are_identical(self, a: Candidate, b: Candidate) -> bool:
        """Whether two files hold the same bytes."""
        if not (a.status and b.status and a.status.st_size == b.status.st_size):
            return False
        try:
            return self._digest(a) == self._digest(b)
        except OSError:
            return False

    def _digest(self, candidate: Candidate) -> bytes:
        if candidate not in self._digests:
            with Path(str(candidate.source)).open("rb") as file:
                self._digests[candidate] = hashlib.file_digest(file, "sha256").digest()
        return self._digests[candidate]


def _fills_a_palette(pixels: Pixels) -> bool:
    """Whether it has nearly the 256 colors that a GIF allows, and so was cut down to them."""
    colors = Image.fromarray(pixels).getcolors(256) or []
    return sum(len(set(color[:3])) > 1 for _, color in colors) > 128  # type: ignore[index]
