"""A Ray Data stage: a manifest's pictures are described across a cluster."""

import json
import os
import pickle
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from proxhist_adapters.hosts.address import parse_address
from proxhist_adapters.manifest.fetching import Fetcher
from proxhist_index import Collection
from proxhist_index.embeddings import own_embedding, plugin_embedding
from proxhist_index.ingest.describing import describe
from proxhist_index.ingest.report import IndexReport, Skipped
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.sources.archives.contents import header_fields
from proxhist_index.ingest.sources.archives.transfer import store_pages
from proxhist_index.ingest.sources.manifests import Manifest, ManifestLine
from proxhist_index.schema import schema_of
from proxhist_plugin import (
    CollectionError,
    Embedder,
    Extractor,
    MissingExtraError,
    UsageError,
    get_embedder,
    get_extractor,
)
from proxhist_plugin.describing import Describer
from proxhist_plugin.support.threads import in_batches

try:
    import pyarrow as pa
    import ray.data
    from pyarrow.fs import FileSelector

    from proxhist_index.ingest.sources.archives.parquet import locate, page_of, table_of
except ImportError as error:
    raise MissingExtraError("The Ray stage", "ray") from error

ROWS_PER_TASK = 512

StorageOptions = dict[str, Any] | None


def describe_manifest(
    manifest: str | os.PathLike[str],
    extractor: Extractor | None = None,
    storage_options: StorageOptions = None,
    embedding: str | Embedder | None = None,
) -> Any:
    """A lazy `ray.data.Dataset` with a row for each of the manifest's: a descriptor or an error."""
    embedder = get_embedder(embedding) if isinstance(embedding, str) else embedding
    return _described(Manifest(manifest), extractor or get_extractor(), embedder, storage_options)


def _described(
    manifest: Manifest, fex: Extractor, embedder: Embedder | None, storage_options: StorageOptions
) -> Any:
    lines = (pickle.dumps(_storable(line)) for line in manifest)
    blocks = [pa.table({"line": some}) for some in in_batches(lines, ROWS_PER_TASK)]
    if not blocks:
        raise UsageError(f"{manifest.table.path} lists no pictures")
    embedding = own_embedding(manifest.dimension) if manifest.dimension else None
    if embedder and embedding:
        raise UsageError(
            f"{manifest.table.path} has embeddings, so {embedder.name} cannot make any"
        )
    embedding = plugin_embedding(embedder) if embedder else embedding
    header = json.dumps(header_fields(schema_of(fex, embedding).header))

    def described(block: Any) -> Any:
        describer = Describer(fex, embedder)
        jobs = [pickle.loads(data).job() for data in block["line"].to_pylist()]
        for group in in_batches(Fetcher(1, storage_options).download(jobs), describer.batch_size):
            describe(describer, group)
        return table_of(jobs, header)

    return ray.data.from_blocks(blocks).map_batches(described, batch_format="pyarrow")


def to_parquet(
    manifest: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    extractor: Extractor | None = None,
    storage_options: StorageOptions = None,
    embedding: str | Embedder | None = None,
) -> None:
    """Describe the pictures into a new folder, which `proxhist import` reads.

    Ray names each file after its task, so a task that is retried overwrites its own.
    """
    filesystem, folder = locate(os.fspath(folder), storage_options)
    if filesystem.get_file_info(FileSelector(folder, allow_not_found=True)):
        raise UsageError(f"{folder} exists and is not empty: the rows of two runs would mix")
    dataset = describe_manifest(manifest, extractor, storage_options, embedding)
    dataset.write_parquet(folder, filesystem=filesystem, write_page_checksum=True)


def to_collection(
    manifest: str | os.PathLike[str],
    db: Any,
    extractor: Extractor | None = None,
    storage_options: StorageOptions = None,
    embedding: str | Embedder | None = None,
) -> IndexReport:
    """Describe the pictures into whatever `Collection.open` takes.

    The workers write to a server themselves. To a folder or through a client, this process does.
    Every write is an upsert by id, so a task that is retried stores no row twice.
    """
    with Collection.open(db, extractor=extractor, embedding=embedding) as collection:
        fex = extractor or collection.extractor
        lines = Manifest(manifest, Run(collection).own_dimension)
        dataset = _described(lines, fex, collection.embedder(), storage_options)
        if lines.dimension:
            collection.use_own_embeddings(lines.dimension)
        if not _is_server(db):
            tables = dataset.iter_batches(batch_size=None, batch_format="pyarrow")
            return store_pages(collection, map(page_of, tables))

    # Errors travel as data, since Ray would raise its own type around them.
    def write(table: Any) -> Any:
        try:
            with Collection.open(db, extractor=fex, create=False) as collection:
                outcome = asdict(store_pages(collection, [page_of(table)]))
        except CollectionError as error:
            outcome = {"error": str(error)}
        return pa.table({"outcome": [json.dumps(outcome)]})

    written = dataset.map_batches(write, batch_format="pyarrow")
    return _total(json.loads(row["outcome"]) for row in written.iter_rows())


def _is_server(db: Any) -> bool:
    """LanceDB is files wherever it lies, and its writers would only conflict."""
    if not (isinstance(db, str) and "://" in db):
        return False
    address = parse_address(db)
    return address.scheme != "lancedb" and bool(address.server) and address.folder is None


def _total(outcomes: Iterator[dict[str, Any]]) -> IndexReport:
    total = IndexReport()
    for outcome in outcomes:
        if "error" in outcome:
            raise CollectionError(outcome["error"])
        total.added += outcome["added"]
        total.updated += outcome["updated"]
        total.unchanged += outcome["unchanged"]
        total.skipped += [Skipped(**each) for each in outcome["skipped"]]
        total.dropped_embeddings += outcome["dropped_embeddings"]
    return total


def _storable(line: ManifestLine) -> ManifestLine:
    id_, uri = (text.encode(errors="backslashreplace").decode() for text in line[:2])
    if (id_, uri) == line[:2]:
        return line
    return ManifestLine(id_, uri, {}, "its id or URI is not Unicode text, which Arrow cannot hold")
