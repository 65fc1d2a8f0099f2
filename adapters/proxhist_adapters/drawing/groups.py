"""A sheet of groups of copies: one group to a row, with the one to keep on the left."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

from PIL import Image, ImageDraw

from proxhist_adapters.common.members import facts_text, relation_text
from proxhist_adapters.drawing.canvas import FAINT, INK, LINE, Canvas
from proxhist_adapters.drawing.thumbnails import example_picture, thumbnail
from proxhist_index import Collection, Member
from proxhist_plugin.support.threads import map_in_order

MAX_SHEET_GROUPS, MAX_SHEET_MEMBERS = 60, 6  # more are counted, and not drawn

_WIDTH, _HEIGHT, _GAP, _MARGIN, _TOP = 208, 140, 14, 24, 50
_ROW = _HEIGHT + 82
_CROP = "#ffd400"


def groups_sheet(
    collection: Collection, groups: Sequence[Sequence[Member]], image: Any = None
) -> Image.Image:
    """Draw what `collection.duplicate_details(image=image)` returned."""

    def picture(member: Member) -> Image.Image:
        if member.id is not None and (image is None or member.id in collection):
            return thumbnail(collection, member.id, 2 * _WIDTH)
        return example_picture(image, 2 * _WIDTH, collection)

    shown = groups[:MAX_SHEET_GROUPS]
    columns = max([3, *(min(len(group), MAX_SHEET_MEMBERS) for group in shown)])
    width = 2 * _MARGIN + columns * (_WIDTH + _GAP) - _GAP
    canvas = Canvas(width, _TOP + len(shown) * _ROW)
    title = f"{len(groups):,} group{'s' * (len(groups) != 1)}"
    title += f"; the first {len(shown)}" if len(shown) < len(groups) else ""
    canvas.text((_MARGIN, _TOP - 22), title, size=15)
    for row, group in enumerate(shown):
        top, members = _TOP + row * _ROW, group[:MAX_SHEET_MEMBERS]
        canvas.fill((_MARGIN, top - 6, width - 2 * _MARGIN, 1), LINE)
        notes = [f"{len(group):,} pictures", *["not verified"] * (not group[0].verified)]
        canvas.text((_MARGIN, top + 7), ", ".join(notes), size=11, color=FAINT)
        pictures = list(map_in_order(picture, members))
        pictures[0] = _with_crops(pictures[0], members)
        for column, card in enumerate(zip(members, pictures, strict=True)):
            _draw_member(canvas, _MARGIN + column * (_WIDTH + _GAP), top + 18, *card)
    return canvas.finish()


def _with_crops(first: Image.Image, members: Sequence[Member]) -> Image.Image:
    outlined = first.copy()
    for member in members:
        if member.box:
            scale = first.width / members[0].picture["width"]
            corners = [edge * scale for edge in member.box]
            ImageDraw.Draw(outlined).rectangle(corners, outline=_CROP, width=first.width // 150 + 1)
    return outlined


def _draw_member(canvas: Canvas, left: int, top: int, member: Member, image: Image.Image) -> None:
    canvas.picture((left, top, _WIDTH, _HEIGHT), image)
    name = PureWindowsPath(member.id or "").name or member.id or "the given picture"
    lines = ((name, INK), (relation_text(member), INK), (facts_text(member), FAINT))
    for line, (text, color) in enumerate(lines):
        at = (left, top + _HEIGHT + 12 + 15 * line)
        canvas.text(at, text, size=11, color=color, width=_WIDTH)
