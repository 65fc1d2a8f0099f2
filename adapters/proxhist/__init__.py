"""Image search by color composition. This module gives the names that most programs need."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import proxhist_index
import proxhist_plugin

if TYPE_CHECKING:
    from proxhist_adapters.drawing import contact_sheet as contact_sheet
    from proxhist_adapters.drawing import explanation_picture as explanation_picture
    from proxhist_adapters.drawing import groups_sheet as groups_sheet
    from proxhist_adapters.drawing import thumbnail as thumbnail
    from proxhist_adapters.manifest import index_manifest as index_manifest
    from proxhist_index import *  # noqa: F403
    from proxhist_plugin import *  # noqa: F403

# By name, where it lives. Each is imported when it is first asked for.
_HOMES = {
    **dict.fromkeys(proxhist_plugin.__all__, "proxhist_plugin"),
    **dict.fromkeys(proxhist_index.__all__, "proxhist_index"),
    **dict.fromkeys(
        ("contact_sheet", "explanation_picture", "groups_sheet", "thumbnail"),
        "proxhist_adapters.drawing",
    ),
    "index_manifest": "proxhist_adapters.manifest",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'proxhist' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
