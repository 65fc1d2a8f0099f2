"""The few things that sheets and explanations are drawn with."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from proxhist_adapters.common.text import printable
from proxhist_index import Swatch

PAPER, TILE, LINE, FAINT, INK = "#ffffff", "#f0f0f1", "#d4d4d7", "#66666d", "#19191c"

_SCALE = 2  # Pillow draws hard edges, so all is drawn larger and then averaged down
_FONTS = ("DejaVuSans.ttf", "segoeui.ttf", "Helvetica.ttc")  # Pillow's own has ASCII alone

Rectangle = tuple[float, float, float, float]  # left, top, width, height


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), PAPER)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def finish(self) -> Image.Image:
        return self._image.reduce(_SCALE)

    def fill(self, area: Rectangle, color: str | None, outline: str | None = None) -> None:
        left, top, width, height = (length * _SCALE for length in area)
        corners = (left, top, left + max(width - 1, 0), top + max(height - 1, 0))
        self._draw.rectangle(corners, color, outline, _SCALE)

    def polygon(self, points: Iterable[tuple[float, float]], color: str) -> None:
        self._draw.polygon([(x * _SCALE, y * _SCALE) for x, y in points], color, "#00000028")

    def text(
        self,
        at: tuple[float, float],
        text: str,
        *,
        size: int = 13,
        color: str = INK,
        width: float = 1000,
        anchor: str = "lm",
    ) -> None:
        """One line. If it is wider than `width`, its middle is left out."""
        font = _font(size)
        shown = whole = printable(text)
        kept = min(len(whole) // 2, int(width) // 4)
        while kept > 1 and font.getlength(shown[: int(width)]) > width * _SCALE:
            kept -= 1
            shown = f"{whole[:kept]}...{whole[-kept:]}"
        self._draw.text((at[0] * _SCALE, at[1] * _SCALE), shown, color, font, anchor)

    def picture(self, area: Rectangle, image: Image.Image) -> None:
        """The whole image, centered on a tile."""
        self.fill(area, TILE)
        left, top, width, height = (round(length * _SCALE) for length in area)
        scale = min(width / image.width, height / image.height)
        size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
        fitted = image.convert("RGBA").resize(size)
        corner = (left + (width - size[0]) // 2, top + (height - size[1]) // 2)
        self._image.paste(fitted, corner, fitted)

    def strip(self, area: Rectangle, swatches: Sequence[Swatch]) -> None:
        """A palette, each color as wide as its weight."""
        left, top, width, height = area
        total = sum(swatch.weight for swatch in swatches)
        for swatch in swatches:
            part = width * swatch.weight / total
            self.fill((left, top, part + 0.5, height), swatch.hex)
            left += part
        self.fill(area, None, "#00000020")


def palette_picture(swatches: Sequence[Swatch], side: int) -> Image.Image:
    """What stands for a picture that is not at hand."""
    canvas = Canvas(side, side * 3 // 4)
    area = (0, 0, side, side * 3 // 4)
    canvas.fill(area, LINE)
    canvas.strip(area, swatches)
    return canvas.finish()


@cache
def _font(size: int) -> Any:
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size * _SCALE)
    return ImageFont.load_default(size * _SCALE)
