"""Rows in, rows out: the store seam's operations on one table, in batches that its host takes."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from proxhist_adapters.hosts.columns import (
    IDENTITY,
    INFO,
    LAYOUT,
    NOT_IN_LAYOUT_1,
    WHOLE_ROW,
    Columns,
    decode_info,
    decode_rows,
    encode_files,
    encode_metadata,
    encode_rows,
    id_of,
    key_of,
    record_column,
    token,
)
from proxhist_adapters.hosts.conditions import Joined, Keys, Predicate, predicate_of
from proxhist_adapters.hosts.table import Table
from proxhist_plugin.extractor import Floats
from proxhist_plugin.filters import Filter, Metadata, Range
from proxhist_plugin.store import Batch, Candidates, Row, RowInfo, Schema

_KEYS_A_CALL = 1024
# From this size on, a shortlist comes without ids and metadata: a second query for those of the
# winners then takes less time than sending them all.
_LONG_SHORTLIST = 500


class TableRows:
    """Each method does what the `Store` method of its name promises."""

    def __init__(self, table: Table, schema: Schema, layout: int = LAYOUT) -> None:
        self.table = table
        self.schema = schema
        self._absent = NOT_IN_LAYOUT_1 if layout == 1 else ()
        self._whole_row = [name for name in WHOLE_ROW if name not in self._absent]

    def upsert(self, batch: Batch) -> None:
        fixed = sum(4 * s.dimension + s.record_size for s in self.schema.spaces.values())
        sizes = [fixed + len(row.descriptor) + len(row.embedding or b"") for row in batch.rows]
        columns = {n: values for n, values in encode_rows(batch).items() if n not in self._absent}
        for part in self._batches(columns, sizes):
            self.table.write(part)

    def update(
        self,
        ids: Sequence[str],
        metadata: Sequence[Metadata] | None,
        files: Sequence[str | None] | None,
    ) -> None:
        if metadata is None and files is None:
            return
        keys = [key_of(id_) for id_ in ids]
        facts: dict[str, str] = {}
        for found in self._lookup(keys, ["id", "facts"]):
            facts.update(zip(found["id"], found["facts"], strict=True))
        known = [n for n, key in enumerate(keys) if key in facts]
        columns: Columns = {"id": [keys[n] for n in known]}
        if metadata is not None:
            kept = [json.loads(facts[key]) for key in columns["id"]]
            columns |= encode_metadata([metadata[n] for n in known], kept)
        if files is not None:
            columns |= encode_files([files[n] for n in known])
        for part in self._batches(columns, [0] * len(known)):
            self.table.patch(part)

    def delete(self, ids: Sequence[str]) -> int:
        removed = 0
        for keys in _chunks([key_of(id_) for id_ in ids], self.table.batch_rows):
            removed += len(self.table.lookup(keys, ["id"])["id"])
            self.table.remove(keys)  # all of them: an interrupted write may have left half a row
        return removed

    def get(self, ids: Sequence[str]) -> list[Row | None]:
        pages = self._lookup([key_of(id_) for id_ in ids], self._whole_row)
        rows = {row.id: row for page in pages for row in decode_rows(page)}
        return [rows.get(id_) for id_ in ids]

    def count(self, where: Filter = ()) -> int:
        return self.table.count(predicate_of(where))

    def scan(self, where: Filter = ()) -> Iterator[list[Row]]:
        return map(decode_rows, self._pages(where, self._whole_row))

    def info_pages(self, where: Filter) -> Iterator[list[RowInfo]]:
        return map(_infos, self._pages(where, INFO))

    def browse(self, key: str, where: Filter, offset: int, limit: int) -> list[RowInfo] | None:
        """None if the host cannot sort."""
        tokens = [token(Range(key, 0, 0, of_dates).name) for of_dates in (False, True)]
        page = self.table.greatest(tokens, predicate_of(where), offset, limit, INFO)
        return None if page is None else _infos(page)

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

    def shortlist(self, spaces: Sequence[str], vector: Floats, size: int, where: Filter) -> Columns:
        """What `candidates` takes, for the rows nearest to `vector` in the first of `spaces`."""
        names = self._candidate_columns(spaces, with_info=size < _LONG_SHORTLIST)
        found = self._nearest(spaces[0], vector, size, predicate_of(where), names)
        length = len(found["id"])
        if length < size and not self.table.never_short and self.count(where) > length:
            return self._nearest_by_scan(spaces[0], vector, size, where, names)
        return found

    def record_pages(self, spaces: Sequence[str], where: Filter) -> Iterator[Columns]:
        """What `candidates` takes, for every matching row."""
        return self._pages(where, self._candidate_columns(spaces, with_info=True))

    def candidates(self, spaces: Sequence[str], found: Columns) -> Candidates:
        def fetch(positions: Sequence[int]) -> list[RowInfo | None]:
            if "metadata" in found:
                return list(decode_info(found, positions))
            keys = [found["id"][n] for n in positions]
            rows: dict[str, RowInfo] = {}
            for page in self._lookup(keys, INFO):
                rows.update(zip(page["id"], _infos(page), strict=True))
            return [rows.get(key) for key in keys]

        records = {
            space: np.frombuffer(bytearray().join(found[record_column(space)]), np.uint8).reshape(
                len(found["id"]), self.schema.spaces[space].record_size
            )
            for space in spaces
        }
        return Candidates(records, fetch)

    def _candidate_columns(self, spaces: Sequence[str], *, with_info: bool) -> list[str]:
        light = INFO if with_info and not self.table.keeps_records_apart else ["id"]
        return [*light, *map(record_column, dict.fromkeys(spaces))]

    def _nearest(
        self, space: str, vector: Floats, size: int, where: Predicate | None, names: Sequence[str]
    ) -> Columns:
        """Where the host caps a result, each further query leaves out the rows found so far."""
        found = page = self.table.nearest(space, vector, size, where, names)
        while len(page["id"]) == self.table.most_results and len(found["id"]) < size:
            others = Keys(found["id"], negated=True)
            rest = Joined("and", [where, others]) if where else others
            page = self.table.nearest(space, vector, size - len(found["id"]), rest, names)
            found = {name: found[name] + page[name] for name in names}
        return found

    def _nearest_by_scan(
        self, space: str, vector: Floats, size: int, where: Filter, names: Sequence[str]
    ) -> Columns:
        """For a graph index that lost its way among rows that a filter hides, or equal ones."""
        best: list[tuple[object, ...]] = []
        for page in self._pages(where, list(dict.fromkeys([*names, *self._whole_row]))):
            distances = -self.schema.derive(decode_rows(page)).spaces[space].vectors @ vector
            best = sorted([*best, *zip(distances.tolist(), *map(page.get, names), strict=True)])
            del best[size:]
        return {name: [row[n] for row in best] for n, name in enumerate(names, 1)}

    def _pages(self, where: Filter, names: Sequence[str]) -> Iterator[Columns]:
        return (page for page in self.table.pages(predicate_of(where), names) if page["id"])

    def _lookup(self, keys: list[str], names: Sequence[str]) -> Iterator[Columns]:
        chunks = _chunks(list(dict.fromkeys(keys)), self.table.most_results)
        return (self.table.lookup(chunk, names) for chunk in chunks)

    def _batches(self, columns: Columns, sizes: list[int]) -> Iterator[Columns]:
        """`sizes` are the rows' bytes, apart from their metadata and facts."""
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


def _infos(page: Columns) -> list[RowInfo]:
    return decode_info(page, range(len(page["id"])))


def _chunks(keys: list[str], most: int) -> Iterator[list[str]]:
    step = min(most, _KEYS_A_CALL)
    return (keys[start : start + step] for start in range(0, len(keys), step))
