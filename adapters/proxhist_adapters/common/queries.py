"""One query from the separate fields of a command line or a request."""

from collections.abc import Sequence
from typing import Any

from proxhist_index import ColorQuery
from proxhist_plugin import UsageError

_NAMES_COLORS = ("colors", "exclude", "next_to", "apart_from")


def build_query(examples: Sequence[Any], **color_fields: Any) -> Any:
    """What `Collection.search` takes: the examples, or else `ColorQuery(**color_fields)`."""
    by_color = any(color_fields[name] for name in _NAMES_COLORS)
    if not examples and not by_color:
        raise UsageError("nothing to search for: give a picture, a stored id or a color")
    if not examples:
        return ColorQuery(**color_fields)
    if by_color or color_fields["mode"] != "contains":
        raise UsageError("search by example or by color, not by both at once")
    if color_fields["ignore_background"]:
        raise UsageError(
            "in a search by example, ignoring the background is a setting of the collection: "
            "make it with `proxhist index --set ignore_background=true`"
        )
    return examples[0] if len(examples) == 1 else list(examples)
