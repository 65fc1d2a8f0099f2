"""What facts cost in loading small JPEGs, and what decoding into our own array saves."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from common import data_parser, pictures, print_table, side_by_side
from proxhist_plugin.loading import decode, load

SIDE = 128


def with_facts(path: Path) -> object:
    decoded = decode(path, 2 * SIDE)
    return decoded.picture(SIDE), decoded.facts


def through_image_open(path: Path) -> object:
    with Image.open(path) as image:
        return load(np.asarray(image), SIDE)


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    plain = pictures(data, "corel1k")[::4]
    exif = Image.open(pictures(data, "camera")[0]).info["exif"]
    with tempfile.TemporaryDirectory() as folder:
        tagged = [Path(folder, f"{n}.jpg") for n in range(len(plain))]
        for source, path in zip(plain, tagged, strict=True):
            Image.open(source).save(path, quality="keep", exif=exif)
        seconds = side_by_side(
            {
                "the picture alone": lambda: [load(path, SIDE) for path in plain],
                "with facts": lambda: [with_facts(path) for path in plain],
                "with facts from a camera's EXIF": lambda: [with_facts(path) for path in tagged],
                "through Image.open": lambda: [through_image_open(path) for path in plain],
            },
            rounds=9,
        )
    base = seconds["the picture alone"]
    print_table(
        ["corel1k", "ms a file", "ratio"],
        ((name, f"{t / len(plain) * 1e3:.3f}", f"{t / base:.2f}") for name, t in seconds.items()),
    )


if __name__ == "__main__":
    main()
