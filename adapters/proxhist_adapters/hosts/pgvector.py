"""PostgreSQL with pgvector: `postgresql://user:password@host/database`, with libpq's options."""

import json
import re
import struct
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np
import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format, TransactionStatus
from psycopg.rows import tuple_row

from proxhist_adapters.hosts.address import Address
from proxhist_adapters.hosts.columns import Columns, Conditions, record_column, vector_column
from proxhist_adapters.hosts.table import PAGE, Database, Table
from proxhist_plugin import CollectionError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = None  # postgresql:///shop is a database on the local socket

Cursor = psycopg.Cursor[tuple[Any, ...]]

_WIDEST_INDEX = 2000  # dimensions; pgvector scans longer vectors
_CREATING = 0x70726F78  # an advisory lock, since CREATE EXTENSION IF NOT EXISTS can race


def connect(address: Address) -> Database:
    given = {"user": address.user, "password": address.password, "dbname": address.path[1:]}
    options = {"connect_timeout": "10"} | {k: v for k, v in given.items() if v} | address.options
    return OwnConnections(f"postgresql://{address.server}", options | {"client_encoding": "utf8"})


def adopt(client: Any) -> Database:
    return CallersConnection(client)


class Postgres(Database):
    plain_name = re.compile(r"[\w .-]{1,39}", re.ASCII)  # names are cut off at 63 bytes

    def cursor(self, *, write: bool = False) -> AbstractContextManager[Cursor]:
        """A transaction or savepoint. A reading one is rolled back, and its settings with it."""
        raise NotImplementedError

    def snapshot(self) -> AbstractContextManager[Cursor | None]:
        """A cursor to hold from page to page, if there is one to spare."""
        return nullcontext()

    def mark(self, name: str) -> str | None:
        query = "SELECT to_regclass(%(t)s) IS NULL, obj_description(to_regclass(%(t)s), 'pg_class')"
        with self.cursor() as cursor:
            [(absent, comment)] = _run(cursor, query, {"t": f'"{name}"'})
        return None if absent else comment or ""

    def create(self, name: str, mark: str, spaces: Mapping[str, Space]) -> None:
        # Vectors and records stay in the row, and descriptors, which no search reads, move out.
        hot = sum(4 * space.dimension + space.record_size for space in spaces.values())
        columns = {"descriptor": "bytea"}
        for label, space in spaces.items():
            columns[vector_column(label)] = f"vector({space.dimension})"
            columns[record_column(label)] = "bytea"
        statements = [
            f"""CREATE TABLE "{name}" (
                id text COLLATE "C" PRIMARY KEY, escaped_id text, metadata json, file text,
                terms text[] COLLATE "C", numbers jsonb,
                {", ".join(f'"{column}" {type_}' for column, type_ in columns.items())}
            ) WITH (toast_tuple_target = {min(hot + 1024, 8160)})""",
            *(f'ALTER TABLE "{name}" ALTER "{column}" SET STORAGE EXTERNAL' for column in columns),
            f'CREATE INDEX ON "{name}" USING gin (terms)',
            *(
                f'CREATE INDEX ON "{name}" USING hnsw ("{vector_column(label)}" vector_ip_ops)'
                for label, space in spaces.items()
                if space.dimension <= _WIDEST_INDEX
            ),
        ]
        with self.cursor(write=True) as cursor:
            _run(cursor, f"SELECT pg_advisory_xact_lock({_CREATING})")
            _require_pgvector(cursor)
            comment = f'COMMENT ON TABLE "{name}" IS {psycopg.sql.quote(mark, cursor)}'
            cursor.execute(";".join([*statements, comment]), prepare=False)

    def open(self, name: str, spaces: Mapping[str, Space]) -> Table:
        return PostgresTable(self, name)

    def drop(self, name: str) -> None:
        with self.cursor(write=True) as cursor:
            _run(cursor, f'DROP TABLE "{name}"')


class OwnConnections(Postgres):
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
            _run(cursor, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield cursor

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _give_back(self, connection: psycopg.Connection[Any]) -> None:
        if connection.info.transaction_status == TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()


class CallersConnection(Postgres):
    """Writes join the caller's transaction, which the caller commits or rolls back."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection
        self.lock = threading.RLock()

    @contextmanager
    def cursor(self, *, write: bool = False) -> Iterator[Cursor]:
        connection = self._connection
        with _new_cursor(connection) as cursor:
            if write and not connection.autocommit:
                _run(cursor, "SELECT")  # begins a transaction, or the block below would commit
            with connection.transaction(force_rollback=not write):
                yield cursor

    def close(self) -> None:
        """It is the caller's to close."""


class PostgresTable(Table):
    never_short = True

    def __init__(self, database: Postgres, name: str) -> None:
        self._database = database
        self.name = f'"{name}"'

    def write(self, columns: Columns) -> None:
        names = [f'"{name}"' for name in columns]
        self._change(
            f"INSERT INTO {self.name} ({', '.join(names)}) "
            f"VALUES ({', '.join(map(_placeholder, columns))}) ON CONFLICT (id) "
            f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in names[1:])}",
            columns,
        )

    def patch(self, columns: Columns) -> None:
        changes = ", ".join(f"{name} = {_placeholder(name)}" for name in columns if name != "id")
        self._change(f"UPDATE {self.name} SET {changes} WHERE id = %(id)s", columns)

    def remove(self, keys: list[str]) -> None:
        with self._database.cursor(write=True) as cursor:
            _run(cursor, f"DELETE FROM {self.name} WHERE id = ANY(%s)", [keys])

    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        with self._database.cursor() as cursor:
            return self._select(cursor, names, "id = ANY(%s)", [keys])

    def count(self, where: Conditions) -> int:
        test, values = _predicate(where)
        with self._database.cursor() as cursor:
            return _run(cursor, f"SELECT count(*) FROM {self.name} WHERE {test}", values)[0][0]

    def pages(self, where: Conditions, names: Sequence[str]) -> Iterator[Columns]:
        test, values = _predicate(where)
        tail, last = f"{test} AND id > %s ORDER BY id LIMIT {PAGE}", ""
        with self._database.snapshot() as held:
            while True:
                with nullcontext(held) if held else self._database.cursor() as cursor:
                    page = self._select(cursor, names, tail, [*values, last])
                yield page
                if len(page["id"]) < PAGE:
                    return
                last = page["id"][-1]

    def nearest(
        self, space: str, vector: Floats, size: int, where: Conditions, names: Sequence[str]
    ) -> Columns:
        test, values = _predicate(where)
        order = f'{test} ORDER BY ("{vector_column(space)}" <#> %b::vector)'
        with self._database.cursor() as cursor:
            _run(cursor, search_settings(size))
            found = self._select(cursor, names, f"{order} LIMIT %s", [*values, vector, size])
            if len(found["id"]) == size:
                return found
            # The index gives up after hnsw.max_scan_tuples. Adding zero hides it from the planner.
            return self._select(cursor, names, f"{order} + 0 LIMIT %s", [*values, vector, size])

    def _select(self, cursor: Cursor, names: Sequence[str], tail: str, values: Any) -> Columns:
        listed = ", ".join("metadata::text" if n == "metadata" else f'"{n}"' for n in names)
        rows = _run(cursor, f"SELECT {listed} FROM {self.name} WHERE {tail}", values)
        return {name: [row[n] for row in rows] for n, name in enumerate(names)}

    def _change(self, statement: str, columns: Columns) -> None:
        if "numbers" in columns:
            columns = columns | {"numbers": [json.dumps(row) for row in columns["numbers"]]}
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        with self._database.cursor(write=True) as cursor:
            # In one order, so that two writers of the same ids cannot deadlock.
            cursor.executemany(statement, sorted(rows, key=lambda row: row["id"]))


def search_settings(size: int) -> str:
    """By default an HNSW scan stops after 40 rows, whatever the LIMIT."""
    return (
        f"SET LOCAL hnsw.ef_search = {min(max(size, 40), 1000)};"
        "SET LOCAL hnsw.iterative_scan = relaxed_order;"
        "SET LOCAL random_page_cost = 1.1; SET LOCAL jit = off"
    )


class _VectorDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Floats) -> bytes:
        return struct.pack(">HH", len(obj), 0) + obj.astype(">f4").tobytes()


def _new_cursor(connection: psycopg.Connection[Any]) -> Cursor:
    """A plain one, whatever the connection prefers. The connection's adapters stay as they are."""
    cursor = psycopg.Cursor(connection, row_factory=tuple_row)
    cursor.adapters.register_dumper(np.ndarray, _VectorDumper)
    return cursor


def _run(cursor: Cursor, query: str, values: Any = None) -> list[tuple[Any, ...]]:
    """Never prepared: the best plan depends on how rare a filter's values are."""
    cursor.execute(query, values, prepare=False, binary=values is not None)
    return cursor.fetchall() if cursor.description else []


def _require_pgvector(cursor: Cursor) -> None:
    _run(cursor, "CREATE EXTENSION IF NOT EXISTS vector")
    [(version,)] = _run(cursor, "SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    if [int(part) for part in version.split(".")[:2]] < [0, 8]:
        raise CollectionError(
            f"this PostgreSQL has pgvector {version}; proxhist needs 0.8 or later"
        )


def _placeholder(column: str) -> str:
    return f"%({column})b::vector" if column.endswith("_vector") else f"%({column})s"


def _predicate(where: Conditions) -> tuple[str, list[Any]]:
    tests = ["terms && %s::text[]"] * len(where.any_of)
    tests += ["(numbers ->> %s::text)::float8 BETWEEN %s AND %s"] * len(where.ranges)
    values = [*where.any_of, *(value for bounds in where.ranges for value in bounds)]
    return " AND ".join(tests) or "true", values
