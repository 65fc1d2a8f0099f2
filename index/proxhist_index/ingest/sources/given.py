"""What a caller hands to `Collection.add` and `Collection.update`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.pipeline import ingest
from proxhist_index.ingest.report import AddReport
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.stamps import PINNED, Stamp
from proxhist_index.ingest.workers import Workers
from proxhist_index.inputs import (
    clean_id,
    clean_metadata,
    cleaned,
    records,
    several_pictures,
    zipped,
)
from proxhist_plugin import AddError, Descriptor, DescriptorError, Extractor, ImageError, UsageError
from proxhist_plugin.descriptor import is_descriptor
from proxhist_plugin.embedder import STORED, embedding_bytes
from proxhist_plugin.store import Row, lacks_descriptor


class _DamagedDescriptors(AddError, DescriptorError):
    """A caller may catch either."""


def add_given(
    run: Run, workers: Workers, images: Any, ids: Any, metadata: Any, embeddings: Any
) -> AddReport:
    """A column that has a length is checked at once, and any other as it is read."""
    paired = any(column is not None for column in (ids, metadata, embeddings))
    images = several_pictures(images, "images", ordered=paired)
    columns, report = (
        {"images": images, **_columns(run, ids, metadata, embeddings)},
        AddReport([], {}),
    )

    def write(jobs: list[Job]) -> None:
        for job in jobs:
            if lacks_descriptor(job.row):
                _refuse(run.collection.extractor, job)
        run.save(jobs)
        report.added.extend(job.row.id for job in jobs if not job.error)
        report.failed.update({job.row.id: job.error for job in jobs if job.error})

    ingest(run, (_job(run, given) for given in zipped(columns)), workers, write)
    return report


def add_error(report: AddReport) -> AddError:
    has_damage = any(isinstance(e.__cause__, DescriptorError) for e in report.failed.values())
    return (_DamagedDescriptors if has_damage else AddError)(report.failed)


def update_given(run: Run, ids: Any, metadata: Any, embeddings: Any) -> None:
    """Everything is checked before anything changes."""
    if ids is None or (metadata is None and embeddings is None):
        raise UsageError("update takes ids, with their metadata, their embeddings or both")
    latest = {given["ids"]: given for given in zipped(_columns(run, ids, metadata, embeddings))}
    for id_ in latest.keys() - {id_ for rows in run.pages(latest) for id_ in rows}:
        raise UsageError(f"there is no id {id_!r} in {run.store.location}")
    if embeddings is None:
        run.store.update(list(latest), metadata=[given["metadata"] for given in latest.values()])
        return
    if vector := next(filter(None, (given["embeddings"] for given in latest.values())), None):
        run.accept_own(vector)

    def job(old: Row) -> Job:
        metadata, vector = (
            latest[old.id].get("metadata", old.metadata),
            latest[old.id]["embeddings"],
        )
        return Job(replace(old, metadata=metadata, embedding=vector), old=old)

    jobs = (job(old) for rows in run.pages(latest) for old in rows.values())
    ingest(run, jobs, Workers(run, None), run.save)


def _columns(run: Run, ids: Any, metadata: Any, embeddings: Any) -> dict[str, Iterable[Any]]:
    dimension = run.own_dimension

    def clean_embedding(given: Any) -> bytes | None:
        nonlocal dimension
        if given is None:
            return None
        vector = embedding_bytes(given, dimension)
        dimension = len(vector) // STORED.itemsize
        return vector

    columns = {
        "ids": (ids, clean_id),
        "metadata": (records(metadata), clean_metadata),
        "embeddings": (embeddings, clean_embedding),
    }
    return {
        name: cleaned(column, name, clean)
        for name, (column, clean) in columns.items()
        if column is not None
    }


def _job(run: Run, given: dict[str, Any]) -> Job:
    image, id_, metadata = given["images"], given.get("ids"), given.get("metadata", {})
    if vector := given.get("embeddings"):
        run.accept_own(vector)
    if isinstance(image, Mapping) and image.get("bytes") is None and image.get("path"):
        image = image["path"]  # as Hugging Face's datasets name a file
    if isinstance(image, str | os.PathLike):
        path = os.path.abspath(os.fsdecode(image))  # noqa: PTH100
        stamp = Stamp(mark=PINNED, uri="" if id_ in (None, path) else path)
        return Job(Row(id_ or clean_id(path), b"", metadata, embedding=vector), path, stamp)
    if id_ is None:
        raise UsageError(f"only a path is its own id; for a {type(image).__name__}, pass ids=")
    if is_descriptor(image):
        data = image.to_bytes() if isinstance(image, Descriptor) else bytes(image)
        return Job(Row(id_, data, metadata, embedding=vector))
    if image is None:
        image = ()  # so that it is skipped as any other thing that is no picture
    return Job(Row(id_, b"", metadata, embedding=vector), image)


def _refuse(fex: Extractor, job: Job) -> None:
    """Damage costs one row. Another extractor's descriptor means a wrong call, and stops it."""
    try:
        descriptor = Descriptor.from_bytes(job.row.descriptor)
    except DescriptorError as error:
        job.error = ImageError(job.row.id, str(error))
        job.error.__cause__ = error
    else:
        fex.unpack([descriptor])
