"""Near-duplicates beside imagehash's pHash, on the sets in color, in gray and in sepia.

    python benchmarks/duplicates.py DATA

Every corel1k picture gets one copy, in turn half size, JPEG quality 70, mirrored, turned, and all
four at once. They are mixed into all the sets. A pair of different files counts as wrong, unless
they are a corel1k picture and its rescan in corel5k, or `same_picture` finds the pixels the same.
"""

import io
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image, ImageOps

from common import LABELLED_SETS, data_parser, pictures, print_table
from proxhist_index import Collection

Edit = Callable[[Image.Image], Image.Image]
Pair = tuple[int, int]

RESCANS = ({"corel1k/7", "corel5k/113"}, {"corel1k/1", "corel5k/384"})
PHASH_BITS = (0, 4)  # how many of 64 may differ


def jpeg(image: Image.Image) -> Image.Image:
    data = io.BytesIO()
    image.save(data, "JPEG", quality=70)
    return Image.open(data)


def half(image: Image.Image) -> Image.Image:
    return image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS)


def turned(image: Image.Image) -> Image.Image:
    return image.transpose(Image.Transpose.ROTATE_90)


EDITS: dict[str, Edit] = {
    "half size": half,
    "JPEG 70": jpeg,
    "mirrored": ImageOps.mirror,
    "turned": turned,
    "all four": lambda image: jpeg(half(turned(ImageOps.mirror(image)))),
}
TONES: dict[str, Edit] = {
    "color": lambda image: image,
    "gray": ImageOps.grayscale,
    "sepia": lambda image: ImageOps.colorize(image.convert("L"), "#2e1f0f", "#fff0d2"),
}


def read(path: Path) -> Image.Image:
    image = Image.open(path)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


@cache
def same_picture(a: Path, b: Path, tone: str) -> bool:
    """Whether, at 128 × 128 and in some orientation, under 0.2% of the pixels visibly differ."""
    if {f"{path.parent.parent.name}/{path.parent.name}" for path in (a, b)} in RESCANS:
        return True
    x, y = (np.int16(TONES[tone](read(path)).convert("RGB").resize((128, 128))) for path in (a, b))
    views = [np.rot90(side, turns) for side in (y, y[::-1]) for turns in range(4)]
    return any((np.abs(x - view).max(axis=2) > 16).mean() < 0.002 for view in views)


def phash_pairs(hashes: Sequence[int], bits: int) -> set[Pair]:
    words = np.array(hashes, np.uint64)
    return {
        (j, i)
        for i, word in enumerate(words)
        for j in np.flatnonzero(np.bitwise_count(words[:i] ^ word) <= bits).tolist()
    }


def reported(files: Sequence[Path], copied: Sequence[int], tone: str) -> dict[str, set[Pair]]:
    """Each method's pairs. The files are numbered first, and then the copies."""
    hashes, edits = [], list(EDITS.values())

    def images() -> Iterator[Image.Image]:
        for n, path in enumerate([*files, *(files[i] for i in copied)], -len(files)):
            image = TONES[tone](read(path))
            image = edits[n % len(edits)](image) if n >= 0 else image
            hashes.append(int(str(imagehash.phash(image)), 16))
            yield image

    with tempfile.TemporaryDirectory() as folder, Collection.open(Path(folder, "db")) as collection:
        collection.add(images(), range(len(files) + len(copied)))
        groups = [sorted(map(int, group)) for group in collection.duplicates()]
    ours = {pair for group in groups for pair in combinations(group, 2)}
    return {"proxhist": ours} | {f"pHash within {n}": phash_pairs(hashes, n) for n in PHASH_BITS}


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    files = pictures(data, *LABELLED_SETS, "flags")
    copied = [n for n, path in enumerate(files) if path.parent.parent.name == "corel1k"]
    origin = [*files, *(files[n] for n in copied)]
    rows = []
    for tone in TONES:
        for method, pairs in reported(files, copied, tone).items():
            found = np.array([(n, len(files) + c) in pairs for c, n in enumerate(copied)])
            shares = [found.mean(), *(found[e :: len(EDITS)].mean() for e in range(len(EDITS)))]
            others = [(origin[a], origin[b]) for a, b in pairs if origin[a] != origin[b]]
            wrong = [a for a, b in others if not same_picture(a, b, tone)]
            sets = Counter(path.relative_to(data.resolve()).parts[0] for path in wrong)
            counts = [len(pairs), f"{len(wrong) / len(pairs):.1%}", dict(sets.most_common())]
            rows.append([tone, method, *(f"{share:.1%}" for share in shares), *counts])
    print_table(["tone", "method", "found", *EDITS, "pairs", "wrong", "wrong, by set"], rows)


if __name__ == "__main__":
    main()
