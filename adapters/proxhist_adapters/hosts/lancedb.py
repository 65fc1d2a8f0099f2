"""LanceDB: `lancedb:///folder`, or `lancedb+s3://bucket/folder` and its other object stores."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

# Read on import. Otherwise Lance prints a harmless warning for every partition that it splits.
os.environ.setdefault("LANCEDB_LOG", "error")

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import BTree, IvfFlat, LabelList

from proxhist_adapters.hosts.address import Address
from proxhist_adapters.hosts.columns import Columns, record_column, vector_column
from proxhist_adapters.hosts.conditions import Between, Joined, Keys, Predicate, Terms, balanced
from proxhist_adapters.hosts.table import INDEX_FROM, MARK, PAGE, Database, Table
from proxhist_plugin import UsageError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

FOLDER_HOLDS = "*.lance"

SEARCH_EFFORT = 0.5
_FRAGMENT = 8192  # rows in a file; smaller files are merged, and larger ones left alone
_RETRAIN_AT = 4  # times the rows that the vector indexes were trained on
_TIDY_EVERY = 32  # versions of the table


def connect(address: Address) -> Database:
    if address.folder:
        return LanceDatabase(lancedb.connect(address.folder))
    if not address.transport:
        raise UsageError(f"{address}: a folder takes three slashes, as in lancedb:///data/photos")
    uri = f"{address.transport}://{address.server}{address.path}"
    return LanceDatabase(lancedb.connect(uri, storage_options=address.options))


def adopt(client: Any) -> Database:
    return LanceDatabase(client)


class LanceDatabase(Database):
    plain_name = re.compile(r"\w[\w.-]{0,99}", re.ASCII)

    def mark(self, name: str) -> str | None:
        try:
            table = self.client.open_table(name)
        except ValueError as error:
            if "was not found" in str(error):
                return None
            raise
        return (table.schema.metadata or {}).get(MARK.encode(), b"").decode()

    def create(self, name: str, mark: str, spaces: Mapping[str, Space]) -> None:
        # With a primary key, Lance notices when two writers insert the same new id at once.
        primary = {"lance-schema:unenforced-primary-key": "true"}
        fields = [
            pa.field("id", pa.string(), nullable=False, metadata=primary),
            ("escaped_id", pa.string()),
            ("descriptor", pa.binary()),
            ("embedding", pa.binary()),
            ("metadata", pa.string()),
            ("facts", pa.string()),
            ("file", pa.string()),
            ("terms", pa.list_(pa.string())),
            ("number_keys", pa.list_(pa.string())),
            ("number_values", pa.list_(pa.int64())),
        ]
        for label, space in spaces.items():
            fields.append((vector_column(label), pa.list_(pa.float32(), space.dimension)))
            fields.append((record_column(label), pa.binary(space.record_size)))
        self.client.create_table(name, schema=pa.schema(fields, {MARK: mark}))

    def open(self, name: str, spaces: Mapping[str, Space]) -> Table:
        return LanceTable(self.client.open_table(name), list(spaces))

    def drop(self, name: str) -> None:
        self.client.drop_table(name)


class LanceTable(Table):
    batch_bytes = 128 << 20
    batch_rows = _FRAGMENT
    never_short = True  # Lance filters first, and probes further until it has enough

    def __init__(self, table: Any, spaces: list[str]) -> None:
        self._table = table
        self._schema = table.schema
        self._spaces = spaces

    @property
    def latest(self) -> Any:
        """Left alone, a handle never sees what others write."""
        self._table.checkout_latest()
        return self._table

    def write(self, columns: Columns) -> None:
        # Through the index on `id`, a merge reads every column of the rows not yet in that index.
        merge = self.latest.merge_insert("id").use_index(False).when_matched_update_all()
        self._tidy(merge.when_not_matched_insert_all().execute(self.arrow(columns)).version)

    def patch(self, columns: Columns) -> None:
        merge = self.latest.merge_insert("id").when_matched_update_all()
        self._tidy(merge.execute(self.arrow(columns)).version)

    def remove(self, keys: list[str]) -> None:
        self._tidy(self.latest.delete(_among(keys)).version)

    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        query = self.latest.search().where(_among(keys)).select(list(names))
        return query.limit(None).to_arrow().to_pydict()

    def count(self, where: Predicate | None) -> int:
        return self.latest.count_rows(_sql(where) if where else None)

    def pages(self, where: Predicate | None, names: Sequence[str]) -> Iterator[Columns]:
        query = self.latest.search().select(list(names)).limit(None)
        query = query.where(_sql(where)) if where else query
        return (batch.to_pydict() for batch in query.to_batches(PAGE))

    def nearest(
        self, space: str, vector: Floats, size: int, where: Predicate | None, names: Sequence[str]
    ) -> Columns:
        query = self.latest.search(vector, vector_column(space)).distance_type("dot")
        query = query.search_effort(SEARCH_EFFORT).select([*names, "_distance"]).limit(size)
        query = query.where(_sql(where), prefilter=True) if where else query
        return query.to_arrow().select(names).to_pydict()

    def settle(self) -> None:
        self._tidy(unindexed=_FRAGMENT // 4)

    def arrow(self, columns: Columns) -> pa.Table:
        if numbers := columns.get("numbers"):
            columns = columns | {
                "number_keys": [list(row) for row in numbers],
                "number_values": [list(row.values()) for row in numbers],
            }
        fields = [field for field in self._schema if field.name in columns]
        arrays = [_array(columns[field.name], field.type) for field in fields]
        return pa.table(arrays, schema=pa.schema(fields))

    def _tidy(self, version: int = 1, unindexed: int = 8 * _FRAGMENT) -> None:
        """LanceDB neither indexes new rows nor merges small files unless it is told to."""
        table = self._table
        try:
            if (rows := table.count_rows()) >= INDEX_FROM:
                self._train(rows)
            behind = max((index.num_unindexed_rows for index in table.list_indices()), default=0)
            if version % _TIDY_EVERY == 0 or behind >= unindexed:
                options = {"target_rows_per_fragment": _FRAGMENT}
                table.optimize(cleanup_older_than=timedelta(hours=1), compaction_options=options)
        except RuntimeError as error:
            if "conflict" not in str(error).lower():  # another writer is doing the same
                raise

    def _train(self, rows: int) -> None:
        """A vector index's name ends in the number of rows that it was trained on."""
        table = self._table
        indexes = {index.columns[0]: index.name for index in table.list_indices()}
        for column, config in (("id", BTree()), ("terms", LabelList())):
            if column not in indexes:
                table.create_index(column, config=config)
        for column in map(vector_column, self._spaces):
            old = indexes.get(column)
            trained = re.search(r"_on_(\d+)$", old or "")
            if old is None or (trained and rows >= _RETRAIN_AT * int(trained[1])):
                table.create_index(column, config=vector_index(rows), name=f"{column}_on_{rows}")
                if old:
                    table.drop_index(old)


def vector_index(rows: int) -> IvfFlat:
    """Not LanceDB's default, IVF-PQ, whose coarse codes lose a quarter of the neighbors."""
    return IvfFlat("dot", num_partitions=round(rows**0.5 / 2), max_iterations=10, sample_rate=64)


def _array(values: Any, type_: pa.DataType) -> pa.Array:
    if isinstance(values, np.ndarray):
        return pa.FixedSizeListArray.from_arrays(values.ravel(), type=type_)
    return pa.array(values, type_)


def _among(keys: list[str]) -> str:
    return f"id IN ({_literals(keys)})"


def _literals(texts: list[str]) -> str:
    return ", ".join("'" + text.replace("'", "''") + "'" for text in texts)


def _sql(where: Predicate) -> str:
    match where:
        case Joined(operator, parts):
            return balanced(operator, [_sql(part) for part in parts])
        case Terms(tokens):
            test = f"array_has_any(terms, [{_literals(tokens)}])"
        case Keys(keys):
            test = _among(keys)
        case Between(token, low, high):
            position = f"CAST(array_position(number_keys, '{token}') AS BIGINT)"
            number = f"array_element(number_values, {position})"
            test = f"array_has(number_keys, '{token}') AND {number} BETWEEN {low} AND {high}"
    return f"(NOT ({test}))" if where.negated else f"({test})"
