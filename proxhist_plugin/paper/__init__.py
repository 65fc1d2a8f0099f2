"""`proxhist-2009`: the method of Gabbouj, Birinci and Kiranyaz, as printed."""

from proxhist_plugin.extractor import Extractor
from proxhist_plugin.hookspecs import hookimpl
from proxhist_plugin.paper.extractor import Proxhist2009


@hookimpl
def proxhist_extractors() -> list[type[Extractor]]:
    return [Proxhist2009]
