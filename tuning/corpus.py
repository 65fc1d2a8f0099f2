"""The measurements that the fit reads, cached on disk."""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import repack_fields
from PIL import Image

from proxhist_plugin.default import ProxhistExtractor
from proxhist_plugin.support.threads import map_in_order
from tuning import variants

TUNING_SETS = ("corel5k", "ukbench", "flowers17", "fashion")
UNLABELLED_SETS = ("objects", "artwork")  # read for their variety of color; the classes are unused
HALVED_SETS = ("fashion", *UNLABELLED_SETS)  # the files at odd positions are kept for reports
RESCANS = ("113", "384")  # classes of corel5k that corel1k, which is only reported, also holds
# The columns of `PictureSet.measurements`.
ORIGINAL, RECOMPRESSED, RESIZED, FIRST_VIEW, BOX = 0, 1, 2, 3, 6
VIEWS = BOX - FIRST_VIEW
_FIELDS = ["rgb", "weight", "properties", "proximity"]  # all that the distance reads
_DRAWINGS = 600


@dataclass(frozen=True)
class PictureSet:
    measurements: np.ndarray  # (pictures, columns)
    labels: np.ndarray
    meanings: np.ndarray | None = None  # unit vectors from `teacher.py`

    def part(self, rows: np.ndarray) -> "PictureSet":
        meanings = None if self.meanings is None else self.meanings[rows]
        return PictureSet(self.measurements[rows], self.labels[rows], meanings)


@dataclass(frozen=True)
class Corpus:
    sets: dict[str, PictureSet]
    unlabelled: np.ndarray  # (pictures, columns)
    flats: np.ndarray  # rows of `variants.flat_series`
    patterns: np.ndarray  # rows of `variants.pattern_series`

    @property
    def drawings(self) -> np.ndarray:
        """Those that are no near copies of each other."""
        return np.c_[self.flats[:, [0, -1]], self.patterns[:, :3]].ravel()


def load_corpus(data: Path, cache: Path) -> Corpus:
    """Measure the tuning sets, their changed copies and the drawings, or read them back."""
    fex = ProxhistExtractor()

    def measure(pictures: list) -> np.ndarray:
        return repack_fields(fex.unpack([fex.extract(picture) for picture in pictures])[_FIELDS])

    def copies(path: Path) -> np.ndarray:
        rng = np.random.default_rng(zlib.crc32(f"{path.parent.name}/{path.name}".encode()))
        image = Image.open(path).convert("RGB")
        views = [variants.other_view] * VIEWS
        changes = [variants.recompressed, variants.resized, *views, variants.box]
        return measure([image, *(change(image, rng) for change in changes)])

    # What the extractor measures on fixed drawings names the cache, so that none is stale.
    probe = variants.flat_series(np.random.default_rng(0))
    probe += variants.pattern_series(np.random.default_rng(0))
    name = hashlib.sha256(measure(probe).tobytes() + Path(variants.__file__).read_bytes())
    folder = cache / name.hexdigest()[:12]

    def cached(name: str, row: Callable, items: list) -> np.ndarray:
        return _cached(folder / f"{name}.npy", lambda: np.stack(list(map_in_order(row, items))))

    def drawn(series: Callable) -> np.ndarray:
        rngs = [np.random.default_rng(seed) for seed in range(_DRAWINGS)]
        return cached(series.__name__, lambda rng: measure(series(rng)), rngs)

    sets = {}
    for name in TUNING_SETS:
        paths = tuning_files(data, name)
        labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
        meanings = _meanings(paths, cache) if name == "corel5k" else None
        sets[name] = PictureSet(cached(name, copies, paths), labels, meanings)
    unlabelled = [cached(name, copies, tuning_files(data, name)) for name in UNLABELLED_SETS]
    drawings = drawn(variants.flat_series), drawn(variants.pattern_series)
    return Corpus(sets, np.concatenate(unlabelled), *drawings)


def tuning_files(data: Path, name: str) -> list[Path]:
    """The files of a set that a fit may read."""
    paths = sorted((data / name).glob("*/*"))
    if name in HALVED_SETS:
        return paths[::2]
    return [path for path in paths if name != "corel5k" or path.parent.name not in RESCANS]


def class_folders(data: Path, name: str) -> list[Path]:
    """The classes of a set, less the `RESCANS`."""
    left_out = RESCANS if name == "corel5k" else ()
    return [path for path in sorted((data / name).iterdir()) if path.name not in left_out]


def _cached(file: Path, make: Callable[[], np.ndarray]) -> np.ndarray:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, make())
    return np.load(file)


def _meanings(paths: list[Path], cache: Path) -> np.ndarray:
    def embed() -> np.ndarray:
        from tuning import teacher  # slow to import

        return teacher.embed(paths)

    vectors = _cached(cache / f"meanings-{len(paths)}.npy", embed)
    vectors -= vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
