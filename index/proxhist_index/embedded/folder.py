"""An open folder: what a process remembers of it, and the upkeep of its caches."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import TypeVar

from proxhist_index.embedded import changes, tables
from proxhist_index.embedded.caches import Caches
from proxhist_index.embedded.connections import ConnectionPool
from proxhist_index.embedded.facets import Facets
from proxhist_index.embedded.ledger import EMPTY, Ledger, read_ledger, renumber
from proxhist_index.embedded.place import CACHE
from proxhist_index.embedded.selection import Selection, Selector
from proxhist_index.embedded.slot_files import DamagedCacheError
from proxhist_index.embedded.space import SpaceCache
from proxhist_plugin import CollectionError, ProxhistError
from proxhist_plugin.filters import Filter
from proxhist_plugin.store import Schema
from proxhist_plugin.support.threads import map_in_order

T = TypeVar("T")

COMPACT_FROM = 256  # slots of deleted rows, if they are also a fifth of all


class _RenumberedError(Exception):
    """A writer has started a new generation since this snapshot was taken."""


@dataclass
class _Remembered:
    """What has been read of one generation of one file."""

    overwrites: int
    ledger: Ledger
    caches: Caches
    selector: Selector = field(default_factory=Selector)

    def __post_init__(self) -> None:
        self.facets = Facets(self.selector)


@dataclass(slots=True)
class Snapshot:
    """One transaction's view of the collection."""

    db: Connection
    ledger: Ledger
    caches: Caches
    selector: Selector
    facets: Facets

    def select(self, where: Filter) -> Selection:
        return self.selector.select(self.db, self.ledger, where)


class OpenFolder:
    """A collection in today's format, seen through one schema."""

    def __init__(self, pool: ConnectionPool, schema: Schema) -> None:
        self.pool, self.schema = pool, schema
        self._known: _Remembered | None = None

    def snapshot(self, db: Connection) -> Snapshot:
        """Call it first in a transaction, so that the snapshot is no older than what we know."""
        known, overwrites = self._known, self.pool.overwrites
        if known and known.overwrites != overwrites:
            self._require_same_kind(db)
            known = None
        ledger = read_ledger(db, known.ledger if known else EMPTY)
        if known is None or known.ledger.generation != ledger.generation:
            known = self._known = _Remembered(overwrites, ledger, self._caches_for(ledger))
        elif ledger.version > known.ledger.version:
            known.ledger = ledger
        return Snapshot(db, ledger, known.caches, known.selector, known.facets)

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        with self.pool.reading() as db:
            yield self.snapshot(db)

    @contextmanager
    def writing(self) -> Iterator[Snapshot]:
        with self.pool.writing() as db:
            yield self.snapshot(db)

    def require_current(self, db: Connection) -> None:
        """What this schema derives must not be written beside what another one has."""
        stored = tables.read_header(db, str(self.pool.folder))
        if not stored or stored.summary_version != self.schema.header.summary_version:
            raise CollectionError(
                f"{self.pool.folder} has been given an embedding, or opened by another version of "
                "proxhist, since it was opened here: open it again"
            )

    def with_sound_caches(self, job: Callable[[Snapshot], T]) -> T:
        """Run `job` on one snapshot, and again after a repair if it meets a damaged cache."""
        while True:
            with suppress(_RenumberedError), self.pool.reading() as db:
                view = self.snapshot(db)
                try:
                    return job(view)
                except DamagedCacheError:
                    self.latest(view.ledger)  # files of a past generation are not worth repairing
                return self.repairing(view, functools.partial(job, view))

    def repairing(self, view: Snapshot, job: Callable[[], T]) -> T:
        for _ in range(3):
            with suppress(DamagedCacheError):
                return job()
            view.caches.repair(view.db, view.ledger)
        raise CollectionError(f"the caches in {self.pool.folder} lose what is written to them")

    def latest(self, ledger: Ledger) -> Ledger:
        """The last commit of the ledger's generation. Only for a job of `with_sound_caches`."""
        with self.reading() as view:
            if view.ledger.generation != ledger.generation:
                raise _RenumberedError
            return view.ledger

    def lagging(self, spaces: Iterable[SpaceCache], ledger: Ledger, tail: int) -> list[SpaceCache]:
        """Those whose index must be built or extended. Only for a job of `with_sound_caches`."""
        latest = functools.partial(self.latest, ledger)
        found = [space for space in spaces if space.lags(ledger, tail, latest)]
        if found:
            latest()  # raises if this generation is past, and not worth the work
        return found

    def tidy(self, tail: int) -> None:
        """Compact or index after a commit, which stands if this fails. `tail` is N in space.py."""

        def index(view: Snapshot) -> bool:
            if len(view.ledger) - view.ledger.count >= max(COMPACT_FROM, len(view.ledger) / 5):
                return False
            ledger = view.caches.searchable(view.db, view.ledger)
            _catch_up(self.lagging(view.caches.spaces.values(), ledger, tail), ledger)
            return True

        with suppress(ProxhistError):
            if not self.with_sound_caches(index):
                self.renumber(trusting=True)

    def renumber(self, trusting: bool) -> None:
        """Start a generation without deleted rows. Readers use the old one until it is complete.

        If `trusting`, sound cache entries and the derived facts are taken over.
        """
        try:
            with self.pool.writing() as db:
                self.require_current(db)
                before = self.snapshot(db) if trusting else None
                ledger = renumber(db)
                caches = self._caches_for(ledger)
                if before:
                    changes.rewrite_columns(db, ledger)
                    caches.copy_from(before.caches, before.ledger, ledger)
                    caches.repair(db, ledger)
                else:
                    changes.derive_again(db, ledger, caches, self.schema)
                _catch_up(list(caches.spaces.values()), caches.searchable(db, ledger))
        finally:
            self.delete_stale_caches()
        self.pool.shrink_log()

    def delete_stale_caches(self) -> None:
        with self.writing() as view:
            self.require_current(view.db)
            view.caches.delete_others(view.ledger)

    def _caches_for(self, ledger: Ledger) -> Caches:
        return Caches(self.pool.folder / CACHE, self.schema, ledger.generation)

    def _require_same_kind(self, db: Connection) -> None:
        stored, ours = tables.read_header(db, str(self.pool.folder)), self.schema.header
        if (
            stored is None
            or tables.stored_format(db) != tables.FORMAT
            or stored.extractor != ours.extractor
            or any(
                tables.to_json(value) != tables.to_json(ours.settings.get(name, value))
                for name, value in stored.settings.items()
            )
        ):
            raise self.pool.replaced()


def _catch_up(spaces: list[SpaceCache], ledger: Ledger) -> None:
    """Side by side, as FAISS frees the GIL. A program that is exiting can start no thread."""
    at_once = len(spaces) > 1 and threading.main_thread().is_alive()
    workers = None if at_once else 1
    for _ in map_in_order(lambda space: space.catch_up(ledger), spaces, workers):
        pass
