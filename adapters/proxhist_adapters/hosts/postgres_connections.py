"""Connections to PostgreSQL: our own, or one that the caller lends and that we never commit."""

import struct
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np
import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format, TransactionStatus
from psycopg.rows import tuple_row

from proxhist_plugin.extractor import Floats

Cursor = psycopg.Cursor[tuple[Any, ...]]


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
    """As many connections as threads call at once. One that the server has dropped is replaced."""

    def __init__(self, url: str, options: dict[str, Any]) -> None:
        self._connect = lambda: psycopg.connect(url, autocommit=True, **options)
        self._idle: list[psycopg.Connection[Any]] = []

    @contextmanager
    def cursor(self, *, write: bool = False) -> Iterator[Cursor]:
        with ExitStack() as stack:
            while True:
                try:
                    connection, fresh = self._idle.pop(), False
                except IndexError:
                    connection, fresh = self._connect(), True
                try:
                    stack.callback(self._give_back, connection)
                    stack.enter_context(connection.transaction(force_rollback=not write))
                    break
                except psycopg.OperationalError:
                    if fresh:
                        raise
            yield stack.enter_context(_new_cursor(connection))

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
        while self._idle:
            self._idle.pop().close()

    def _give_back(self, connection: psycopg.Connection[Any]) -> None:
        if connection.info.transaction_status == TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()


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
    """Never prepared: the best plan depends on how rare a filter's values are."""
    cursor.execute(query, values, prepare=False, binary=values is not None)
    return cursor.fetchall() if cursor.description else []
