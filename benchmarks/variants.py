"""Many distinct descriptors from a few pictures: crops at several scales, with shifted colors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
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

_ROUNDS = 10  # variants of each original that are made at a time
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
        """The file's name changes with the pictures, and with the extractor's format."""
        paths = pictures(data)
        queries = paths[:: len(paths) // QUERIES][:QUERIES]
        originals = sorted(set(paths) - set(queries))
        name = f"variants-{len(paths)}-{fex.name}-{fex.format_version}-{fex.layout.itemsize}.bin"
        return cls(fex, work / name, originals, queries)

    def make(self, count: int) -> None:
        """Have at least `count` rows on disk. A run that was stopped goes on where it was."""
        originals, size = len(self.originals), self.fex.layout.itemsize
        done = self.path.stat().st_size // (_ROUNDS * originals * size) if self.path.exists() else 0
        for step in range(done, -(-count // (_ROUNDS * originals))):
            rows = np.stack(list(map_in_order(partial(self._vary, step), range(originals))), axis=1)
            with self.path.open("ab") as file:
                file.truncate(step * rows.nbytes)
                file.write(rows.tobytes())

    def _vary(self, step: int, number: int) -> np.ndarray:
        rng, pixels = np.random.default_rng([number, step]), _pixels(self.originals[number])
        distinct: dict[bytes, np.ndarray] = {}
        while len(distinct) < _ROUNDS:
            measured = self._measured(pixels, rng)
            distinct[measured.tobytes()] = measured
        return np.concatenate(list(distinct.values()))

    def _measured(self, pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        picture, size = _variant(pixels, self.fex.side, rng)
        return self.fex.measure_many([picture], [size])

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
        return [self.fex.pack(self._measured(next(pixels), rng)) for _ in range(count)]

    @cached_property
    def _themes(self) -> list[str]:
        return [f"{path.parent.parent.name}/{path.parent.name}" for path in self.originals]


def _pixels(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def _variant(
    pixels: np.ndarray, side: int, rng: np.random.Generator
) -> tuple[Picture, tuple[int, int]]:
    """Half to all of each side, under another exposure, white balance and gamma."""
    draws = rng.random(12).astype(np.float32)
    whole = np.array(pixels.shape[:2])
    height, width = part = (whole * (0.5 + 0.5 * draws[:2])).astype(int)
    top, left = ((whole - part) * draws[2:4]).astype(int)
    picture = load(pixels[top : top + height, left : left + width], side)
    gain = (0.85 + 0.3 * draws[4]) * (0.9 + 0.2 * draws[5:8, None])
    gamma = (0.8 + 0.45 * draws[8]) * (0.92 + 0.16 * draws[9:, None])
    _apply(np.minimum(255 * gain * _LEVELS**gamma, 255).astype(np.uint8), picture.reshape(-1, 4))
    return picture, (width, height)


@kernel
def _apply(curves: np.ndarray, pixels: np.ndarray) -> None:
    for n in range(len(pixels)):
        for channel in range(3):
            pixels[n, channel] = curves[channel, pixels[n, channel]]
