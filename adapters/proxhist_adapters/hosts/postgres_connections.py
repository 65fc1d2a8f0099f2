"""Connections to PostgreSQL: our own, or one that the caller lends and that we never commit."""

import logging
import struct
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np
import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format
from psycopg.rows import tuple_row
from psycopg_pool import ConnectionPool, PoolTimeout

from proxhist_plugin.extractor import Floats

Cursor = psycopg.Cursor[tuple[Any, ...]]

_MOST_CONNECTIONS = 64
_LONGEST_WAIT = 10  # seconds, for a connection

# The pool logs each failure that we raise as well. With no handler at all, Python would print it.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


class Connections(ABC):
    lock: AbstractContextManager[Any] = nullcontext()

    @abstractmethod
    def cursor(self, *, write: bool = False) -> AbstractContextManager[Cursor]:
        """A transaction or savepoint. A reading one is rolled back, and its settings with it."""

    def snapshot(self) -> AbstractContextManager[Cursor | None]:
        """A cursor to hold from page to page, if there is one to spare."""
        return nullcontext()

    def build(self, cursor: Cursor, statement: str, size: int) -> None:
        """Make an index of about `size` bytes."""
        run(cursor, statement)

    def close(self) -> None:  # noqa: B027
        """Close those that are ours."""


class OwnConnections(Connections):
    """A pool that grows with the threads that call at once, and replaces dropped connections."""

    def __init__(self, url: str, options: dict[str, Any]) -> None:
        # The pool connects from its own threads and only logs why it cannot, so we ask the server.
        self._require_server = lambda: psycopg.connect(url, **options).close()
        self._require_server()
        self._pool = pool = ConnectionPool(
            url,
            kwargs={"autocommit": True, **options},
            min_size=1,
            max_size=_MOST_CONNECTIONS,
            timeout=_LONGEST_WAIT,
            open=True,
        )
        self._close = weakref.finalize(self, pool.close)  # at exit, while its threads still run
        pool.wait(_LONGEST_WAIT)  # or the first call would ask for a second connection

    @contextmanager
    def cursor(self, *, write: bool = False) -> Iterator[Cursor]:
        with ExitStack() as stack:
            try:
                connection = self._begin(stack, write)
            except PoolTimeout:
                self._require_server()
                raise
            except psycopg.OperationalError:  # the server has dropped this one, and maybe all
                stack.close()
                self._pool.check()
                self._require_server()
                connection = self._begin(stack, write)
            yield stack.enter_context(_new_cursor(connection))

    def _begin(self, stack: ExitStack, write: bool) -> psycopg.Connection[Any]:
        connection = self._pool.getconn()
        stack.callback(self._pool.putconn, connection)
        stack.enter_context(connection.transaction(force_rollback=not write))
        return connection

    @contextmanager
    def snapshot(self) -> Iterator[Cursor]:
        with self.cursor() as cursor:
            run(cursor, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield cursor

    def build(self, cursor: Cursor, statement: str, size: int) -> None:
        memory = f"SET LOCAL maintenance_work_mem = '{min(16 + (size >> 20), 1024)}MB'"
        run(cursor, f"{memory}; SET LOCAL statement_timeout = 0")
        try:
            with cursor.connection.transaction():
                run(cursor, statement)
        except psycopg.errors.DiskFull:  # a parallel build lives in /dev/shm; Docker's has 64 MB
            run(cursor, f"SET LOCAL max_parallel_maintenance_workers = 0; {statement}")

    def close(self) -> None:
        self._close()


class CallersConnection(Connections):
    """Writes join the caller's transaction, which the caller commits or rolls back."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self.lock = threading.RLock()

    @contextmanager
    def cursor(self, *, write: bool = False) -> Iterator[Cursor]:
        connection = self._connection
        with _new_cursor(connection) as cursor:
            if write and not connection.autocommit:
                run(cursor, "SELECT")  # begins a transaction, or the block below would commit
            with connection.transaction(force_rollback=not write):
                yield cursor


def pack_vector(vector: Floats) -> bytes:
    """pgvector's binary form: the length, two unused bytes, and big-endian floats."""
    return struct.pack(">HH", len(vector), 0) + vector.astype(">f4").tobytes()


class _VectorDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Floats) -> bytes:
        return pack_vector(obj)


def _new_cursor(connection: psycopg.Connection[Any]) -> Cursor:
    """A plain one, whatever the connection prefers. The connection's adapters stay as they are."""
    cursor = psycopg.Cursor(connection, row_factory=tuple_row)
    cursor.adapters.register_dumper(np.ndarray, _VectorDumper)
    return cursor


def run(cursor: Cursor, query: str, values: Any = None) -> list[tuple[Any, ...]]:
    """Never prepared, since the best plan depends on how rare a filter's values are.

    Behind a pooler such as PgBouncer, the next transaction may not even reach the same session.
    """
    cursor.execute(query, values, prepare=False, binary=values is not None)
    return cursor.fetchall() if cursor.description else []


def run_each(cursor: Cursor, statement: str, rows: Iterable[Any]) -> None:
    """As `executemany`, which would prepare the statement."""
    with cursor.connection.pipeline():
        for row in rows:
            cursor.execute(statement, row, prepare=False)
