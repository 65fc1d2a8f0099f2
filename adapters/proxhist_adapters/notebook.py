"""The plugin that draws hits, palettes and explanations for a notebook."""

from PIL import Image

from proxhist_plugin import ProxhistError, hookimpl

_MOST_HITS = 60
_SIDE = 420


@hookimpl
def proxhist_draw(result: object) -> Image.Image | None:
    # Every start-up loads this module, so it imports the drawing only here.
    from proxhist_adapters.drawing import contact_sheet, explanation_picture
    from proxhist_adapters.drawing.canvas import palette_picture
    from proxhist_adapters.drawing.palettes import TitledPalette, palette_sheet
    from proxhist_index import Explanation
    from proxhist_index.search.hits import Hits
    from proxhist_plugin.color.palettes import Palette

    if isinstance(result, Palette):
        return palette_sheet([TitledPalette("", result)])
    if isinstance(result, Explanation):
        sides = (palette_picture(side, _SIDE) for side in (result.query, result.picture))
        return explanation_picture(result, *sides)
    if isinstance(result, Hits):
        query = palette_picture([], _SIDE) if result.query is None else result.query
        try:
            return contact_sheet(result.collection, query, result[:_MOST_HITS])
        except ProxhistError:  # the collection has been closed, so they show as text
            return None
    return None
