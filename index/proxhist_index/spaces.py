"""The spaces that a collection can be searched in, given its extractor."""

from collections.abc import Mapping, Sequence

import numpy as np

from proxhist_plugin import Descriptor, Extractor
from proxhist_plugin.store import Header, Projection, Schema, Space

SUMMARY = "summary"


def project(fex: Extractor, descriptors: Sequence[Descriptor]) -> dict[str, Projection]:
    """Each descriptor's vector and record, in every space that the extractor allows."""
    records = fex.records(descriptors)
    return {SUMMARY: Projection(fex.summarize(records), records)}


def schema_of(fex: Extractor) -> Schema:
    """What a store must keep for this extractor."""

    def project_bytes(stored: Sequence[bytes]) -> Mapping[str, Projection]:
        return project(fex, [Descriptor.from_bytes(data) for data in stored])

    header = Header(fex.name, fex.format_version, fex.setting_values(), fex.summary_version)
    record_size = fex.prepare(np.zeros(0, fex.layout)).shape[1]
    return Schema(header, {SUMMARY: Space(fex.summary_length, record_size)}, project_bytes)
