"""Extractors for callers that need one on every query."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from proxhist_plugin import Extractor
from proxhist_plugin.registry import extractor_class

_class_of = cache(extractor_class)


def quick_extractor(name: str, settings: Mapping[str, Any] | None = None) -> Extractor:
    """As `get_extractor`, but the installed packages are scanned only once for each name."""
    return _class_of(name)(**settings or {})
