import os
from functools import cache
from pathlib import Path

import pytest
from PIL import Image
from skimage import data


class Library:
    """Files in a folder, with their collection. A file is younger than those added before it."""

    def __init__(self, folder, collection):
        self.folder, self.collection = folder, collection

    def add(self, pictures, **saving):
        """By file name: an image, or an image and how to save it."""
        for name, picture in pictures.items():
            image, own = picture if isinstance(picture, tuple) else (picture, {})
            image.save(self.folder / name, **{"quality": 90, "compress_level": 1} | saving | own)
            os.utime(self.folder / name, (0, 1e9 + len(list(self.folder.iterdir()))))
        self.collection.add([self.folder / name for name in pictures])

    def groups(self, **options):
        return [[Path(i).name for i in group] for group in self.collection.duplicates(**options)]

    def members(self, **options):
        groups = self.collection.duplicate_details(**options)
        return {Path(member.id or "").name: member for group in groups for member in group}


@pytest.fixture
def library(tmp_path, empty):
    (tmp_path / "pictures").mkdir()
    return Library(tmp_path / "pictures", empty)


@cache
def _shipped(name):
    return Image.fromarray(getattr(data, name)()).convert("RGB")


@pytest.fixture
def real():
    """One of scikit-image's photos, by name."""
    return lambda name: _shipped(name).copy()
