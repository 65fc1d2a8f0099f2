"""Copies and versions of pictures. Stored grids propose pairs, and the files' pixels decide.

`finding` runs the steps. It is imported only when it is used, since a search needs none of it.
"""

from proxhist_index.copies.members import Member
from proxhist_index.copies.request import DEFAULT_THRESHOLD, Progress

__all__ = ["DEFAULT_THRESHOLD", "Member", "Progress"]
