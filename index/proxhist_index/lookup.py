"""Extractors for callers that need one on every query."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from proxhist_plugin import Extractor, get_extractor


def quick_extractor(name: str, settings: Mapping[str, Any] | None = None) -> Extractor:
    """As `get_extractor`, but the installed packages are scanned only once for each name."""
    default = _default(name)
    return type(default)(**settings) if settings else default


@cache
def _default(name: str) -> Extractor:
    return get_extractor(name)
