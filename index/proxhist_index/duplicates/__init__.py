"""Near-duplicates: fingerprints, a forest that brings like ones together, and an exact check."""

from proxhist_index.duplicates.groups import DEFAULT_THRESHOLD, find_duplicates

__all__ = ["DEFAULT_THRESHOLD", "find_duplicates"]
