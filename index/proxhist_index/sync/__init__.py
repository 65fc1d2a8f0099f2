"""Folder sync: keep a collection in step with files."""

from proxhist_index.sync.indexing import index_paths
from proxhist_index.sync.removal import remove_paths
from proxhist_index.sync.report import Change, IndexReport, RemoveReport, Skipped

__all__ = ["Change", "IndexReport", "RemoveReport", "Skipped", "index_paths", "remove_paths"]
