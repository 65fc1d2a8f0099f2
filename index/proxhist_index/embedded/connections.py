"""Connections to the SQLite file, its transactions, and its failures in our own words."""

import errno
import json
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from proxhist_index.embedded import forks
from proxhist_index.embedded.place import CREATING, DATABASE, folder_of, network_file_system
from proxhist_plugin import CollectionError

T = TypeVar("T")

WAIT_SECONDS = 120.0  # for another writer

_NEARLY_FULL = 1 << 17  # bytes: too few for the files that SQLite keeps beside an open database
_LOG_LIMIT = 1 << 25  # bytes
_IDLE_CONNECTIONS = 16
_FAILURES = (sqlite3.Error, OSError, json.JSONDecodeError, UnicodeDecodeError)


class Connection(sqlite3.Connection):
    """`frozen` is the file's size and time, if this connection reads it without locks.

    That is how a place is read where SQLite cannot make its lock file.
    """

    frozen: tuple[int, int] | None = None


class ConnectionPool:
    """Connections to one folder's database, each lent for one transaction."""

    def __init__(self, target: str | os.PathLike[str]) -> None:
        self.folder = folder_of(target)
        self.path = self.folder / DATABASE
        self.network = network_file_system(self.folder)
        self.overwrites = 0  # how often the file may have been copied over
        # A `state_of_files`, which follows this pool's own writes and becomes None at any other.
        self.expected: tuple[int, ...] | None = None
        # With its links unresolved, as a link may be turned to another collection.
        self._named = str(Path(os.path.expanduser(target)).absolute() / DATABASE)  # noqa: PTH111
        self._idle: list[Connection] = []
        self._lent: set[Connection] = set()
        self._writer = threading.RLock()
        self._closed = False
        self._last_seen: tuple[int, ...] = ()
        forks.watch(self)

    def why_unwritable(self) -> str | None:
        if self.network:
            return (
                f"it is on a network file system ({self.network}), where SQLite cannot lock "
                "safely; write to a local disk and copy the closed folder, or use a host database"
            )
        if not all(os.access(p, os.W_OK) for p in (self.folder, self.path) if p.exists()):
            return "the place is read-only"
        if self.folder.exists() and shutil.disk_usage(self.folder).free < _NEARLY_FULL:
            return "the disk is full"
        return None

    def create(self) -> None:
        """Make the file, with the settings that must precede its first table."""
        self._require_writable()
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / CREATING).touch()
        db = self._connect("mode=rwc")
        try:
            # A default descriptor fills one page, which comes free when it is deleted.
            db.execute("PRAGMA page_size = 4096")
            self._wait_for(db, "PRAGMA auto_vacuum = FULL")
            if self._wait_for(db, "PRAGMA journal_mode = WAL").fetchone() != ("wal",):
                raise CollectionError(
                    f"{self.folder} seems to be on a network file system, where SQLite cannot "
                    "lock safely; name a folder on a local disk"
                )
        finally:
            db.close()
        (self.folder / CREATING).unlink(missing_ok=True)
        self.expected = self.state_of_files()

    def copy_to(self, folder: Path) -> "ConnectionPool":
        """A copy of the last commit, in an empty folder."""
        with self.reading() as db, closing(sqlite3.connect(folder / DATABASE)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = WAL")
        return ConnectionPool(folder)

    def state_of_files(self) -> tuple[int, ...]:
        """A value that changes when anything is written."""
        return (*_state(self._named), *_state(f"{self.path}-wal")[:-1])

    def was_written_within(self, seconds: float) -> bool:
        """By a process that has not closed it since."""
        with suppress(OSError):
            status = Path(f"{self.path}-wal").stat()
            return status.st_size > 0 and time.time() - status.st_mtime < seconds
        return False

    @contextmanager
    def operation(self) -> Iterator[None]:
        """All use of the folder happens inside this, or inside a transaction."""
        with forks.guard.lock:
            try:
                yield
            except _FAILURES as error:
                raise self._explain(error) from error

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One snapshot, taken at its first query."""
        with forks.guard.lock:
            try:
                db = self._borrow(writing=False)
                try:
                    db.execute("BEGIN")
                    yield db
                    self._require_unchanged(db)
                finally:
                    self._give_back(db)
            except _FAILURES as error:
                raise self._explain(error) from error

    def paged(self, pages: Callable[[Connection], Generator[T]]) -> Iterator[T]:
        """Pages from one snapshot, with nothing but its connection held between them."""
        with self.operation():
            db = self._borrow(writing=False)
            db.execute("BEGIN")
        source = pages(db)
        try:
            while True:
                with self.operation():
                    page = next(source, None)
                    self._require_unchanged(db)
                if page is None:
                    return
                yield page
        finally:
            with self.operation():
                source.close()
                self._discard(db)  # not for the pool: a fork may have closed it

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """All or nothing, and on the disk when it ends."""
        with self.operation(), self._writer:
            db = self._borrow(writing=True)
            try:
                self._wait_for(db, "BEGIN IMMEDIATE")
                with self._own_change():
                    yield db
                    db.execute("COMMIT")
            finally:
                self._give_back(db)
            if self._log_size() > _LOG_LIMIT:  # overlapping readers keep SQLite from reusing it
                self.shrink_log()

    def _require_unchanged(self, db: Connection) -> None:
        if db.frozen and db.frozen != self._size_and_time():
            raise CollectionError(f"{self.folder} was written to while being read: try again")

    def shrink_log(self) -> None:
        """Move the log into the database, unless a slow reader or a full disk is in the way."""
        with suppress(CollectionError), self._outside_transaction() as db:
            self._empty_log(db)

    def vacuum(self) -> None:
        """Write the file anew and empty the log, so that neither holds any deleted bytes."""
        with self._writer, self._outside_transaction() as db:
            self._wait_for(db, "VACUUM")
            deadline = time.monotonic() + WAIT_SECONDS
            while not self._empty_log(db):
                if time.monotonic() > deadline:
                    raise CollectionError(
                        f"the files of {self.folder} still hold what was deleted, as something "
                        "has been reading them all this time: try again when that has finished"
                    )
                time.sleep(0.002)

    @contextmanager
    def _outside_transaction(self) -> Iterator[Connection]:
        with self.operation(), self._own_change():
            db = self._borrow(writing=True)
            try:
                yield db
            finally:
                self._discard(db)

    @contextmanager
    def _own_change(self) -> Iterator[None]:
        """What happens to the files within this is not taken for another program's doing."""
        before = self.state_of_files()
        yield
        after = self.state_of_files()
        self.expected = after if before == self.expected else None
        if self._last_seen == before[: len(self._last_seen)]:
            self._last_seen = after[: len(self._last_seen)]

    def _empty_log(self, db: Connection) -> bool:
        db.execute("PRAGMA busy_timeout = 200")
        busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    def close(self) -> None:
        self._closed = True
        with self.operation():
            self.close_idle()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._discard(self._idle.pop())

    def close_inherited(self) -> None:
        """Only unfinished scans hold a connection across a fork."""
        while self._lent:
            self._lent.pop().close()

    def _require_writable(self) -> None:
        if reason := self.why_unwritable():
            raise CollectionError(f"cannot write to {self.folder}: {reason}")

    def _borrow(self, writing: bool) -> Connection:
        if self._closed:
            raise CollectionError(f"the collection at {self.folder} is closed")
        self._require_same_file()
        if writing:
            self._require_writable()
        db = self._reuse(writing) or self._open(writing)
        self._lent.add(db)
        return db

    def _reuse(self, writing: bool) -> Connection | None:
        with suppress(IndexError):
            while (db := self._idle.pop()).frozen:
                if not writing and not self._log_size() and db.frozen == self._size_and_time():
                    break
                db.close()
            return db
        return None

    def _open(self, writing: bool) -> Connection:
        if writing or not self.why_unwritable():
            return self._connect("mode=rw")
        frozen = self._size_and_time()
        if not self._log_size():
            db = self._connect("immutable=1")
            db.frozen = frozen
            return db
        if self.network:
            raise CollectionError(
                f"{self.folder} is on a network file system ({self.network}), where only a closed "
                "collection can be read, and this one is in use or was not closed"
            )
        return self._connect("mode=rw")  # SQLite falls back to reading

    def _connect(self, options: str) -> Connection:
        db = sqlite3.connect(
            f"{self.path.as_uri()}?{options}",
            uri=True,
            timeout=1.0,
            isolation_level=None,
            check_same_thread=False,
            factory=Connection,
        )
        try:
            self._wait_for(db, "PRAGMA synchronous = FULL")
            db.execute("PRAGMA secure_delete = OFF")
            db.execute("PRAGMA cache_size = -8192")
            db.execute("PRAGMA wal_autocheckpoint = 4096")
            db.execute(f"PRAGMA journal_size_limit = {_LOG_LIMIT}")
        except BaseException:
            db.close()
            raise
        return db

    def _give_back(self, db: Connection) -> None:
        db.rollback()
        if self._closed or len(self._idle) >= _IDLE_CONNECTIONS:
            self._discard(db)
        else:
            self._lent.remove(db)
            self._idle.append(db)

    def _discard(self, db: Connection) -> None:
        self._lent.discard(db)
        with self._own_change():  # the last connection to close moves the log into the database
            db.close()

    def _require_same_file(self) -> None:
        """SQLite would go on using a file that has been deleted, or pages that it has cached."""
        state = _state(self._named)
        if not state or (self._last_seen and state[0] != self._last_seen[0]):
            raise self.replaced()
        # SQLite itself changes the file only by moving the log into it.
        if self._last_seen and state != self._last_seen and not self._log_size():
            self.close_idle()
            self.overwrites += 1
        self._last_seen = state

    def replaced(self) -> CollectionError:
        return CollectionError(f"{self.folder} was moved, deleted or replaced: open it again")

    def _log_size(self) -> int:
        try:
            return Path(f"{self.path}-wal").stat().st_size
        except FileNotFoundError:
            return 0

    def _size_and_time(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _wait_for(self, db: Connection, statement: str) -> sqlite3.Cursor:
        """SQLite's own wait cannot be interrupted, so it is short and this one is long."""
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                return db.execute(statement)
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(0.002)

    def _explain(self, error: Exception) -> CollectionError:
        code, number = _code(error), getattr(error, "errno", None)
        if code == sqlite3.SQLITE_FULL or number in (errno.ENOSPC, errno.EDQUOT):
            cause = "the disk is full; all that was stored before is intact"
        elif code == sqlite3.SQLITE_BUSY:
            cause = "another process is writing to it; try again when that has finished"
        elif code == sqlite3.SQLITE_IOERR or number == errno.EFBIG:
            cause = f"the disk is full or failing ({error})"
        elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(
            error, ValueError
        ):
            cause = f"{DATABASE} is damaged ({error}); restore it from an export or a copy"
        else:
            cause = getattr(error, "strerror", None) or str(error)
        return CollectionError(f"cannot use the collection at {self.folder}: {cause}")


def _state(path: str) -> tuple[int, ...]:
    """Inode, size, mtime and ctime, or nothing for a file that is missing or empty.

    No program can set a ctime back. But a log's changes whenever root connects, so it is not used.
    """
    try:
        status = os.stat(path)  # noqa: PTH116, as every search pays for it
    except OSError:
        return ()
    state = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return state if status.st_size else ()


def _code(error: Exception) -> int:
    """SQLite's primary result code, or 0."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
