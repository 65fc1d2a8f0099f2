"""Tables as release 0.1.0 wrote them, made with each host's own client.

A row is a dict of `id`, `escaped_id`, `descriptor`, `metadata` and `file`. Its vectors, records,
terms and numbers are filler of the right types, since a migration must make them anew.
"""

import base64
import hashlib
import json
import uuid

TEXTS = ("escaped_id", "metadata", "file")
SPACES = {"summary": [128, 804], "colors": [115, 280]}
HEADER = {"extractor": "proxhist", "format_version": 1, "settings": {}, "summary_version": "old"}
NOTES_SPACES = {"unused": [2, 1]}
NOTES_HEADER = {"extractor": "notes", "format_version": 1, "settings": {}, "summary_version": "1"}


def write_collection(database, host, name, rows, notes):
    entries = [
        {"id": f"note:{key}", "descriptor": json.dumps(note).encode(), "metadata": "{}"}
        for key, note in notes.items()
    ]
    for table, header, spaces, given in [
        (name, HEADER, SPACES, rows),
        (f"{name}__notes", NOTES_HEADER, NOTES_SPACES, entries),
    ]:
        mark = {"proxhist": 1, "collection": name, "header": header, "spaces": spaces}
        filled = [{"escaped_id": "", "file": "", **row, **_filler(spaces)} for row in given]
        WRITERS[host](database.client, table, json.dumps(mark | {"version": "0"}), spaces, filled)


def _filler(spaces):
    vectors = {f"{space}_vector": [0.5] * sizes[0] for space, sizes in spaces.items()}
    return vectors | {f"{space}_record": bytes(sizes[1]) for space, sizes in spaces.items()}


def _as_text(row):
    return {k: base64.b64encode(v).decode() if isinstance(v, bytes) else v for k, v in row.items()}


def _lancedb(client, name, mark, spaces, rows):
    import pyarrow as pa

    fields = [
        pa.field("id", pa.string(), False, {"lance-schema:unenforced-primary-key": "true"}),
        *((text, pa.string()) for text in TEXTS),
        ("descriptor", pa.binary()),
        ("terms", pa.list_(pa.string())),
        ("number_keys", pa.list_(pa.string())),
        ("number_values", pa.list_(pa.float64())),
    ]
    for space, (dimension, size) in spaces.items():
        fields.append((f"{space}_vector", pa.list_(pa.float32(), dimension)))
        fields.append((f"{space}_record", pa.binary(size)))
    schema = pa.schema(fields, {"proxhist": mark})
    rows = [row | {"terms": [], "number_keys": [], "number_values": []} for row in rows]
    client.create_table(name, schema=schema).add(pa.Table.from_pylist(rows, schema))


def _pgvector(connections, name, mark, spaces, rows):
    own = "".join(f", {s}_vector vector({n}), {s}_record bytea" for s, (n, _) in spaces.items())
    with connections.cursor(write=True) as cursor:
        cursor.execute(f"""
            CREATE TABLE {name} (
                id text COLLATE "C" PRIMARY KEY, escaped_id text, metadata json, file text,
                terms text[] COLLATE "C", numbers jsonb, descriptor bytea {own});
            COMMENT ON TABLE {name} IS '{mark}'
        """)
        places = ", ".join(f"%({column})s" for column in rows[0])
        cursor.executemany(f"INSERT INTO {name} ({', '.join(rows[0])}) VALUES ({places})", rows)


def _qdrant(client, name, mark, spaces, rows):
    from qdrant_client import models

    sizes = {
        f"{space}_vector": models.VectorParams(size=dimension, distance="Dot")
        for space, (dimension, _) in spaces.items()
    }
    client.create_collection(name, sizes, metadata={"proxhist": mark})
    hashes = [hashlib.blake2b(row["id"].encode(), digest_size=16).hexdigest() for row in rows]
    vectors = {column: [row.pop(column) for row in rows] for column in sizes}
    payloads = [_as_text(row) | {"terms": [], "numbers": []} for row in rows]
    ids = [str(uuid.UUID(text)) for text in hashes]
    client.upsert(name, models.Batch(ids=ids, vectors=vectors, payloads=payloads))


def _chroma(client, name, mark, spaces, rows):
    rows, (first, *others) = list(map(_as_text, rows)), spaces
    options = {"configuration": {"hnsw": {"space": "ip"}}, "embedding_function": None}
    main = client.create_collection(
        name, metadata={"proxhist": mark, "first_space": first}, **options
    )
    sides = {
        s: client.create_collection(f"{name}__{main.id.hex[:12]}_{s}", **options) for s in others
    }
    for space, collection in (sides | {first: main}).items():
        collection.add(
            [row["id"] for row in rows],
            [row[f"{space}_vector"] for row in rows],
            [{key: row[key] for key in (*TEXTS, f"{space}_record")} for row in rows],
            uris=[f"data:;base64,{row['descriptor']}" for row in rows] if space == first else None,
        )


def _milvus(client, name, mark, spaces, rows):
    from pymilvus import DataType

    schema, index = client.create_schema(), client.prepare_index_params()
    schema.add_field("id", DataType.VARCHAR, is_primary=True, max_length=2048)
    for column in (*TEXTS, "descriptor", "terms", *(f"{space}_record" for space in spaces)):
        schema.add_field(column, DataType.VARCHAR, max_length=65_535)
    for space, (dimension, _) in spaces.items():
        schema.add_field(f"{space}_vector", DataType.FLOAT_VECTOR, dim=dimension)
        index.add_index(f"{space}_vector", "HNSW", f"{space}_vector", metric_type="IP")
    client.create_collection(name, schema=schema, index_params=index, properties={"proxhist": mark})
    escapes = str.maketrans({"%": "%25", '"': "%22", "\\": "%5C"})
    client.insert(
        name, [_as_text(r) | {"id": r["id"].translate(escapes), "terms": ""} for r in rows]
    )


WRITERS = {
    "lancedb": _lancedb,
    "pgvector": _pgvector,
    "qdrant": _qdrant,
    "chroma": _chroma,
    "milvus": _milvus,
}
