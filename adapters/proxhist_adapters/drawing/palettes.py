"""A sheet of palettes: each beside its picture, with every swatch's hex, name and share."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from proxhist_adapters.drawing.canvas import FAINT, Canvas
from proxhist_index import Swatch

MAX_SHEET_PALETTES = 100

_MARGIN, _GAP, _TITLE, _STRIP = 24, 10, 24, 10
_PICTURE_WIDTH, _PICTURE_HEIGHT = 168, 126
_SWATCH_WIDTH, _SWATCH_HEIGHT = 112, 70
_ROW = _TITLE + _PICTURE_HEIGHT + 2 * _GAP


class TitledPalette(NamedTuple):
    title: str
    swatches: Sequence[Swatch]
    picture: Image.Image | None = None


def palette_sheet(palettes: Sequence[TitledPalette]) -> Image.Image:
    """One row for each palette."""
    with_pictures = any(palette.picture for palette in palettes)
    left = _MARGIN + with_pictures * (_PICTURE_WIDTH + 2 * _GAP)
    columns = max([3, *(len(palette.swatches) for palette in palettes)])
    width = columns * (_SWATCH_WIDTH + _GAP) - _GAP
    canvas = Canvas(left + width + _MARGIN, _MARGIN + len(palettes) * _ROW)
    for row, (title, swatches, picture) in enumerate(palettes):
        top = _MARGIN + row * _ROW + _TITLE
        canvas.text((_MARGIN, top - _TITLE / 2), title, size=14, width=left + width - _MARGIN)
        if picture:
            canvas.picture((_MARGIN, top, _PICTURE_WIDTH, _PICTURE_HEIGHT), picture)
        canvas.strip((left, top, width, _STRIP), swatches)
        for column, swatch in enumerate(swatches):
            _draw_swatch(canvas, left + column * (_SWATCH_WIDTH + _GAP), top + 2 * _GAP, swatch)
    return canvas.finish()


def _draw_swatch(canvas: Canvas, left: int, top: int, swatch: Swatch) -> None:
    canvas.fill((left, top, _SWATCH_WIDTH, _SWATCH_HEIGHT), swatch.hex)
    canvas.fill((left, top, _SWATCH_WIDTH, _SWATCH_HEIGHT), None, "#00000020")
    line = top + _SWATCH_HEIGHT + 12
    canvas.text((left, line), swatch.hex, size=12)
    share = f"{swatch.weight:.1%}"
    canvas.text((left + _SWATCH_WIDTH, line), share, size=12, color=FAINT, anchor="rm")
    canvas.text((left, line + 17), swatch.name, size=12, width=_SWATCH_WIDTH)
