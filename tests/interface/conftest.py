"""One small collection, as files on disk, for the command line, the API and the page."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pictures import flat, photo
from proxhist_index import Collection

RED, WHITE, BLUE, GREEN = (220, 20, 30), (255, 255, 255), (20, 60, 210), (30, 150, 50)
# Only Linux takes any bytes as a file name.
ODD_NAME = os.fsdecode(b"caf\xe9\x1b[31m\n.png") if sys.platform == "linux" else "café.png"
MARKUP = '<img src=x onerror="document.title=1">'


@dataclass(frozen=True)
class Gallery:
    folder: Path
    db: Path
    count: int
    odd: str
    markup: str = MARKUP

    def __getitem__(self, name):
        return str(self.folder / f"{name}.png")


def stripes(*colors):
    return np.hstack([flat(color, (96, 144 // len(colors))) for color in colors])


def on_white(color):
    picture = flat(WHITE, (96, 96))
    picture[30:66, 30:66] = color
    return picture


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gallery").resolve()
    arrays = {f"photo{seed}.png": photo(seed) for seed in range(36)} | {
        "red.png": stripes(RED),
        "blue.png": stripes(BLUE),
        "red-blue.png": stripes(RED, BLUE),
        "touching.png": stripes(RED, WHITE, GREEN),
        "parted.png": stripes(RED, GREEN, WHITE),
        "product.png": on_white(BLUE),
        "mirrored.png": photo(3)[:, ::-1],
        ODD_NAME: photo(99),
    }
    for name, array in arrays.items():
        Image.fromarray(array).save(folder / name)
    paths = [str(folder / name) for name in arrays]
    metadata = [{"shop": "ab"[n % 2], "price": n} for n in range(len(paths))]
    with Collection.open(folder / "db") as collection:
        collection.add(paths, ids=paths, metadata=metadata)
        collection.add([stripes(GREEN)], ids=[MARKUP], metadata=[{"note": MARKUP}])
    return Gallery(folder, folder / "db", len(paths) + 1, str(folder / ODD_NAME))


@pytest.fixture(scope="session")
def collection(gallery):
    with Collection.open(gallery.db, read_only=True) as opened:
        yield opened
