"""File to descriptor beside OpenCV's HSV histogram, two workers beside one, and the trio's cost."""

import importlib
import sys
import tempfile
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from common import data_parser, pictures, print_table, side_by_side
from proxhist_plugin import Extractor, get_extractor


def opencv_histogram(path: Path) -> np.ndarray:
    hsv = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2HSV)
    return cv2.calcHist([hsv], [0, 1, 2], None, [16, 4, 4], [0, 180, 0, 256, 0, 256])


def drain(results: Iterable[object]) -> None:
    deque(results, maxlen=0)


def extraction_row(fex: Extractor, name: str, paths: list[Path]) -> list[str]:
    seconds = side_by_side(
        {
            "opencv": lambda: drain(map(opencv_histogram, paths)),
            "one": lambda: drain(fex.extract_many(paths, workers=1)),
            "two": lambda: drain(fex.extract_many(paths, workers=2)),
        }
    )
    times = [f"{seconds[job] / len(paths) * 1e3:.2f}" for job in ("opencv", "one")]
    ratios = seconds["one"] / seconds["opencv"], seconds["one"] / seconds["two"]
    return [name, *times, *(f"{ratio:.2f}" for ratio in ratios)]


def scoring_row(fex: Extractor, paths: list[Path], peer_file: Path) -> list[str]:
    sys.path.insert(0, str(peer_file.parent))
    peer = importlib.import_module(peer_file.stem)
    theirs = np.array([peer.record(*peer.describe(Image.open(path))) for path in paths])
    ours = fex.records(list(fex.extract_many(paths)))
    seconds = side_by_side(
        {
            "peer": lambda: peer.distances(theirs, theirs),
            "ours": lambda: drain(fex.score(query, ours) for query in ours),
        }
    )
    times = [f"{seconds[job] / len(paths) ** 2 * 1e6:.2f}" for job in ("peer", "ours")]
    return [*times, f"{seconds['ours'] / seconds['peer']:.2f}"]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--peer", type=Path, help="a module with describe, record and distances")
    args, fex = parser.parse_args(), get_extractor()
    cv2.setNumThreads(1)
    corel = pictures(args.data, "corel1k")
    with tempfile.TemporaryDirectory() as folder:
        vga = [Path(folder, f"{n}.jpg") for n in range(250)]
        for source, path in zip(corel[::4], vga, strict=True):
            Image.open(source).resize((640, 480), Image.Resampling.LANCZOS).save(path, quality=90)
        sets = {"corel1k": corel, "640 × 480": vga, "camera": pictures(args.data, "camera") * 8}
        print_table(
            ["JPEG files", "OpenCV, ms", "proxhist, ms", "ratio", "gain from a second worker"],
            (extraction_row(fex, name, paths) for name, paths in sets.items()),
        )
    if args.peer:
        header = ["peer, µs a pair", "proxhist, µs a pair", "ratio"]
        print_table(header, [scoring_row(fex, corel[::2], args.peer)])


if __name__ == "__main__":
    main()
