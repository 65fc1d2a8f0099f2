"""Which extractor a collection is opened with: the one it remembers, or the one asked for."""

from collections.abc import Mapping
from typing import Any

import pluggy

from proxhist_plugin import CollectionError, Extractor, UsageError, get_extractor
from proxhist_plugin.registry import extractor_class
from proxhist_plugin.store import Header


def requested_extractor(
    extractor: str | Extractor, settings: Mapping[str, Any], manager: pluggy.PluginManager
) -> Extractor:
    if isinstance(extractor, str):
        return extractor_class(extractor, manager)(**settings)
    if isinstance(extractor, type) or not hasattr(extractor, "setting_values"):
        raise UsageError(f"extractor is a name or what get_extractor returns, not {extractor!r}")
    if settings:
        raise UsageError("an extractor instance has its settings already: pass its name instead")
    return extractor


def remembered_extractor(
    header: Header,
    location: str,
    wanted: Extractor | None,
    settings: Mapping[str, Any] | None,
    manager: pluggy.PluginManager,
) -> Extractor:
    """The collection's own extractor, unless the caller asked for something else.

    `settings` are those that the caller named. None stands for all of `wanted`'s.
    """
    if wanted is not None and wanted.name != header.extractor:
        raise CollectionError(
            f"{location} was made with the extractor {header.extractor!r}, not {wanted.name!r}: "
            "leave the extractor out, or make a new collection"
        )
    fex = wanted or get_extractor(header.extractor, manager=manager)
    if header.format_version != fex.format_version:
        newer = header.format_version > fex.format_version
        raise CollectionError(
            f"{location} holds {fex.name} descriptors of format {header.format_version}, and this "
            f"version reads format {fex.format_version}: "
            + ("upgrade the package" if newer else "index the pictures into a new collection")
        )
    for key in header.settings.keys() - fex.setting_values().keys():
        raise CollectionError(f"{location} has the unknown setting {key!r}: upgrade the package")
    if settings is not None:
        fex = type(fex)(**{**header.settings, **settings})
    for key, value in fex.setting_values().items():
        if value != header.settings.get(key, value):
            raise CollectionError(
                f"{location} was made with {key}={header.settings[key]!r}, not {value!r}: "
                "leave the setting out, or make a new collection"
            )
    return fex
