"""The columns that every host keeps, and how rows turn into them and back.

No host takes every string: some refuse NUL, lone surrogates or long keys, and two take filters only
as text. So the user's text reaches a host as ASCII JSON or as a hash, but for ordinary ids.
"""

import binascii
import functools
import hashlib
import json
import struct
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from proxhist_plugin import filters
from proxhist_plugin.extractor import Floats
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import Batch, Row, RowInfo

# id              the row's key: see `key_of`
# escaped_id      the id as JSON if it is not its own key, or else ""
# descriptor      bytes
# embedding       bytes, empty for none
# metadata        JSON
# facts           JSON
# file            JSON, or "" for none
# terms           a list with the `token` of each of `filters.terms`
# numbers         the `ordinal` of each of `filters.numbers`, under the `token` of its name
# SPACE_vector    one float32 array of (n, dimension); never read back
# SPACE_record    bytes
Columns = dict[str, Any]

LAYOUT = 2  # of these columns, the marks and the notes table
# Layout 1 had `numbers` too, in another form. Its rows are read only to be copied, so its filter
# columns are never used; a notes table stays in the layout that it was made in.
NOT_IN_LAYOUT_1 = ("facts", "embedding", "numbers")

IDENTITY = ("id", "escaped_id")
INFO = (*IDENTITY, "metadata", "facts")
WHOLE_ROW = (*INFO, "descriptor", "embedding", "file")

UNUSED = "unused"  # the one space of a table that is never searched

_LONGEST_KEY = 512  # bytes; PostgreSQL's B-tree stops at about 2,700
_HASHED = "#id:"
_NEARLY_ZERO = 1e-7


def digest(text: str) -> str:
    """128 bits of hash, as 32 hexadecimal digits."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


@functools.lru_cache(4096)
def token(text: str) -> str:
    """64 bits of hash. A row holds dozens of these, and Milvus reads them all for each filter."""
    return digest(text)[:16]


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
    return column in ("descriptor", "embedding") or column.endswith("_record")


def encode_rows(batch: Batch) -> Columns:
    rows = batch.rows
    keys = [key_of(row.id) for row in rows]
    columns: Columns = {
        "id": keys,
        "escaped_id": [
            "" if row.id == key else json.dumps(row.id) for row, key in zip(rows, keys, strict=True)
        ],
        "descriptor": [row.descriptor for row in rows],
        "embedding": [row.embedding or b"" for row in rows],
        "facts": [json.dumps(row.facts) for row in rows],
        **encode_metadata([row.metadata for row in rows], [row.facts for row in rows]),
        **encode_files([row.file for row in rows]),
    }
    for space, data in batch.spaces.items():
        columns[vector_column(space)] = without_zeros(data.vectors, keys)
        columns[record_column(space)] = [record.tobytes() for record in data.records]
    return columns


def without_zeros(vectors: Floats, keys: Sequence[str]) -> Floats:
    """Each zero vector becomes a random one, too short to be near any query.

    Thousands of equal vectors would close in a graph index's search, so that it never reaches the
    rows that get a real vector later, and would give k-means nothing to train on.
    """
    zero = ~vectors.any(axis=1, keepdims=True)
    if not zero.any():
        return vectors
    noise = np.random.default_rng(int(digest(keys[0]), 16)).standard_normal(vectors.shape, "f4")
    return np.where(zero, _NEARLY_ZERO * noise, vectors)


def encode_metadata(metadata: Sequence[Metadata], facts: Sequence[Metadata]) -> Columns:
    """The columns that change with a row's metadata."""
    rows = list(map(filters.fields, metadata, facts))
    return {
        "metadata": [json.dumps(one) for one in metadata],
        "terms": [list(map(token, filters.terms(row))) for row in rows],
        "numbers": [
            {token(name): ordinal(number) for name, number in filters.numbers(row).items()}
            for row in rows
        ],
    }


def encode_files(files: Sequence[str | None]) -> Columns:
    return {"file": ["" if file is None else json.dumps(file) for file in files]}


def decode_info(columns: Columns, positions: Iterable[int]) -> list[RowInfo]:
    keys, escaped, metadata, facts = (columns[name] for name in INFO)
    return [
        RowInfo(id_of(keys[n], escaped[n]), json.loads(metadata[n]), json.loads(facts[n]))
        for n in positions
    ]


def decode_rows(columns: Columns) -> list[Row]:
    count = len(columns["id"])
    columns = {"facts": ["{}"] * count, "embedding": [b""] * count, **columns}  # for layout 1
    infos = decode_info(columns, range(count))
    parts = zip(infos, columns["descriptor"], columns["file"], columns["embedding"], strict=True)
    return [
        Row(id_, data or b"", metadata, json.loads(file or "null"), facts, embedding or None)
        for (id_, metadata, facts), data, file, embedding in parts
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
        decode = _descriptor_bytes if name == "descriptor" else binascii.a2b_base64
        columns[name] = list(map(decode, columns[name]))
    return columns


def _descriptor_bytes(text: str) -> bytes:
    """Empty if it is damaged, so that its row can still be read, mended and removed."""
    try:
        return binascii.a2b_base64(text)
    except ValueError:
        return b""
