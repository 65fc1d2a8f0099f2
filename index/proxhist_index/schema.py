"""What a store must keep for a collection, and how rows get all that is derived from them."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxhist_index.formats import require_compatible
from proxhist_index.ingest.local_files import local_path
from proxhist_index.search import colors, embedding, example, sketch
from proxhist_index.search.spaces import Material, QueryKind
from proxhist_plugin import Descriptor, DescriptorError, Extractor
from proxhist_plugin.extractor import Measurements
from proxhist_plugin.filters import Metadata
from proxhist_plugin.store import LACKS, Batch, Header, Row, Schema, Space, SpaceData

KINDS = (example.KIND, colors.KIND, sketch.KIND, embedding.KIND)

_DERIVED_FACTS = {"folder", "month", LACKS, *(key for kind in KINDS for key in kind.facts)}
_FACTS_VERSION = 1  # raise it when the same row would get other facts from this file


def schema_of(fex: Extractor, embedding: dict[str, Any] | None = None) -> Schema:
    """`embedding` is as in `Header`."""
    spaces = {kind: space for kind in KINDS if (space := kind.space(fex, embedding))}
    versions = [f"{kind.name}{space.version}" for kind, space in spaces.items()]
    version = "+".join([*versions, f"facts{_FACTS_VERSION}"])
    header = Header(fex.name, fex.format_version, fex.setting_values(), version, embedding)
    return Schema(
        header,
        {kind.name: space for kind, space in spaces.items()},
        partial(_derive, fex, spaces),
        partial(require_compatible, fex, embedding),
    )


def _derive(fex: Extractor, spaces: dict[QueryKind, Space], rows: Sequence[Row]) -> Batch:
    measurements, sound = sound_measurements(fex, rows)
    material = Material(fex, measurements, [rows[n].embedding for n in sound])
    facts = [_own_facts(row) for row in rows]
    for n in set(range(len(rows))).difference(sound):
        facts[n][LACKS] = ["descriptor"]
    data = {}
    for kind, space in spaces.items():
        derived = kind.derive(material, space)
        for n, more in zip(sound, derived.facts, strict=False):
            facts[n].update(more)
        for n in () if derived.present is None else np.compress(~derived.present, sound):
            facts[n].setdefault(LACKS, []).append(kind.name)
        data[kind.name] = SpaceData(*(_spread(a, sound, len(rows)) for a in derived[:2]))
    pairs = zip(rows, facts, strict=True)
    return Batch(
        [Row(r.id, r.descriptor, r.metadata, r.file, f, r.embedding) for r, f in pairs], data
    )


def sound_measurements(fex: Extractor, rows: Sequence[Row]) -> tuple[Measurements, Sequence[int]]:
    """Those of the rows that are not damaged, and which rows those are."""
    try:
        descriptors = [Descriptor.from_bytes(row.descriptor) for row in rows]
        return fex.unpack(descriptors), range(len(rows))
    except DescriptorError:
        if len(rows) == 1:
            return np.zeros(0, fex.layout), []
    each = [sound_measurements(fex, [row])[0] for row in rows]
    return np.concatenate(each), [n for n, measured in enumerate(each) if len(measured)]


def recorded_facts(row: Row) -> Metadata:
    """Those that only the picture can give. The others are derived again."""
    return {key: value for key, value in row.facts.items() if key not in _DERIVED_FACTS}


def _own_facts(row: Row) -> Metadata:
    """The facts that were read from the file, and those that follow from them and from the id."""
    facts = recorded_facts(row)
    if isinstance(taken := facts.get("taken"), str):
        facts["month"] = taken[:7]
    if row.file and local_path(row) == row.id:
        facts["folder"] = os.path.dirname(row.id)  # noqa: PTH120
    return facts


def _spread(values: NDArray[Any], places: Sequence[int], length: int) -> NDArray[Any]:
    if len(places) == length:
        return values
    out = np.zeros((length, *values.shape[1:]), values.dtype)
    out[places] = values
    return out
