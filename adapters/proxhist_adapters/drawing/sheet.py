"""A contact sheet: the query, then its hits, each with its palette and distance."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

from PIL import Image

from proxhist_adapters.common.results import stored_palettes
from proxhist_adapters.drawing.canvas import FAINT, Canvas
from proxhist_adapters.drawing.thumbnails import example_picture, thumbnail
from proxhist_index import Collection, ColorQuery, Hit, Sketch, Swatch
from proxhist_plugin import UsageError
from proxhist_plugin.loading import Box
from proxhist_plugin.support.threads import map_in_order

MAX_SHEET_HITS = 500

_COLUMNS = 5  # of hits; the query has a column of its own
_WIDTH, _HEIGHT, _STRIP, _GAP, _MARGIN = 168, 126, 11, 12, 24
_ROW = _HEIGHT + _STRIP + 36
_TOP = 50
_HITS_LEFT = _MARGIN + _WIDTH + 3 * _GAP


def contact_sheet(
    collection: Collection,
    query: Any,
    hits: Sequence[Hit],
    *,
    box: Box | None = None,
    colors: ColorQuery | None = None,
) -> Image.Image:
    """Draw what `collection.search(query, box=box, colors=colors)` returned."""
    if not all(isinstance(hit, Hit) for hit in hits):
        raise UsageError(
            "a sheet draws the hits of Collection.search; what rerank gives has no ids to draw by"
        )
    if len(hits) > MAX_SHEET_HITS:
        raise UsageError(f"a sheet holds at most {MAX_SHEET_HITS} hits, not {len(hits)}")
    examples = list(query) if isinstance(query, list | tuple) else [query]
    rows = max(-(-len(hits) // _COLUMNS), len(examples))
    canvas = Canvas(_HITS_LEFT + _COLUMNS * (_WIDTH + _GAP) - _GAP + _MARGIN, _TOP + rows * _ROW)
    title = _title(query, len(examples), box)
    title += f", in these colors: {_title(colors, 0, None).lower()}" if colors else ""
    canvas.text((_MARGIN, _TOP - 20), title, size=15)
    for row, example in enumerate(examples):
        area = (_MARGIN, _TOP + row * _ROW, _WIDTH, _HEIGHT + _STRIP)
        canvas.picture(area, example_picture(example, 2 * _WIDTH, collection, box))
    if not hits:
        canvas.text((_HITS_LEFT, _TOP + _HEIGHT / 2), "No picture matches.", color=FAINT)
    ids = [hit.id for hit in hits]
    pictures = map_in_order(lambda id_: thumbnail(collection, id_, 2 * _WIDTH), ids)
    for place, card in enumerate(
        zip(hits, pictures, stored_palettes(collection, ids), strict=True)
    ):
        row, column = divmod(place, _COLUMNS)
        _draw_hit(canvas, _HITS_LEFT + column * (_WIDTH + _GAP), _TOP + row * _ROW, *card)
    return canvas.finish()


def _draw_hit(
    canvas: Canvas, left: int, top: int, hit: Hit, picture: Image.Image, swatches: list[Swatch]
) -> None:
    canvas.picture((left, top, _WIDTH, _HEIGHT), picture)
    canvas.strip((left, top + _HEIGHT + 2, _WIDTH, _STRIP - 2), swatches)
    line = top + _HEIGHT + _STRIP + 13
    name = PureWindowsPath(hit.id).name or hit.id  # it splits at both kinds of slash
    canvas.text((left, line), name, size=12, width=_WIDTH - 44)
    canvas.text((left + _WIDTH, line), f"{hit.distance:.3f}", size=12, color=FAINT, anchor="rm")


def _title(query: Any, examples: int, box: Box | None) -> str:
    if isinstance(query, Sketch):
        return "Like this sketch"
    if not isinstance(query, ColorQuery):
        what = "this picture" if examples == 1 else "these pictures"
        return f"Like this part of {what}" if box else f"Like {what}"
    colors = ", ".join(
        c.text if share == 1 else f"{c.text} {share:.0%}" for c, share in query.colors
    )
    verb = "consists of" if query.mode == "consists" else query.mode
    parts = [f"{verb} {colors}"] if colors else []
    parts += [f"{a.text} next to {b.text}" for a, b in query.next_to]
    parts += [f"{a.text} apart from {b.text}" for a, b in query.apart_from]
    parts += [f"no {color.text}" for color in query.exclude]
    title = "; ".join(parts)
    return title[:1].upper() + title[1:]
