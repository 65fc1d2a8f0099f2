"""The caches of one space: its vectors, its records and, from a certain size, its FAISS index."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from proxhist_index.embedded.ledger import Keys, Ledger, Slots
from proxhist_index.embedded.selection import Selection
from proxhist_index.embedded.slot_files import SlotFile, VectorFile
from proxhist_index.embedded.tables import to_json
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Schema, SpaceData

if TYPE_CHECKING:
    from proxhist_index.embedded.ivf import Ivf

INDEX_FROM = 8192  # rows; scanning fewer vectors is as quick as asking an index

# The tail is the newest slots, which the index does not cover yet and a search must scan. The index
# is extended when the tail is more than 1 / N of all slots, where N is:
SETTLED = 256  # once a writer turns to searching, or closes
WRITING = 8  # after a load, so that rewriting the index stays a small part of the work
ABANDONED = 3  # before a reader concludes that no writer will see to it

_CACHE_FORMAT = 1


class SpaceCache:
    """The files of one space in one generation."""

    def __init__(self, folder: Path, schema: Schema, name: str, generation: str) -> None:
        space = schema.spaces[name]
        version = space.version or schema.header.summary_version
        self._content = to_json([_CACHE_FORMAT, name, version, space.dimension, space.record_size])
        digest = hashlib.blake2b(self._content.encode(), digest_size=4).hexdigest()
        self.stem = f"{''.join(filter(str.isalnum, name))}-{digest}-{generation}"
        self.vectors = VectorFile(folder / f"{self.stem}.vectors", space.dimension, self._content)
        self.records = SlotFile(folder / f"{self.stem}.records", space.record_size, self._content)
        self.index_path = folder / f"{self.stem}.faiss"
        self._index: Ivf | None = None
        self._seen: object = None  # which file the index was loaded from, or saved as
        self._building = threading.Lock()

    def paths(self) -> list[Path]:
        return [self.vectors.path, self.records.path, self.index_path]

    def write(self, slots: Slots, keys: Keys, data: SpaceData) -> None:
        self.vectors.write(slots, keys, self.vectors.encode(data.vectors))
        self.records.write(slots, keys, data.records)

    def nearest(self, ledger: Ledger, vector: Floats, size: int, selection: Selection) -> Slots:
        """The `size` selected slots whose vectors have the largest inner products, roughly."""
        if selection.count <= size:
            return np.flatnonzero(selection.mask)
        query, index = self.vectors.padded(vector), self._index
        if index is None or ledger.count < INDEX_FROM:
            slots, sure = np.flatnonzero(selection.mask), 0
        else:
            tail = index.covered + np.flatnonzero(selection.mask[index.covered :])
            slots, sure = index.candidates(query, size, selection)
            if len(tail):
                slots = np.concatenate([slots, tail])
        if len(slots) <= size:
            return slots
        doubtful, places = slots[sure:], size - sure
        scores = self.vectors.scores(doubtful, ledger.keys, query)
        return np.concatenate([slots[:sure], doubtful[np.argpartition(scores, -places)[-places:]]])

    def lags(self, ledger: Ledger, parts: int, latest: Callable[[], Ledger]) -> bool:
        """Whether the tail is over 1 / `parts` of the ledger, even with the last saved index.

        Another process may have saved one that is ahead of `ledger`, but not of `latest()`.
        """
        if ledger.count < INDEX_FROM or self._covers(ledger, max(parts, SETTLED)):
            return False
        with self._turn() as is_ours:
            if is_ours:
                self._load(latest)
            return is_ours and not self._covers(ledger, parts)

    def catch_up(self, ledger: Ledger) -> None:
        """Extend the index over the whole ledger, or train a new one."""
        with self._turn() as is_ours:
            if is_ours and ledger.count >= INDEX_FROM and not self._covers(ledger, SETTLED):
                self._build(ledger)

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """A thread that has some index goes on with it while another loads or builds one."""
        is_ours = self._building.acquire(blocking=self._index is None)
        try:
            yield is_ours
        finally:
            if is_ours:
                self._building.release()

    def _covers(self, ledger: Ledger, parts: int) -> bool:
        index = self._index
        allowed = max(len(ledger), INDEX_FROM * 4) // parts
        return index is not None and len(ledger) - index.covered <= max(allowed, INDEX_FROM // 8)

    def _load(self, latest: Callable[[], Ledger]) -> None:
        from proxhist_index.embedded.ivf import Ivf

        found = self._identity()
        if found != self._seen:
            index = Ivf.load(self.index_path, self.stem + self._content)
            if index and index.belongs_to(latest()):
                self._index = index
            self._seen = found

    def _build(self, ledger: Ledger) -> None:
        from proxhist_index.embedded.ivf import Ivf

        def decode(slots: Slots) -> Floats:
            return self.vectors.decode(slots, ledger.keys)

        index = self._index
        if index and index.suits(ledger):
            index = index.extended(ledger, decode)
        if not (index and index.suits(ledger)):
            index = Ivf.train(ledger, decode).extended(ledger, decode)
        self._index = index
        with suppress(OSError):  # in a read-only or full place it serves from memory
            index.save(self.index_path, self.stem + self._content)
        self._seen = self._identity()

    def _identity(self) -> object:
        try:
            status = self.index_path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns
