"""One query from the separate fields of a command line or a request."""

from collections.abc import Sequence
from typing import Any

from proxhist_index import ColorQuery, Sketch
from proxhist_plugin import UsageError

_NAMES_COLORS = ("colors", "exclude", "next_to", "apart_from")


def build_query(
    examples: Sequence[Any], sketch: Any = None, **color_fields: Any
) -> tuple[Any, ColorQuery | None]:
    """The `query` and the `colors` of `Collection.search`. The fields are `ColorQuery`'s."""
    by_color = any(color_fields[name] for name in _NAMES_COLORS)
    colors = ColorQuery(**color_fields) if by_color or color_fields["mode"] != "contains" else None
    if sketch is not None:
        if examples or colors:
            raise UsageError("a sketch is a search of its own: leave out the examples and colors")
        return Sketch(sketch), None
    if not examples:
        if not colors:
            raise UsageError(
                "nothing to search for: give a picture, a stored id, a color or a sketch"
            )
        return colors, None
    if color_fields["ignore_background"] and not colors:
        raise UsageError(
            "in a search by example, ignoring the background is a setting of the collection: "
            "make it with `proxhist index --set ignore_background=true`"
        )
    return examples[0] if len(examples) == 1 else list(examples), colors
