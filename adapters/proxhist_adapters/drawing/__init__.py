"""Results as pictures: contact sheets, explanations and thumbnails. Each is a PIL image."""

from proxhist_adapters.drawing.explanation import explanation_picture
from proxhist_adapters.drawing.groups import groups_sheet
from proxhist_adapters.drawing.sheet import contact_sheet
from proxhist_adapters.drawing.thumbnails import thumbnail

__all__ = ["contact_sheet", "explanation_picture", "groups_sheet", "thumbnail"]
