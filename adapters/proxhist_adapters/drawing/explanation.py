"""An explanation as a picture: two palettes, ribbons between matching colors, the penalties."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from PIL import Image

from proxhist_adapters.common.results import untangled
from proxhist_adapters.drawing.canvas import FAINT, INK, LINE, TILE, Canvas
from proxhist_adapters.drawing.thumbnails import example_picture
from proxhist_index import Collection, Explanation, Swatch
from proxhist_plugin.loading import Box
from proxhist_plugin.penalties import MEANINGS

_WIDTH, _MARGIN, _SIDE = 1100, 24, 210
_TOP, _HEIGHT, _GAP, _BAR = 64, 320, 5, 26
_LEFT = _MARGIN + _SIDE + 170  # where ribbons start
_RIGHT = _WIDTH - _LEFT
_FIRST_ROW, _ROW = _TOP + _HEIGHT + 66, 28  # of the penalties, or the conditions
_STEPS = 32


def explanation_picture(
    why: Explanation,
    query: Any,
    picture: Any,
    *,
    collection: Collection | None = None,
    box: Box | None = None,
) -> Image.Image:
    """Draw `why` between the query and the picture. `Stored` ids need their `collection`."""
    rows = len(why.penalties or why.conditions)
    canvas = Canvas(_WIDTH, _TOP + _HEIGHT + (76 + _ROW * rows if rows else 56))
    title = f"Distance {why.distance:.3f}" if math.isfinite(why.distance) else "Ruled out"
    canvas.text((_MARGIN, 32), title, size=20)
    if why.matched is not None:
        canvas.text((_WIDTH / 2, 32), f"{why.matched:.0%} matched", size=16, anchor="mm")
    examples = list(query) if isinstance(query, list | tuple) else [query]
    height = _HEIGHT / len(examples)
    for place, example in enumerate(examples):
        image = example_picture(example, 2 * _SIDE, collection, box)
        canvas.picture((_MARGIN, _TOP + place * height, _SIDE, height), image)
    image = example_picture(picture, 2 * _SIDE, collection)
    canvas.picture((_WIDTH - _MARGIN - _SIDE, _TOP, _SIDE, _HEIGHT), image)
    if why.query or why.picture:
        _draw_colors(canvas, untangled(why))
    for row, (name, penalty) in enumerate((why.penalties or {}).items()):
        middle = _FIRST_ROW + _ROW * row
        canvas.text((_MARGIN, middle), name, size=14)
        canvas.text((_MARGIN + 90, middle), MEANINGS[name], color=FAINT)
        length = _WIDTH - _MARGIN - 60 - (_LEFT - _BAR)
        canvas.fill((_LEFT - _BAR, middle - 5, length, 10), TILE)
        canvas.fill((_LEFT - _BAR, middle - 5, length * penalty / max(why.distance, 1), 10), INK)
        canvas.text((_WIDTH - _MARGIN, middle), f"{penalty:.3f}", size=14, anchor="rm")
    for row, condition in enumerate(why.conditions):
        middle = _FIRST_ROW + _ROW * row
        canvas.text((_MARGIN, middle), "met" if condition.holds else "not met", size=14)
        canvas.text((_MARGIN + 90, middle), str(condition), width=_WIDTH - 2 * _MARGIN - 90)
    return canvas.finish()


def _draw_colors(canvas: Canvas, why: Explanation) -> None:
    scale = _HEIGHT - _GAP * (max(len(why.query), len(why.picture)) - 1)
    left = _draw_palette(canvas, why.query, why.unmatched_query, scale, on_left=True)
    right = _draw_palette(canvas, why.picture, why.unmatched_picture, scale, on_left=False)
    for match in sorted(why.matches, key=lambda match: (match.query, match.picture)):
        height = match.weight * scale
        color = why.picture[match.picture].hex + "b0"
        canvas.polygon(_ribbon(left[match.query], right[match.picture], height), color)
        left[match.query] += height
        right[match.picture] += height
    legend = "Ribbons join matching colors. Narrow bars found no match."
    canvas.text((_WIDTH / 2, _TOP + _HEIGHT + 24), legend, size=12, color=FAINT, anchor="mm")


def _draw_palette(
    canvas: Canvas,
    swatches: Sequence[Swatch],
    unmatched: Sequence[float],
    scale: float,
    *,
    on_left: bool,
) -> list[float]:
    """Draw one side's bars, and give their tops."""
    tops = list(accumulate((s.weight * scale + _GAP for s in swatches), initial=float(_TOP)))
    bar = _LEFT - _BAR if on_left else _RIGHT
    stub = bar if on_left else bar + _BAR * 0.6
    labeled = 0.0
    for swatch, lone, top in zip(swatches, unmatched, tops, strict=False):
        height, matched = swatch.weight * scale, (swatch.weight - lone) * scale
        canvas.fill((stub, top, _BAR * 0.4, height), swatch.hex, LINE)
        if matched >= 1:
            canvas.fill((bar, top, _BAR, matched), swatch.hex, LINE)
        if top + height / 2 >= labeled + 13:
            labeled = top + height / 2
            x, anchor = (bar - 8, "rm") if on_left else (bar + _BAR + 8, "lm")
            label = f"{swatch.name} {swatch.weight:.0%}"
            canvas.text((x, labeled), label, size=12, width=128, anchor=anchor)
    return tops


def _ribbon(start: float, end: float, height: float) -> list[tuple[float, float]]:
    along = [step / _STEPS for step in range(_STEPS + 1)]
    edge = [
        (_LEFT + (_RIGHT - _LEFT) * t, start + (end - start) * t * t * (3 - 2 * t)) for t in along
    ]
    return edge + [(x, y + height) for x, y in reversed(edge)]
