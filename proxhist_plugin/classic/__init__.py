"""The descriptors that the paper competes with, and the plain histogram that most people use."""

from proxhist_plugin.classic.correlogram import AutoCorrelogram, Correlogram
from proxhist_plugin.classic.hsv_histogram import HsvHistogram
from proxhist_plugin.classic.mpeg7_dcd import Mpeg7Dcd
from proxhist_plugin.extractor import Extractor
from proxhist_plugin.hookspecs import hookimpl


@hookimpl
def proxhist_extractors() -> list[type[Extractor]]:
    return [AutoCorrelogram, Correlogram, HsvHistogram, Mpeg7Dcd]
