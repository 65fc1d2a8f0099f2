"""Copies beside imagehash's pHash, on all the sets in color, in gray and in sepia.

    python benchmarks/duplicates.py DATA [--tones color] [--sheets FOLDER]

Every corel1k picture gets one copy, in turn half size, JPEG quality 70, mirrored, turned, and all
four at once. They are mixed into all the sets, which hold twins of their own. So the pairs that
were not planted are counted, and `--sheets` draws them, to be judged by eye.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image, ImageOps

import proxhist
from common import LABELLED_SETS, data_parser, pictures, print_table
from proxhist_plugin.support.threads import in_batches

Edit = Callable[[Image.Image], Image.Image]
Pair = tuple[int, int]

SETS = (*LABELLED_SETS, "flags", "objects", "artwork")


def half(image: Image.Image) -> Image.Image:
    return image.resize((image.width // 2, image.height // 2), Image.Resampling.LANCZOS)


def turned(image: Image.Image) -> Image.Image:
    return image.transpose(Image.Transpose.ROTATE_90)


# Each with the kind of file that it is saved as.
EDITS: dict[str, tuple[Edit, str]] = {
    "half size": (half, "bmp"),
    "JPEG 70": (lambda image: image, "jpg"),
    "mirrored": (ImageOps.mirror, "bmp"),
    "turned": (turned, "bmp"),
    "all four": (lambda image: half(turned(ImageOps.mirror(image))), "jpg"),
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


def hash_pairs(hashes: np.ndarray, bits: int) -> set[Pair]:
    """Of (n, words) uint64 hashes, the pairs that differ in at most that many bits."""
    return {
        (j, i)
        for i, words in enumerate(hashes)
        for j in np.flatnonzero(np.bitwise_count(hashes[:i] ^ words).sum(axis=1) <= bits).tolist()
    }


def phash(image: Image.Image) -> np.ndarray:
    return np.packbits(imagehash.phash(image).hash).view(np.uint64)


def pairs_in(groups: Iterable[Iterable[str]]) -> set[Pair]:
    return {pair for group in groups for pair in combinations(sorted(map(int, group)), 2)}


def draw_pairs(pairs: Sequence[tuple[Path, Path]], stem: Path, side: int = 96) -> None:
    """Numbered sheets of 80 pairs each."""
    for number, batch in enumerate(in_batches(pairs, 80)):
        sheet = Image.new("RGB", (8 * (2 * side + 12), -(-len(batch) // 8) * (side + 6)), "#8a9")
        for place, pair in enumerate(batch):
            for n, path in enumerate(pair):
                corner = (place % 8 * (2 * side + 12) + n * side, place // 8 * (side + 6))
                sheet.paste(ImageOps.contain(read(path), (side, side)), corner)
        sheet.save(f"{stem}-{number}.png")


def reported(
    files: Sequence[Path], copied: Sequence[int], tone: str, folder: Path
) -> dict[str, set[Pair]]:
    """Each method's pairs. The files are numbered first, and then the copies."""
    paths, hashes, edits = [], [], list(EDITS.values())
    for n, path in enumerate([*files, *(files[i] for i in copied)], -len(files)):
        edit, suffix = edits[n % len(edits)] if n >= 0 else (TONES["color"], "bmp")
        image, saved = edit(TONES[tone](read(path))), path
        if n >= 0 or tone != "color":
            image.save(saved := folder / f"{n}.{suffix}", quality=70)
        paths.append(saved)
        hashes.append(phash(Image.open(saved) if suffix == "jpg" else image))
    found = {}
    for method, sources in (("files", paths), ("no files", map(Path.read_bytes, paths))):
        with proxhist.Collection.open(folder / method) as collection:
            collection.add(sources, range(len(paths)))
            found[f"proxhist, {method}"] = pairs_in(collection.duplicates())
    return found | {f"pHash within {n}": hash_pairs(np.array(hashes), n) for n in (0, 4)}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--tones", nargs="+", choices=TONES, default=list(TONES))
    parser.add_argument("--sheets", type=Path, help="a folder for drawings of proxhist's pairs")
    args = parser.parse_args()
    files = pictures(args.data, *SETS)
    copied = [n for n, path in enumerate(files) if path.parent.parent.name == "corel1k"]
    origin, rows = [*files, *(files[n] for n in copied)], []
    for tone in args.tones:
        with tempfile.TemporaryDirectory() as folder:
            methods = reported(files, copied, tone, Path(folder))
        for method, pairs in methods.items():
            found = np.array([(n, len(files) + c) in pairs for c, n in enumerate(copied)])
            shares = [found.mean(), *(found[e :: len(EDITS)].mean() for e in range(len(EDITS)))]
            others = sorted({(origin[a], origin[b]) for a, b in pairs if origin[a] != origin[b]})
            sets = Counter(a.relative_to(args.data.resolve()).parts[0] for a, _ in others)
            counts = [len(others), dict(sets.most_common())]
            rows.append([tone, method, *(f"{share:.1%}" for share in shares), *counts])
            if args.sheets and method.startswith("proxhist"):
                draw_pairs(others, args.sheets / f"{tone}, {method}")
    print_table(["tone", "method", "found", *EDITS, "other pairs", "by set"], rows)


if __name__ == "__main__":
    main()
