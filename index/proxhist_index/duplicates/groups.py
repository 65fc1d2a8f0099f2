"""From a store's rows to groups of ids."""

import os
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from proxhist_index.duplicates.fingerprints import FINGERPRINT, KEY, fingerprints
from proxhist_index.duplicates.forest import group_numbers
from proxhist_plugin import Descriptor, Extractor, UsageError
from proxhist_plugin.extractor import Floats, HasColors
from proxhist_plugin.filters import Filter
from proxhist_plugin.store import Row, Store
from proxhist_plugin.support.threads import map_in_order

DEFAULT_THRESHOLD = 0.05

_SUBJECT_ALONE = 4  # its tint varies this much more among copies, since its outline moves


def find_duplicates(
    store: Store, fex: Extractor, where: Filter, threshold: float, workers: int | None
) -> list[list[str]]:
    """`threshold` is how far two thumbnails may differ, as a share of their contrast."""
    if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise UsageError(f"threshold must be a number from 0 to 1, not {threshold!r}")
    colors: HasColors = fex.require("colors")

    def read(page: list[Row]) -> tuple[list[Row], Floats, Any]:
        measurements = fex.unpack([Descriptor.from_bytes(row.descriptor) for row in page])
        keys, prints = fingerprints(colors.compositions(measurements))
        if getattr(fex.settings, "ignore_background", False):
            prints["tint"] /= _SUBJECT_ALONE
        return page, keys, prints

    ids: list[str] = []
    on_disk, keys, prints = bytearray(), bytearray(), bytearray()
    for page, page_keys, page_prints in map_in_order(read, store.scan(where), workers):
        ids += [row.id for row in page]
        on_disk += bytes(row.file is not None and not row.file.startswith("uri:") for row in page)
        keys += page_keys.tobytes()
        prints += page_prints.tobytes()
    arrays = np.frombuffer(keys, np.float32).reshape(-1, KEY), np.frombuffer(prints, FINGERPRINT)
    numbers = group_numbers(*arrays, float(threshold), workers)
    members = defaultdict(list)
    for row in np.flatnonzero(np.bincount(numbers)[numbers] > 1).tolist():
        members[numbers[row]].append((ids[row], bool(on_disk[row])))
    groups = [group for group in map(_distinct_files, members.values()) if len(group) > 1]
    return sorted(groups, key=lambda group: (-len(group), group))


def _distinct_files(rows: Sequence[tuple[str, bool]]) -> list[str]:
    """Without files that are gone, and with one name for each file: a link is no second copy.

    Someone who deletes all but one of a group must be left with the picture.
    """
    names = defaultdict(list)
    for id_, on_disk in rows:
        identity: object = id_
        if Path(id_).is_absolute():
            try:
                status = Path(id_).stat()
                identity = (status.st_dev, status.st_ino or os.path.realpath(id_))
            except (OSError, ValueError):
                if on_disk:
                    continue
        names[identity].append(id_)
    return sorted(
        min(same, key=lambda id_: (os.path.realpath(id_) != id_, id_)) if same[1:] else same[0]
        for same in names.values()
    )
