"""Index the pictures that a manifest lists: a table of id, URI and metadata."""

from proxhist_adapters.manifest.indexing import index_manifest

__all__ = ["index_manifest"]
