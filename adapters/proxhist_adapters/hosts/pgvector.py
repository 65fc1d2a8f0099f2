"""PostgreSQL with pgvector: `postgresql://user:password@host/database`, with libpq's options."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import psycopg

from proxhist_adapters.hosts.address import Address
from proxhist_adapters.hosts.columns import Columns, record_column, vector_column
from proxhist_adapters.hosts.conditions import Between, Joined, Keys, Predicate, Terms, balanced
from proxhist_adapters.hosts.postgres_connections import (
    CallersConnection,
    Connections,
    Cursor,
    OwnConnections,
    pack_vector,
    run,
    run_each,
)
from proxhist_adapters.hosts.table import INDEX_FROM, PAGE, Database, Table
from proxhist_plugin import CollectionError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = None  # postgresql:///shop is a database on the local socket

_WIDEST_INDEX = 2000  # dimensions; pgvector scans longer vectors
# Any other column travels as the bytes of its own type's binary form.
COPY_TYPES = dict.fromkeys(["id", "escaped_id", "metadata", "facts", "file"], "text")
COPY_TYPES["terms"] = "text[]"
_NUMBER = "(numbers ->> %s::text)::bigint"
_CREATING = 0x70726F78  # an advisory lock, since CREATE EXTENSION IF NOT EXISTS can race


def connect(address: Address) -> Database:
    given = {"user": address.user, "password": address.password, "dbname": address.path[1:]}
    options = {"connect_timeout": "10"} | {k: v for k, v in given.items() if v} | address.options
    options["client_encoding"] = "utf8"
    return Postgres(OwnConnections(f"postgresql://{address.server}", options))


def adopt(client: Any) -> Database:
    return Postgres(CallersConnection(client))


class Postgres(Database):
    client: Connections
    plain_name = re.compile(r"[\w .-]{1,39}", re.ASCII)  # names are cut off at 63 bytes

    def __init__(self, connections: Connections) -> None:
        super().__init__(connections, connections.close)
        self.lock = connections.lock

    def mark(self, name: str) -> str | None:
        query = "SELECT to_regclass(%(t)s) IS NULL, obj_description(to_regclass(%(t)s), 'pg_class')"
        with self.client.cursor() as cursor:
            [(absent, comment)] = run(cursor, query, {"t": f'"{name}"'})
        return None if absent else comment or ""

    def create(self, name: str, mark: str, spaces: Mapping[str, Space]) -> None:
        # Vectors and records stay in the row, and descriptors, which no search reads, move out.
        hot = sum(4 * space.dimension + space.record_size for space in spaces.values())
        columns = {"descriptor": "bytea", "embedding": "bytea"}
        for label, space in spaces.items():
            columns[vector_column(label)] = f"vector({space.dimension})"
            columns[record_column(label)] = "bytea"
        statements = [
            f"""CREATE TABLE "{name}" (
                id text COLLATE "C" PRIMARY KEY, escaped_id text, metadata json, facts json,
                file text, terms text[] COLLATE "C", numbers jsonb,
                {", ".join(f'"{column}" {type_}' for column, type_ in columns.items())}
            ) WITH (toast_tuple_target = {min(hot + 2048, 8160)})""",
            *(f'ALTER TABLE "{name}" ALTER "{column}" SET STORAGE EXTERNAL' for column in columns),
            f'CREATE INDEX ON "{name}" USING gin (terms)',
        ]
        with self.client.cursor(write=True) as cursor:
            run(cursor, f"SELECT pg_advisory_xact_lock({_CREATING})")
            _require_pgvector(cursor)
            comment = f'COMMENT ON TABLE "{name}" IS {psycopg.sql.quote(mark, cursor)}'
            cursor.execute(";".join([*statements, comment]), prepare=False)

    def open(self, name: str, spaces: Mapping[str, Space]) -> Table:
        return PostgresTable(self.client, name, spaces)

    def drop(self, name: str) -> None:
        with self.client.cursor(write=True) as cursor:
            run(cursor, f'DROP TABLE "{name}"')


class PostgresTable(Table):
    never_short = True

    def __init__(self, connections: Connections, name: str, spaces: Mapping[str, Space]) -> None:
        self._connections = connections
        self.name = f'"{name}"'
        self._unindexed = {
            vector_column(label): space.dimension
            for label, space in spaces.items()
            if space.dimension <= _WIDEST_INDEX
        }

    def write(self, columns: Columns) -> None:
        names = ", ".join(f'"{name}"' for name in columns)
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in columns if name != "id")
        with self._connections.cursor(write=True) as cursor:
            known = self._select(cursor, ["id"], "id = ANY(%s) LIMIT 1", [columns["id"]])["id"]
            if known or not self._copy(cursor, names, columns):
                run_each(
                    cursor,
                    f"INSERT INTO {self.name} ({names}) "
                    f"VALUES ({', '.join(map(_placeholder, columns))}) "
                    f"ON CONFLICT (id) DO UPDATE SET {changes}",
                    _rows(columns),
                )

    def patch(self, columns: Columns) -> None:
        changes = ", ".join(f"{name} = {_placeholder(name)}" for name in columns if name != "id")
        with self._connections.cursor(write=True) as cursor:
            statement = f"UPDATE {self.name} SET {changes} WHERE id = %(id)s"
            run_each(cursor, statement, _rows(columns))

    def remove(self, keys: list[str]) -> None:
        with self._connections.cursor(write=True) as cursor:
            run(cursor, f"DELETE FROM {self.name} WHERE id = ANY(%s)", [keys])

    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        with self._connections.cursor() as cursor:
            return self._select(cursor, names, "id = ANY(%s)", [keys])

    def count(self, where: Predicate | None) -> int:
        test, values = _sql(where)
        with self._connections.cursor() as cursor:
            return run(cursor, f"SELECT count(*) FROM {self.name} WHERE {test}", values)[0][0]

    def pages(self, where: Predicate | None, names: Sequence[str]) -> Iterator[Columns]:
        test, values = _sql(where)
        tail, last = f"{test} AND id > %s ORDER BY id LIMIT {PAGE}", ""
        with self._connections.snapshot() as held:
            while True:
                with nullcontext(held) if held else self._connections.cursor() as cursor:
                    page = self._select(cursor, names, tail, [*values, last])
                yield page
                if len(page["id"]) < PAGE:
                    return
                last = page["id"][-1]

    def nearest(
        self, space: str, vector: Floats, size: int, where: Predicate | None, names: Sequence[str]
    ) -> Columns:
        test, values = _sql(where)
        order = f'{test} ORDER BY ("{vector_column(space)}" <#> %b::vector)'
        with self._connections.cursor() as cursor:
            run(cursor, _search_settings(size))
            found = self._select(cursor, names, f"{order} LIMIT %s", [*values, vector, size])
            if len(found["id"]) == size:
                return found
            # The index gives up after hnsw.max_scan_tuples. Adding zero hides it from the planner.
            return self._select(cursor, names, f"{order} + 0 LIMIT %s", [*values, vector, size])

    def greatest(
        self,
        tokens: list[str],
        where: Predicate | None,
        offset: int,
        limit: int,
        names: Sequence[str],
    ) -> Columns:
        test, values = _sql(where)
        number = f"greatest({', '.join([_NUMBER] * len(tokens))})"
        tail = f"{test} ORDER BY {number} DESC NULLS LAST, id OFFSET %s LIMIT %s"
        with self._connections.cursor() as cursor:
            return self._select(cursor, names, tail, [*values, *tokens, offset, limit])

    def settle(self) -> None:
        """Building an HNSW index takes a third of the time of adding its rows one by one."""
        with self._connections.cursor() as cursor:
            enough = f"SELECT FROM {self.name} OFFSET {INDEX_FROM - 1} LIMIT 1"
            if not (self._lacks_index(cursor) and run(cursor, f"SELECT 1 FROM ({enough}) AS t")):
                return
        with self._connections.cursor(write=True) as cursor:
            run(cursor, f"LOCK {self.name} IN SHARE ROW EXCLUSIVE MODE")  # one builder at a time
            if self._lacks_index(cursor):
                [(rows,)] = run(cursor, f"SELECT count(*) FROM {self.name}")
                for column, dimension in self._unindexed.items():
                    index = f'CREATE INDEX ON {self.name} USING hnsw ("{column}" vector_ip_ops)'
                    self._connections.build(cursor, index, rows * (4 * dimension + 1024))
                run(cursor, f"ANALYZE {self.name}")

    def _lacks_index(self, cursor: Cursor) -> bool:
        query = """SELECT pg_get_indexdef(indexrelid, 1, true) FROM pg_index
            WHERE indrelid = %s::regclass AND indisvalid"""
        for (column,) in run(cursor, query, [self.name]):
            self._unindexed.pop(column.strip('"'), None)
        return bool(self._unindexed)

    def _select(self, cursor: Cursor, names: Sequence[str], tail: str, values: Any) -> Columns:
        listed = ", ".join(f"{n}::text" if n in ("metadata", "facts") else f'"{n}"' for n in names)
        rows = run(cursor, f"SELECT {listed} FROM {self.name} WHERE {tail}", values)
        return {name: [row[n] for row in rows] for n, name in enumerate(names)}

    def _copy(self, cursor: Cursor, names: str, columns: Columns) -> bool:
        """The quick way in, unless another writer has just added one of these ids."""
        try:
            with cursor.connection.transaction():
                statement = f"COPY {self.name} ({names}) FROM STDIN (FORMAT binary)"
                with cursor.copy(statement) as copy:
                    copy.set_types([COPY_TYPES.get(name, "bytea") for name in columns])
                    for row in _rows(columns):
                        row |= {n: pack_vector(row[n]) for n in row if n.endswith("_vector")}
                        if "numbers" in row:
                            row["numbers"] = b"\1" + row["numbers"].encode()  # jsonb, version 1
                        copy.write_row(list(row.values()))
        except (psycopg.errors.UniqueViolation, psycopg.errors.FeatureNotSupported):
            return False  # the second is row-level security, which rules COPY out
        return True


def _rows(columns: Columns) -> list[dict[str, Any]]:
    """By id, so that two writers of the same ids cannot deadlock."""
    if "numbers" in columns:
        columns = columns | {"numbers": [json.dumps(row) for row in columns["numbers"]]}
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return sorted(rows, key=lambda row: row["id"])


def _search_settings(size: int) -> str:
    """By default an HNSW scan stops after 40 rows, whatever the LIMIT."""
    return (
        f"SET LOCAL hnsw.ef_search = {min(max(size, 100), 1000)};"
        "SET LOCAL hnsw.iterative_scan = relaxed_order;"
        "SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
    )


def _require_pgvector(cursor: Cursor) -> None:
    run(cursor, "CREATE EXTENSION IF NOT EXISTS vector")
    [(version,)] = run(cursor, "SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    if [int(part) for part in version.split(".")[:2]] < [0, 8]:
        raise CollectionError(
            f"this PostgreSQL has pgvector {version}; proxhist needs 0.8 or later"
        )


def _placeholder(column: str) -> str:
    return f"%({column})b::vector" if column.endswith("_vector") else f"%({column})s"


def _sql(where: Predicate | None) -> tuple[str, list[Any]]:
    """A test, and the values for its placeholders."""
    values: list[Any]
    match where:
        case None:
            return "true", []
        case Joined(operator, parts):
            tests = [_sql(part) for part in parts]
            values = [value for _, own in tests for value in own]
            return balanced(operator, [test for test, _ in tests]), values
        case Terms(tokens):
            test, values = "terms && %s::text[]", [tokens]
        case Keys(keys):
            test, values = "id = ANY(%s)", [keys]
        case Between(token, low, high):
            test, values = f"{_NUMBER} BETWEEN %s AND %s", [token, low, high]
    return f"(({test}) IS NOT TRUE)" if where.negated else f"({test})", values
