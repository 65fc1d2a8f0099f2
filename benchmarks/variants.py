"""Many distinct descriptors from a few pictures: crops at several scales, with shifted colors."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image

from common import pictures
from proxhist_plugin import Descriptor, Extractor
from proxhist_plugin.compiled import kernel
from proxhist_plugin.loading import Picture, load
from proxhist_plugin.support.threads import map_in_order

QUERIES = 200

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


@dataclass(frozen=True)
class Variants:
    """Row r is a variant of original r modulo their number, so any first rows are a fair sample."""

    fex: Extractor
    path: Path
    originals: list[Path]
    queries: list[Path]  # none of these has a variant among the rows

    @classmethod
    def of(cls, fex: Extractor, data: Path, work: Path) -> "Variants":
        """The file's name changes with the pictures, and with what the extractor measures."""
        paths = pictures(data)
        queries = paths[:: len(paths) // QUERIES][:QUERIES]
        digest = hashlib.blake2b(str(len(paths)).encode(), digest_size=4)
        for path in queries[::20]:
            digest.update(fex.extract(path).to_bytes())
        originals = sorted(set(paths) - set(queries))
        return cls(fex, work / f"variants-{digest.hexdigest()}.bin", originals, queries)

    def make(self, count: int) -> None:
        """Have at least `count` rows on disk."""
        size, originals = self.fex.layout.itemsize, len(self.originals)
        if self.path.exists() and self.path.stat().st_size >= count * size:
            return
        rounds, partial = -(-count // originals), self.path.with_suffix(".partial")
        rows = np.memmap(partial, np.uint8, "w+", shape=(rounds, originals, size))

        def vary(number: int) -> None:
            seen, rng = set(), np.random.default_rng(number)
            pixels = _pixels(self.originals[number])
            while len(seen) < rounds:
                measured = self.fex.measure(_variant(pixels, self.fex.side, rng))
                rows[len(seen), number] = measured.view(np.uint8)
                seen.add(measured.tobytes())

        for _ in map_in_order(vary, range(originals)):
            pass
        rows.flush()
        partial.replace(self.path)

    def descriptors(self, numbers: Iterable[int]) -> Iterator[Descriptor]:
        """Read, not mapped, so that the file does not count as the reader's memory."""
        with self.path.open("rb") as file:
            for number in numbers:
                file.seek(number * self.fex.layout.itemsize)
                yield self.fex.pack(np.frombuffer(file.read(self.fex.layout.itemsize), np.uint8))

    def theme(self, number: int) -> str:
        return self._themes[number % len(self._themes)]

    def query_variants(self, count: int) -> list[Descriptor]:
        """Distinct queries, so that none finds its memory warmed by an earlier one."""
        rng, pixels = np.random.default_rng(0), cycle(map(_pixels, self.queries))
        variants = (_variant(next(pixels), self.fex.side, rng) for _ in range(count))
        return [self.fex.pack(self.fex.measure(variant)) for variant in variants]

    @cached_property
    def _themes(self) -> list[str]:
        return [f"{path.parent.parent.name}/{path.parent.name}" for path in self.originals]


def _pixels(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def _variant(pixels: np.ndarray, side: int, rng: np.random.Generator) -> Picture:
    """Half to all of each side, under another exposure, white balance and gamma."""
    draws = rng.random(12).astype(np.float32)
    whole = np.array(pixels.shape[:2])
    height, width = part = (whole * (0.5 + 0.5 * draws[:2])).astype(int)
    top, left = ((whole - part) * draws[2:4]).astype(int)
    picture = load(pixels[top : top + height, left : left + width], side)
    gain = (0.85 + 0.3 * draws[4]) * (0.9 + 0.2 * draws[5:8, None])
    gamma = (0.8 + 0.45 * draws[8]) * (0.92 + 0.16 * draws[9:, None])
    _apply(np.minimum(255 * gain * _LEVELS**gamma, 255).astype(np.uint8), picture.reshape(-1, 4))
    return picture


@kernel
def _apply(curves: np.ndarray, pixels: np.ndarray) -> None:
    for n in range(len(pixels)):
        for channel in range(3):
            pixels[n, channel] = curves[channel, pixels[n, channel]]
