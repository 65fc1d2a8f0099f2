"""The pictures and descriptors that a caller hands to `Collection.add`."""

import os
from typing import Any

from proxhist_index.ingest.describing import Job
from proxhist_index.ingest.pipeline import ingest
from proxhist_index.ingest.report import AddReport
from proxhist_index.ingest.run import Run
from proxhist_index.ingest.stamps import PINNED, Stamp
from proxhist_index.inputs import (
    clean_id,
    clean_metadata,
    cleaned,
    several_pictures,
    zipped,
)
from proxhist_plugin import Extractor, UsageError
from proxhist_plugin.descriptor import as_descriptor
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.store import Row


def add_given(
    run: Run, images: Any, ids: Any, metadata: Any, workers: int | None, order: ChannelOrder
) -> AddReport:
    """A column that has a length is checked at once, and any other as it is read."""
    paired = ids is not None or metadata is not None
    columns = {"images": several_pictures(images, "images", ordered=paired)}
    if ids is not None:
        columns["ids"] = cleaned(ids, "ids", clean_id)
    if metadata is not None:
        columns["metadata"] = cleaned(metadata, "metadata", clean_metadata)
    report, fex = AddReport([], {}), run.collection.extractor

    def write(jobs: list[Job]) -> None:
        run.save(jobs)
        report.added.extend(job.row.id for job in jobs if not job.error)
        report.failed.update({job.row.id: job.error for job in jobs if job.error})

    ingest(run, (_job(fex, row) for row in zipped(columns)), write, workers, channel_order=order)
    return report


def _job(fex: Extractor, given: dict[str, Any]) -> Job:
    image, id_, metadata = given["images"], given.get("ids"), given.get("metadata", {})
    if isinstance(image, str | os.PathLike):
        path = os.path.abspath(os.fsdecode(image))  # noqa: PTH100
        stamp = Stamp(mark=PINNED, uri="" if id_ in (None, path) else path)
        return Job(Row(id_ or clean_id(path), b"", metadata), path, stamp)
    if id_ is None:
        raise UsageError(f"only a path is its own id; for a {type(image).__name__}, pass ids=")
    if descriptor := as_descriptor(image):
        fex.unpack([descriptor])
        return Job(Row(id_, descriptor.to_bytes(), metadata))
    return Job(Row(id_, b"", metadata), image)
