"""What `index` remembers apart from the rows, in the store's notes.

| key, after `sync:1:` | holds |
|---|---|
| `metadata:<path hash>:<digest>` | the user's data on content that has left a path |
| `skipped:<path hash>` | why a file is no picture, so that it is not read again |
| `folder:<path hash>` | which disk a folder was on |
| `moving` | that a run was moving rows and has not finished |
"""

from base64 import b64decode, b64encode
from enum import StrEnum
from functools import cached_property

from proxhist_index.ingest.stamps import text_hash
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Row, Store

_PREFIX = "sync:1:"
MOVING = _PREFIX + "moving"


class Aside(StrEnum):
    """Why metadata waits in a note. It goes to a new file that has its content."""

    REMOVED = "removed"  # also goes to any file that turns up at its path
    SUPERSEDED = "superseded"  # its path has another picture now
    # In these two the content may be on its way to a file that the run has yet to read:
    DISPLACED = "displaced"  # becomes SUPERSEDED when a run finishes
    EDITED = "edited"  # the row kept it, so the note goes when a run finishes


def key_of(kind: str, path: str, digest: str | None = None) -> str:
    return f"{_PREFIX}{kind}:{text_hash(path)}" + (f":{digest}" if digest else "")


class Notes:
    """They are read when first needed, so a run that finds nothing to do never reads them."""

    def __init__(self, store: Store, dry_run: bool) -> None:
        self._store, self._dry_run = store, dry_run
        self._pending: dict[str, Metadata | None] = {}

    @cached_property
    def _all(self) -> dict[str, Metadata]:
        return self._store.read_notes()

    def get(self, key: str) -> Metadata | None:
        return self._all.get(key)

    def of_kind(self, kind: str) -> dict[str, Metadata]:
        prefix = f"{_PREFIX}{kind}:"
        return {key: note for key, note in self._all.items() if key.startswith(prefix)}

    def set(self, key: str, note: Metadata | None) -> None:
        """None removes it. Nothing is stored until `save`."""
        if note != self._all.get(key):
            self._pending[key] = note
            if note is None:
                del self._all[key]
            else:
                self._all[key] = note

    def set_aside(self, row: Row, digest: str, why: Aside, with_embedding: bool) -> None:
        """Keep what the row's file cannot give back."""
        note: Metadata = {"path": row.id, "digest": digest, "file": row.file}
        note |= {"metadata": row.metadata, "why": why.value}
        if with_embedding and row.embedding:
            note["embedding"] = b64encode(row.embedding).decode()
        is_needed = row.metadata or "embedding" in note
        self.set(key_of("metadata", row.id, digest), note if is_needed else None)

    def row_aside(self, path: str, digest: str) -> Row | None:
        """What `set_aside` kept, as a row without a descriptor."""
        if not (note := self.get(key_of("metadata", path, digest))):
            return None
        embedding = b64decode(note.get("embedding", "")) or None
        return Row(path, b"", note["metadata"], note.get("file"), embedding=embedding)

    def save(self) -> None:
        pending, self._pending = self._pending, {}
        if pending and not self._dry_run:
            self._store.write_notes(pending)
