import io

import numpy as np
import pillow_heif
import pillow_jxl  # noqa: F401 (lets Pillow write JPEG XL)
import pytest
from PIL import Image


@pytest.fixture
def encode():
    """An array or image as the bytes of a file."""

    def encode(picture, format, **options):
        image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        file = io.BytesIO()
        if format == "HEIC":
            pillow_heif.from_bytes(image.mode, image.size, image.tobytes()).save(file, **options)
        else:
            image.save(file, format, **options)
        return file.getvalue()

    return encode
