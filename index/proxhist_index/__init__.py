"""Collections of pictures: shortlist, then rerank."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from proxhist_index.collection import Collection, Facet, Item, Listed
from proxhist_index.copies import Member
from proxhist_index.describing import describe
from proxhist_index.filter_hints import filter_hint
from proxhist_index.ingest.report import AddReport, IndexReport
from proxhist_index.search.explanations import ColorCondition, Explanation, Match, explain
from proxhist_index.search.hits import Hit
from proxhist_index.search.own_shortlist import Ranked, rerank
from proxhist_index.search.queries import Stored
from proxhist_index.search.sketch import Sketch
from proxhist_plugin.color import ColorQuery, Swatch, palette

if TYPE_CHECKING:
    from proxhist_index.compiling import compile_kernels
    from proxhist_index.embedded.check import CheckReport, check
    from proxhist_index.evaluation import Evaluation, ExtractorScore, evaluate
    from proxhist_index.ingest.export import export_collection
    from proxhist_index.ingest.removal import remove_paths
    from proxhist_index.ingest.sources.archives.transfer import copy_collection, import_collection
    from proxhist_index.ingest.sources.folders.indexing import index_paths

# A search needs none of these, so they are imported when first asked for.
_LAZY = {
    "compiling": ("compile_kernels",),
    "embedded.check": ("CheckReport", "check"),
    "evaluation": ("Evaluation", "ExtractorScore", "evaluate"),
    "ingest.export": ("export_collection",),
    "ingest.removal": ("remove_paths",),
    "ingest.sources.archives.transfer": ("copy_collection", "import_collection"),
    "ingest.sources.folders.indexing": ("index_paths",),
}

__all__ = [
    "AddReport",
    "CheckReport",
    "Collection",
    "ColorCondition",
    "ColorQuery",
    "Evaluation",
    "Explanation",
    "ExtractorScore",
    "Facet",
    "Hit",
    "IndexReport",
    "Item",
    "Listed",
    "Match",
    "Member",
    "Ranked",
    "Sketch",
    "Stored",
    "Swatch",
    "check",
    "compile_kernels",
    "copy_collection",
    "describe",
    "evaluate",
    "explain",
    "export_collection",
    "filter_hint",
    "import_collection",
    "index_paths",
    "palette",
    "remove_paths",
    "rerank",
]


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
