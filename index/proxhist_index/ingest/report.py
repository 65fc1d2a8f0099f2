"""What a run did."""

from dataclasses import dataclass, field
from typing import Literal

from proxhist_plugin import ImageError

Action = Literal["added", "updated", "moved", "removed", "unchanged"]


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that a run left alone, and why."""

    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class Change:
    action: Action
    path: str
    origin: str | None = None  # where a moved file was


@dataclass
class IndexReport:
    """Each picture that was found counts once: as added, updated, unchanged, moved or skipped."""

    added: int = 0
    updated: int = 0  # in content or in metadata
    unchanged: int = 0
    moved: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    kept: list[Skipped] = field(default_factory=list)  # places not seen into, whose rows stay
    unmatched: list[Skipped] = field(default_factory=list)  # rows of the metadata table
    warnings: list[str] = field(default_factory=list)  # about the metadata table
    dropped_embeddings: list[str] = field(default_factory=list)  # ids whose picture has changed
    changes: list[Change] = field(default_factory=list)  # of a dry run only


@dataclass(frozen=True)
class AddReport:
    """The ids that `add` stored, and why it could not store the others."""

    added: list[str]
    failed: dict[str, ImageError]


@dataclass(frozen=True)
class RemoveReport:
    """The ids of the rows that went, and the targets that named none."""

    removed: list[str]
    unmatched: list[str]


@dataclass(frozen=True)
class ExportReport:
    rows: int
    bytes: int
