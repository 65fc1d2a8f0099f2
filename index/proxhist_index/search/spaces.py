"""The spaces that a collection can be searched in, given its extractor."""

from collections.abc import Mapping, Sequence

import numpy as np

from proxhist_plugin import Descriptor, Extractor
from proxhist_plugin.color import vectors
from proxhist_plugin.color.records import RECORD, color_records
from proxhist_plugin.store import Header, Projection, Schema, Space

SUMMARY = "summary"  # search by example
COLORS = "colors"  # search by color and arrangement, if the extractor has the capability


def project(fex: Extractor, descriptors: Sequence[Descriptor]) -> dict[str, Projection]:
    """Each descriptor's vector and record, in every space that the extractor allows."""
    measurements = fex.unpack(descriptors)
    records = fex.prepare(measurements)
    projections = {SUMMARY: Projection(fex.summarize(records), records)}
    if "colors" in fex.capabilities():
        records = color_records(fex.require("colors").compositions(measurements))
        projections[COLORS] = Projection(vectors.color_vectors(records), records)
    return projections


def schema_of(fex: Extractor) -> Schema:
    """What a store must keep for this extractor."""

    def project_bytes(stored: Sequence[bytes]) -> Mapping[str, Projection]:
        return project(fex, [Descriptor.from_bytes(data) for data in stored])

    version = fex.summary_version
    spaces = {SUMMARY: Space(fex.summary_length, fex.prepare(np.zeros(0, fex.layout)).shape[1])}
    if "colors" in fex.capabilities():
        spaces[COLORS] = Space(vectors.DIMENSION, RECORD.itemsize)
        version += f"+colors{vectors.VERSION}"
    header = Header(fex.name, fex.format_version, fex.setting_values(), version)
    return Schema(header, spaces, project_bytes)
