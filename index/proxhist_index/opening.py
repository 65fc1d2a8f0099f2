"""Which extractor a collection is opened with: the one it remembers, or the one asked for."""

from collections.abc import Callable, Mapping
from typing import Any

import pluggy

from proxhist_index.formats import extractor_of, require_compatible
from proxhist_plugin import Extractor, UsageError
from proxhist_plugin.registry import DEFAULT_EXTRACTOR, extractor_class
from proxhist_plugin.store import Header


def chosen_extractor(
    extractor: str | Extractor | None, settings: Mapping[str, Any], manager: pluggy.PluginManager
) -> Callable[[Header | None, str], Extractor]:
    """Check what the caller asked for, before any store is touched.

    Gives a function from the stored header, if there is one, and its location to the extractor.
    """
    if isinstance(extractor, str):
        extractor_class(extractor, manager)
    elif isinstance(extractor, type) or not (extractor is None or hasattr(extractor, "unpack")):
        raise UsageError(f"extractor is a name or what get_extractor returns, not {extractor!r}")
    elif extractor is not None and settings:
        raise UsageError("an extractor instance has its settings already: pass its name instead")

    def choose(header: Header | None, location: str) -> Extractor:
        if header and extractor in (None, header.extractor):
            return extractor_of(header, location, manager, **settings)
        if extractor is None or isinstance(extractor, str):
            fex = extractor_class(extractor or DEFAULT_EXTRACTOR, manager)(**settings)
        else:
            fex = extractor
        if header:
            require_compatible(fex, header.embedding, header, location)
        return fex

    return choose
