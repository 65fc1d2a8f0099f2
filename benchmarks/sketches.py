"""How often a rough painting finds its photo among 10,000, beside MPEG-7's color layout.

    python benchmarks/sketches.py DATA REFERENCE WORK

REFERENCE is the folder whose edits.py has `painting`. WORK keeps the collection. The paintings
are of corel1k, which nothing was tuned on, and of ukbench, whose repeated views make it hard.
"""

import importlib
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.fft import dctn

import proxhist
from common import data_parser, pictures, print_table
from proxhist_plugin.loading import open_upright

ZIGZAG = ([0, 0, 1, 2, 1, 0], [0, 1, 0, 0, 1, 2])
# Of the first six luma coefficients, and the first three of Cb and Cr, as the standard advises.
WEIGHTS = np.array([[2, 2, 2, 1, 1, 1], [2, 1, 1, 0, 0, 0], [4, 2, 2, 0, 0, 0]])


def color_layout(image: Image.Image) -> np.ndarray:
    """Unquantized. A blank part counts as the mean of the rest, since the layout has no mask."""
    pixels = np.array(image.convert("RGBA"))
    blank = pixels[..., 3] < 128
    pixels[blank] = pixels[~blank].mean(axis=0)
    grid = Image.fromarray(pixels[..., :3]).resize((8, 8), Image.Resampling.BOX).convert("YCbCr")
    return dctn(np.asarray(grid, float), axes=(0, 1), norm="ortho")[ZIGZAG].T


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--queries", type=int, default=400)
    args = parser.parse_args()
    sys.path.append(str(args.reference))
    painting, rng = importlib.import_module("edits").painting, np.random.default_rng(1)

    sources = pictures(args.data, "corel1k", "ukbench")
    others = pictures(args.data, "corel5k", "objects", "artwork", "flowers17")
    files = sources + [others[n] for n in rng.permutation(len(others))[: 10_000 - len(sources)]]
    layouts = np.array([color_layout(open_upright(file, 32)) for file in files])
    ours, theirs, recall = [], [], []
    with proxhist.Collection.open(args.work / "sketches.db") as photos:
        proxhist.index_paths(photos, files)
        for n in rng.permutation(len(sources))[: args.queries]:
            painted = painting(Image.open(files[n]).convert("RGB"), rng)
            sketch = proxhist.Sketch(painted)
            hits, exact = ({h.id for h in photos.search(sketch, exact=e)} for e in (False, True))
            gaps = np.sqrt((WEIGHTS * (layouts - color_layout(painted)) ** 2).sum(axis=2)).sum(
                axis=1
            )
            ours.append(str(files[n]) in hits)
            theirs.append(np.count_nonzero(gaps < gaps[n]) < 10)
            recall.append(len(hits & exact) / 10)
    print_table(
        ["in the first 10", "MPEG-7 color layout", "of the exact top 10"],
        [[f"{np.mean(each):.1%}" for each in (ours, theirs, recall)]],
    )


if __name__ == "__main__":
    main()
