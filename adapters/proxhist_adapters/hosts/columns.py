"""The columns that every host keeps, and how rows and filters turn into them.

No host takes every string: some refuse NUL, lone surrogates or long keys, and two take filters only
as text. So the user's text reaches a host as ASCII JSON or as a hash, but for ordinary ids.
"""

import binascii
import functools
import hashlib
import json
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from proxhist_plugin import filters
from proxhist_plugin.filters import Filter, Metadata, OneOf, Range
from proxhist_plugin.store import Projection, Row

# id              the row's key: see `key_of`
# escaped_id      the id as JSON if it is not its own key, or else ""
# descriptor      bytes
# metadata        JSON
# file            JSON, or "" for none
# terms           a list with a hash of each of `filters.terms`
# numbers         `filters.numbers`, under the hashes of their keys
# SPACE_vector    one float32 array of (n, dimension); never read back
# SPACE_record    bytes
Columns = dict[str, Any]

IDENTITY = ("id", "escaped_id")
TRUTH = (*IDENTITY, "descriptor", "metadata", "file")

_LONGEST_KEY = 512  # bytes; PostgreSQL's B-tree stops at about 2,700
_HASHED = "#id:"
LARGEST = 1e308  # beyond every number in `filters.numbers`, and finite for hosts that speak JSON


@dataclass(frozen=True, slots=True)
class Conditions:
    """A filter on `terms` and `numbers`. Its only text is hashes, in hexadecimal digits."""

    any_of: list[list[str]]  # a row has a term of each list; none is empty
    ranges: list[tuple[str, float, float]]  # key, low, high: finite and included

    def __bool__(self) -> bool:
        return bool(self.any_of or self.ranges)


def conditions_of(where: Filter) -> Conditions:
    return Conditions(
        [
            [digest(term) for term in condition.terms()] or [digest("no row has this term")]
            for condition in where
            if isinstance(condition, OneOf)
        ],
        [(digest(c.key), _finite(c.low), _finite(c.high)) for c in where if isinstance(c, Range)],
    )


def _finite(bound: float) -> float:
    return min(max(bound, -LARGEST), LARGEST) + 0.0


def digest(text: str) -> str:
    """128 bits of hash, as 32 hexadecimal digits."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


_recurring = functools.lru_cache(4096)(digest)


def ordinal(number: float) -> int:
    """An int64 that sorts as `number` does. A float that travels as JSON may lose its last bit."""
    magnitude: int = struct.unpack("<q", struct.pack("<d", abs(number)))[0]
    return -magnitude if number < 0 else magnitude


def key_of(id_: str) -> str:
    """The id itself, so that users can join on it, unless some host would refuse it."""
    plain = id_.isprintable() and 0 < len(id_.encode()) <= _LONGEST_KEY
    return id_ if plain and not id_.startswith(_HASHED) else _HASHED + digest(id_)


def id_of(key: str, escaped_id: str) -> str:
    return json.loads(escaped_id) if escaped_id else key


def vector_column(space: str) -> str:
    return f"{space}_vector"


def record_column(space: str) -> str:
    return f"{space}_record"


def is_binary(column: str) -> bool:
    return column == "descriptor" or column.endswith("_record")


def encode_rows(rows: Sequence[Row], projections: Mapping[str, Projection]) -> Columns:
    keys = [key_of(row.id) for row in rows]
    columns: Columns = {
        "id": keys,
        "escaped_id": [
            "" if row.id == key else json.dumps(row.id) for row, key in zip(rows, keys, strict=True)
        ],
        "descriptor": [row.descriptor for row in rows],
        **encode_metadata([row.metadata for row in rows]),
        **encode_files([row.file for row in rows]),
    }
    for space, projection in projections.items():
        columns[vector_column(space)] = projection.vectors
        columns[record_column(space)] = [record.tobytes() for record in projection.records]
    return columns


def encode_metadata(metadata: Sequence[Metadata]) -> Columns:
    return {
        "metadata": [json.dumps(one) for one in metadata],
        "terms": [[_recurring(term) for term in filters.terms(one)] for one in metadata],
        # Adding zero turns -0.0, which Arrow sorts below 0.0, into 0.0.
        "numbers": [
            {_recurring(key): value + 0.0 for key, value in filters.numbers(one).items()}
            for one in metadata
        ],
    }


def encode_files(files: Sequence[str | None]) -> Columns:
    return {"file": ["" if file is None else json.dumps(file) for file in files]}


def decode_rows(columns: Columns) -> list[Row]:
    return [
        Row(id_of(key, escaped), data, json.loads(metadata), json.loads(file) if file else None)
        for key, escaped, data, metadata, file in zip(*(columns[n] for n in TRUTH), strict=True)
    ]


def to_documents(columns: Columns) -> list[dict[str, Any]]:
    """One dict a row, with bytes in base64, for the hosts that have no binary type."""
    cells = [
        [binascii.b2a_base64(data, newline=False).decode() for data in values]
        if is_binary(name)
        else values
        for name, values in columns.items()
    ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def from_documents(documents: Iterable[Any], names: Sequence[str]) -> Columns:
    """These columns of what `to_documents` gave."""
    documents = list(documents)
    columns = {name: [document[name] for document in documents] for name in names}
    for name in filter(is_binary, names):
        columns[name] = [binascii.a2b_base64(text) for text in columns[name]]
    return columns
