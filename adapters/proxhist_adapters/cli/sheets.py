"""Where `--sheet` writes. It replaces an earlier sheet, and never a picture of the user's."""

from contextlib import suppress
from pathlib import Path

from PIL import ExifTags, Image

from proxhist_plugin import UsageError

_MARK = "proxhist sheet"


def save_sheet(image: Image.Image, path: Path) -> None:
    """Write a drawing, marked as a sheet in its EXIF so that the next one may replace it."""
    check_sheet(path)
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _MARK
    image.save(path, exif=exif)


def check_sheet(path: Path) -> None:
    if path.exists() and path.stat().st_size and not _is_sheet(path):
        raise UsageError(f"--sheet would overwrite {path}, which is no sheet; choose another name")


def _is_sheet(path: Path) -> bool:
    with suppress(Exception), Image.open(path, formats=["PNG", "JPEG", "WEBP"]) as image:
        return image.getexif().get(ExifTags.Base.Software) == _MARK
    return False
