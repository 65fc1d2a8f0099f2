"""What is told of each picture in a group."""

from dataclasses import dataclass
from typing import Literal

from proxhist_plugin.filters import Metadata
from proxhist_plugin.loading import Box


@dataclass(frozen=True)
class Member:
    """One picture of a group, and how it relates to the group's first."""

    id: str | None  # None for a picture that was given without a path
    kind: Literal["keep", "copy", "version"]  # "keep" is the first
    verified: bool  # whether the pixels of all the group's files were compared
    picture: Metadata  # its facts
    differences: tuple[str, ...] = ()  # short phrases, such as "smaller" or "cropped"
    box: Box | None = None  # where a crop lies in the first: left, top, right and bottom
