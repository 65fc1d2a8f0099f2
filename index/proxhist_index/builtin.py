"""The plugin that offers the embedded store."""

import os
from collections.abc import Iterable
from typing import Any

from proxhist_plugin import UsageError, hookimpl
from proxhist_plugin.store import Store, StoreOpener


class EmbeddedOpener:
    """Opens a folder."""

    name = "embedded"

    def accepts(self, target: object) -> bool:
        return isinstance(target, os.PathLike) or (isinstance(target, str) and "://" not in target)

    def open(self, target: Any, *, collection: str | None, create: bool, read_only: bool) -> Store:
        from proxhist_index.embedded.store import EmbeddedStore

        if collection is not None:
            raise UsageError(f"a folder holds one collection: give {collection!r} its own folder")
        return EmbeddedStore(target, create=create, read_only=read_only)


@hookimpl
def proxhist_stores() -> Iterable[StoreOpener]:
    return [EmbeddedOpener()]
