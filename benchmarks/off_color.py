"""How many of the first ten hits lack the query's colors, judged from the pixels alone.

A hit is off-color if over a quarter of the collection is nearer to the query in color than it is,
by a sliced earth mover's distance in CIELAB. The collection mixes photos, thumbnails and shop
pictures. The queries come from other sets, and no fit has read them.
"""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage.color import rgb2lab

from common import data_parser, pictures, print_table
from proxhist_plugin import get_extractor

K = 10
BOX = 0.3  # of a picture's width and height
SIDE, QUANTILES = 48, 32
DIRECTIONS = np.random.default_rng(0).normal(size=(3, 24))
DIRECTIONS /= np.linalg.norm(DIRECTIONS, axis=0)


def quantiles(image: Image.Image) -> np.ndarray:
    """Of a sample of its pixels, along each direction. Lightness counts half."""
    sample = rgb2lab(np.asarray(image.resize((SIDE, SIDE), Image.Resampling.NEAREST)))
    along = np.sort((sample * (0.5, 1, 1)).reshape(-1, 3) @ DIRECTIONS, axis=0)
    step = SIDE**2 // QUANTILES
    return along[step // 2 :: step].ravel().astype(np.float32)


def off_color(queries: list[Image.Image], stored: np.ndarray) -> np.ndarray:
    """For each query, which pictures of the collection would be off-color hits."""
    gaps = np.array([np.abs(stored - quantiles(query)).mean(axis=1) for query in queries])
    return gaps > np.quantile(gaps, 0.25, axis=1, keepdims=True)


def boxed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    size = np.array(image.size) * BOX
    corner = rng.uniform(0, image.size - size)
    return image.crop((*corner, *(corner + size)))


def opened(paths: list[Path]) -> list[Image.Image]:
    return [Image.open(path).convert("RGB") for path in paths]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--extractors", nargs="+", default=["proxhist", "hsv-histogram"])
    args, rng = parser.parse_args(), np.random.default_rng(0)
    every = {"corel1k": 1, "corel5k": 2, "fashion": 3}
    collection = opened(
        [p for name, nth in every.items() for p in pictures(args.data, name)[::nth]]
    )
    # The fit reads the files at even positions, and its recipe was chosen on those at 1, 5, 9...
    whole = opened([p for name in ("objects", "artwork") for p in pictures(args.data, name)[3::4]])
    kinds = {"whole": whole, "boxes": [boxed(image, rng) for image in whole]}
    stored = np.array([quantiles(image) for image in collection])
    off = {kind: off_color(queries, stored) for kind, queries in kinds.items()}

    def shares(name: str) -> list[str]:
        fex, row = get_extractor(name), [name]
        records = fex.records(list(fex.extract_many(collection)))
        for kind, queries in kinds.items():
            asked = fex.records(list(fex.extract_many(queries)))
            hits = np.array([np.argpartition(fex.score(q, records), K)[:K] for q in asked])
            row.append(f"{np.take_along_axis(off[kind], hits, axis=1).mean():.1%}")
        return row

    print(f"{len(collection):,} pictures, and {len(whole):,} queries of each kind\n")
    print_table(["off-color hits", *kinds], map(shares, args.extractors))


if __name__ == "__main__":
    main()
