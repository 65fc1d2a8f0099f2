"""Described pictures as Arrow tables, which the Ray stage makes and `import` reads as Parquet."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.report import Skipped
from proxhist_index.ingest.sources.archives.contents import (
    PAGE_ROWS,
    Page,
    parse_header,
    parse_json,
    parse_row,
)
from proxhist_plugin import CollectionError, MissingExtraError
from proxhist_plugin.embedder import STORED
from proxhist_plugin.store import Header

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from pyarrow import fs
except ImportError as error:
    raise MissingExtraError("Parquet", "parquet") from error

# The header is a column, which costs nothing once encoded, since Ray and other engines do not
# keep a schema's metadata.
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "uri": pa.string(),
        "metadata": pa.string(),
        "descriptor": pa.binary(),
        "file": pa.string(),
        "error": pa.string(),
        "header": pa.string(),
        "facts": pa.string(),
        "embedding": pa.list_(pa.float32()),
    }
)
_SINCE_VERSION_2 = {"facts", "embedding"}


def table_of(jobs: Iterable[Job], header: str) -> Any:
    """A row for each described job: with its descriptor, or with its error."""
    rows = [
        {"id": job.row.id, "uri": job.name, "metadata": json.dumps(job.row.metadata)}
        | {"descriptor": job.row.descriptor or None, "file": job.row.file, "header": header}
        | {"error": job.error and job.error.reason, "facts": json.dumps(job.row.facts)}
        | {"embedding": np.frombuffer(job.row.embedding, STORED) if job.row.embedding else None}
        for job in jobs
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def page_of(table: Any) -> Page:
    """The rows of a table or record batch. Those with an error are the skipped."""
    rows, skipped = [], []
    names = ("id", "uri", "metadata", "descriptor", "file", "error", "facts")
    columns = (*(table[name].to_pylist() for name in names), table["embedding"])
    for id_, uri, metadata, descriptor, file, error, facts, vector in zip(*columns, strict=True):
        if error is None:
            metadata, facts = parse_json(metadata), parse_json(facts or "{}")
            vector = np.asarray(vector.values, STORED).tobytes() if vector.is_valid else None
            rows.append(parse_row(id_, descriptor, metadata, file, facts, vector))
        else:
            skipped.append(Skipped(uri, error))
    return Page(rows, skipped=skipped)


def read_parquet(source: str) -> tuple[Header, Iterator[Page]]:
    """Read a file, or all the files of a folder, here or under `s3://`."""
    filesystem, paths = _list_files(source)

    def batches() -> Iterator[Any]:
        for path in paths:
            with (
                _reading(path),
                pq.ParquetFile(
                    path, filesystem=filesystem, page_checksum_verification=True, pre_buffer=False
                ) as file,
            ):
                absent = set(SCHEMA.names) - set(file.schema_arrow.names)
                if absent and absent != _SINCE_VERSION_2:
                    first_absent = min(absent, key=SCHEMA.names.index)
                    raise CollectionError(f"{path} has no column {first_absent!r}")
                present = [name for name in SCHEMA.names if name not in absent]
                for batch in file.iter_batches(PAGE_ROWS, columns=present):
                    batch.validate(full=True)
                    for name in absent:
                        batch = batch.append_column(name, pa.nulls(len(batch)))
                    yield batch.select(SCHEMA.names).cast(SCHEMA)

    first = next(batches(), None)
    if first is None:
        raise CollectionError("it holds no Parquet file with a row")
    return parse_header(parse_json(first["header"][0].as_py())), map(page_of, batches())


def locate(place: str, storage_options: dict[str, Any] | None = None) -> tuple[Any, str]:
    """Arrow's file system for a path or an `s3://` prefix, and the path on it."""
    if not place.startswith("s3://"):
        return fs.LocalFileSystem(), str(Path(place).expanduser().absolute())
    try:
        from s3fs import S3FileSystem
    except ImportError as error:
        raise MissingExtraError("s3://", "s3") from error
    remote = S3FileSystem(**storage_options or {})
    remote.invalidate_cache()
    return fs.PyFileSystem(fs.FSSpecHandler(remote)), place.removeprefix("s3://")


def _list_files(source: str) -> tuple[Any, list[str]]:
    filesystem, source = locate(source)
    with _reading(source):
        if filesystem.get_file_info(source).is_file:
            return filesystem, [source]
        found = filesystem.get_file_info(fs.FileSelector(source, recursive=True))
    return filesystem, sorted(
        info.path
        for info in found
        if info.extension == "parquet" and info.is_file and not info.base_name.startswith(".")
    )


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except CollectionError:
        raise
    except Exception as error:  # Arrow's errors, and those of whatever it reads through
        raise CollectionError(f"{path} cannot be read ({' '.join(str(error).split())})") from error
