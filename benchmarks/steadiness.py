"""How far copies move from their originals, beside how near other pictures lie."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from common import data_parser, pictures, print_table
from proxhist_plugin import Extractor, get_extractor


def recompressed(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=70)
    return file.getvalue()


def halved(resample: Image.Resampling) -> Callable[[Image.Image], Image.Image]:
    return lambda image: image.resize((image.width // 2, image.height // 2), resample)


CHANGES = {
    "JPEG quality 70": recompressed,
    "half size, Lanczos": halved(Image.Resampling.LANCZOS),
    "half size, bilinear": halved(Image.Resampling.BILINEAR),
    "quarter turn": lambda image: image.transpose(Image.Transpose.ROTATE_90),
}


def on_white(path: Path) -> Image.Image:
    """JPEG has no transparency, so neither have the originals."""
    image = Image.open(path).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def report(fex: Extractor, name: str, paths: list[Path]) -> None:
    images = [on_white(path) for path in paths]
    originals = list(fex.extract_many(images))
    records = fex.records(originals)
    distances = np.array([fex.score(query, records) for query in records])
    distances[distances < 1e-5] = 1  # itself, and what is the same picture, mirrored or turned
    limit, median = np.percentile(distances.min(axis=1), [1, 50])
    print(f"{name}: the nearest other picture lies at {median:.3f}; 1st percentile {limit:.3f}\n")
    rows = []
    for change, make in CHANGES.items():
        pairs = zip(originals, fex.extract_many(map(make, images)), strict=True)
        moved = np.array([fex.distance(*pair) for pair in pairs])
        figures = (f"{value:.3f}" for value in np.percentile(moved, [50, 95, 100]))
        rows.append([change, *figures, f"{(moved < limit).mean():.1%}"])
    print_table(["copy", "median", "95th percentile", "most", "under the 1st percentile"], rows)


def main() -> None:
    data, fex = data_parser(__doc__).parse_args().data, get_extractor()
    for name in ("corel1k", "flags"):
        report(fex, name, pictures(data, name))


if __name__ == "__main__":
    main()
