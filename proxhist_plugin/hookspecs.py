"""The hooks. A plugin is a module, named in the entry-point group "proxhist", that has some."""

from collections.abc import Iterable

import pluggy
from PIL import Image

from proxhist_plugin.embedder import Embedder
from proxhist_plugin.extractor import Extractor
from proxhist_plugin.store import StoreOpener

PROJECT = "proxhist"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def proxhist_extractors() -> Iterable[type[Extractor]]:
    """Return extractor classes. Do no slow work here or on import: every start-up calls it."""
    return ()


@hookspec
def proxhist_embedders() -> Iterable[type[Embedder]]:
    """Return embedder classes. Import a model's libraries only in `set_up`."""
    return ()


@hookspec
def proxhist_stores() -> Iterable[StoreOpener]:
    """Return an opener for each kind of database."""
    return ()


@hookspec(firstresult=True)
def proxhist_draw(result: object) -> Image.Image | None:
    """Return a picture of hits, a palette or an explanation, for a notebook to show."""
    return None
