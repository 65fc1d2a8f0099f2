"""Rows in, rows out: the store seam's operations on one table, in batches that its host takes."""

import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from proxhist_adapters.hosts.columns import (
    IDENTITY,
    TRUTH,
    Columns,
    conditions_of,
    decode_rows,
    encode_files,
    encode_metadata,
    encode_rows,
    id_of,
    key_of,
    record_column,
)
from proxhist_adapters.hosts.table import Table
from proxhist_plugin.extractor import Floats
from proxhist_plugin.filters import Filter, Metadata
from proxhist_plugin.store import Candidates, Projection, Row, Schema

_KEYS_A_CALL = 1024


class Rows:
    """Each method does what the `Store` method of its name promises."""

    def __init__(self, table: Table, schema: Schema) -> None:
        self.table = table
        self.schema = schema

    def upsert(self, rows: Sequence[Row], projections: Mapping[str, Projection]) -> None:
        fixed = sum(4 * s.dimension + s.record_size for s in self.schema.spaces.values())
        columns = encode_rows(rows, projections)
        for batch in self._batches(columns, [fixed + len(row.descriptor) for row in rows]):
            self.table.write(batch)

    def update(
        self,
        ids: Sequence[str],
        metadata: Sequence[Metadata] | None,
        files: Sequence[str | None] | None,
    ) -> None:
        if metadata is None and files is None:
            return
        keys = [key_of(id_) for id_ in ids]
        present = {key for found in self._lookup(keys, ["id"]) for key in found["id"]}
        known = [n for n, key in enumerate(keys) if key in present]
        columns: Columns = {"id": [keys[n] for n in known]}
        if metadata is not None:
            columns |= encode_metadata([metadata[n] for n in known])
        if files is not None:
            columns |= encode_files([files[n] for n in known])
        for batch in self._batches(columns, [0] * len(known)):
            self.table.patch(batch)

    def delete(self, ids: Sequence[str]) -> int:
        removed = 0
        for keys in _chunks([key_of(id_) for id_ in ids]):
            removed += len(self.table.lookup(keys, ["id"])["id"])
            self.table.remove(keys)  # all of them: an interrupted write may have left half a row
        return removed

    def get(self, ids: Sequence[str]) -> list[Row | None]:
        pages = self._lookup([key_of(id_) for id_ in dict.fromkeys(ids)], TRUTH)
        rows = {row.id: row for page in pages for row in decode_rows(page)}
        return [rows.get(id_) for id_ in ids]

    def count(self, where: Filter = ()) -> int:
        return self.table.count(conditions_of(where))

    def scan(self, where: Filter = ()) -> Iterator[list[Row]]:
        return map(decode_rows, self._pages(where, TRUTH))

    def files(self) -> dict[str, str]:
        return {
            id_of(key, escaped): json.loads(file)
            for page in self._pages((), [*IDENTITY, "file"])
            for key, escaped, file in zip(page["id"], page["escaped_id"], page["file"], strict=True)
            if file
        }

    def ids(self) -> set[str]:
        pages = self._pages((), IDENTITY)
        return {id_ for page in pages for id_ in map(id_of, page["id"], page["escaped_id"])}

    def shortlist(self, space: str, vector: Floats, size: int, where: Filter) -> Candidates:
        """One query. Ids and metadata come with it: a second round trip would cost more."""
        names = _candidate_columns(space)
        found = self.table.nearest(space, vector, size, conditions_of(where), names)
        length = len(found["id"])
        if length < size and not self.table.never_short and self.count(where) > length:
            found = self._nearest_by_scan(space, vector, size, where)
        return self._candidates(space, found)

    def scan_records(self, space: str, where: Filter) -> Iterator[Candidates]:
        pages = self._pages(where, _candidate_columns(space))
        return (self._candidates(space, page) for page in pages)

    def _nearest_by_scan(self, space: str, vector: Floats, size: int, where: Filter) -> Columns:
        """For a graph index that lost its way among rows that a filter hides, or equal ones."""
        names = _candidate_columns(space)
        best: list[tuple[object, ...]] = []
        for page in self._pages(where, [*names, "descriptor"]):
            distances = -self.schema.project(page["descriptor"])[space].vectors @ vector
            best = sorted([*best, *zip(distances.tolist(), *map(page.get, names), strict=True)])
            del best[size:]
        return {name: [row[n] for row in best] for n, name in enumerate(names, 1)}

    def _candidates(self, space: str, found: Columns) -> Candidates:
        def fetch(positions: Sequence[int]) -> list[tuple[str, Metadata] | None]:
            return [(id_of(keys[n], escaped[n]), json.loads(metadata[n])) for n in positions]

        keys, escaped, metadata = found["id"], found["escaped_id"], found["metadata"]
        records = np.frombuffer(bytearray().join(found[record_column(space)]), np.uint8)
        return Candidates(records.reshape(len(keys), self.schema.spaces[space].record_size), fetch)

    def _pages(self, where: Filter, names: Sequence[str]) -> Iterator[Columns]:
        return (page for page in self.table.pages(conditions_of(where), names) if page["id"])

    def _lookup(self, keys: list[str], names: Sequence[str]) -> Iterator[Columns]:
        return (self.table.lookup(chunk, names) for chunk in _chunks(keys))

    def _batches(self, columns: Columns, sizes: list[int]) -> Iterator[Columns]:
        """`sizes` are the rows' bytes, apart from their metadata."""
        if "metadata" in columns:
            parts = zip(sizes, columns["metadata"], columns["terms"], strict=True)
            sizes = [size + len(text) + 64 * len(terms) for size, text, terms in parts]
        ends = np.cumsum(sizes)
        start = 0
        while start < len(sizes):
            fitting = np.searchsorted(ends, ends[start] + self.table.batch_bytes, "right")
            stop = min(int(fitting), start + self.table.batch_rows)
            yield {name: values[start:stop] for name, values in columns.items()}
            start = stop


def _candidate_columns(space: str) -> list[str]:
    return [*IDENTITY, "metadata", record_column(space)]


def _chunks(keys: list[str]) -> Iterator[list[str]]:
    return (keys[start : start + _KEYS_A_CALL] for start in range(0, len(keys), _KEYS_A_CALL))
