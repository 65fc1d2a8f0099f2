"""Collections of pictures: shortlist, then rerank."""

from proxhist_index.collection import AddReport, Collection, Item
from proxhist_index.ranking import Hit

__all__ = ["AddReport", "Collection", "Hit", "Item"]
