"""The default extractor, `proxhist`."""

from proxhist_plugin.default.extractor import ProxhistExtractor
from proxhist_plugin.hookspecs import hookimpl

__all__ = ["ProxhistExtractor"]


@hookimpl
def proxhist_extractors() -> list[type[ProxhistExtractor]]:
    return [ProxhistExtractor]
