"""Search by color and arrangement, and palettes, for any extractor with the capability "colors"."""

from proxhist_plugin.color.names import Color, color_names, parse_color
from proxhist_plugin.color.palettes import Swatch, palette
from proxhist_plugin.color.query import ColorQuery

__all__ = ["Color", "ColorQuery", "Swatch", "color_names", "palette", "parse_color"]
