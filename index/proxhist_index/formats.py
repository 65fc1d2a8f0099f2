"""The one compatibility check: whether rows made under one header may be read under another.

Descriptors of an earlier format stay as they are stored. `Extractor.upgrades` brings each up to
date as it is read, so rows of several formats live in one collection.
"""

from typing import Any

import pluggy

from proxhist_plugin import CollectionError, Extractor
from proxhist_plugin.registry import extractor_class
from proxhist_plugin.settings import default_values
from proxhist_plugin.store import CONTRACT, Header


def extractor_of(
    header: Header, location: str, manager: pluggy.PluginManager | None, /, **settings: Any
) -> Extractor:
    """The extractor that a collection or an export remembers, if it can read what is there."""
    kind = extractor_class(header.extractor, manager)
    known = default_values(kind.settings_type)
    fex = kind(**{key: value for key, value in header.settings.items() if key in known} | settings)
    require_compatible(fex, header.embedding, header, location)
    return fex


def require_compatible(
    fex: Extractor, embedding: dict[str, Any] | None, stored: Header, location: str
) -> None:
    """Raise unless this extractor and embedding can take over what `stored` describes."""
    if reason := fex.why_unreadable(stored.extractor, stored.format_version):
        raise CollectionError(f"{location} holds descriptors {reason}")
    ours = fex.setting_values()
    for key in stored.settings.keys() - ours.keys():
        raise CollectionError(f"{location} has the unknown setting {key!r}: upgrade the package")
    # A setting that is newer than the collection was, in effect, at its default.
    for key, value in (default_values(fex.settings_type) | stored.settings).items():
        if value != ours[key]:
            raise CollectionError(
                f"{location} was made with {key}={value!r}, not {ours[key]!r}: "
                "leave the setting out, or make a new collection"
            )
    require_same_embedding(embedding, stored.embedding, location)


def require_same_embedding(
    ours: dict[str, Any] | None, stored: dict[str, Any] | None, location: str
) -> None:
    """Vectors of two models have nothing in common, even if they have one length."""
    if stored is None:
        return
    if ours is None:
        raise CollectionError(f"{location} has been given an embedding since: open it again")
    if (ours["name"], ours["dimension"]) != (stored["name"], stored["dimension"]):
        raise CollectionError(f"{location} keeps {_named(stored)}, not {_named(ours)}")
    pairs = list(zip(ours.get("probe", ()), stored.get("probe", ()), strict=False))
    if sum((a - b) ** 2 for a, b in pairs) > 0.04 * sum(b**2 for _, b in pairs):
        raise CollectionError(
            f"{location} keeps the vectors of another {stored['name']} model, with the settings "
            f"{stored['settings']}: leave the settings out, or make a new collection"
        )


def require_current_store(store: object) -> None:
    """A store of the first contract would drop facts, and misread the newer filters."""
    if getattr(store, "contract", 1) != CONTRACT:
        raise CollectionError(
            f"the store {type(store).__name__} was written for version 1 of the contract: upgrade "
            "its package, or subclass proxhist_plugin.store.Store as docs/writing-a-store.md shows"
        )


def _named(embedding: dict[str, Any]) -> str:
    whose = f"{embedding['name']} embeddings" if embedding["name"] else "your own embeddings"
    return f"{whose} of {embedding['dimension']} numbers"
