"""Stored vectors and records go stale unless every change to them comes with a new version.

Each file here holds a few descriptors, and what one version of one space made of them. After
raising a version, run `python tests/golden/test_golden.py` to write the file of the new one.
"""

from pathlib import Path

import numpy as np
import pytest
from skimage import data

from proxhist_index.schema import schema_of
from proxhist_plugin import get_extractor
from proxhist_plugin.store import Row

EXTRACTORS = "proxhist proxhist-2009 correlogram auto-correlogram mpeg7-dcd hsv-histogram"
SPACES = [(name, "summary") for name in EXTRACTORS.split()]
SPACES += [("proxhist", "colors"), ("proxhist", "sketch")]


def golden_file(name, space):
    return Path(__file__).with_name(f"{name}.{space}.npz")


def derived(name, space, descriptors):
    schema = schema_of(get_extractor(name))
    rows = [Row(str(n), bytes(d), {}, None, {}, None) for n, d in enumerate(descriptors)]
    made = schema.derive(rows).spaces[space]
    return schema.spaces[space].version, made.vectors, made.records


@pytest.mark.parametrize(("name", "space"), SPACES)
def test_one_version_always_makes_the_same_vectors_and_records(name, space):
    with np.load(golden_file(name, space)) as file:
        golden = dict(file)
    version, vectors, records = derived(name, space, golden["descriptors"])
    assert version == golden["version"], f"a new version: run `python {__file__}`"

    advice = f"the space {space!r} of {name} has changed: raise its version"
    np.testing.assert_allclose(vectors, golden["vectors"], atol=1e-3, err_msg=advice)
    assert records.shape == golden["records"].shape, advice
    if space == "summary":  # floats, whose last bits differ between processors: compare by use
        score = get_extractor(name).score
        for stored, distances in zip(golden["records"], golden["distances"], strict=True):
            np.testing.assert_allclose(score(stored, records), distances, atol=1e-3, err_msg=advice)
    else:  # integers, of which a rare one may round the other way
        assert np.mean(records != golden["records"]) < 0.005, advice


def write_new_versions():
    pictures = [data.astronaut(), data.coffee(), data.logo(), data.coffee()[:300]]
    for name, space in SPACES:
        fex, file = get_extractor(name), golden_file(name, space)
        descriptors = np.array([list(fex.extract(p).to_bytes()) for p in pictures], np.uint8)
        version, vectors, records = derived(name, space, descriptors)
        if file.exists() and np.load(file)["version"] == version:
            continue
        distances = [fex.score(one, records) for one in records] if space == "summary" else []
        made = {"vectors": vectors, "records": records, "distances": distances}
        np.savez_compressed(file, version=version, descriptors=descriptors, **made)
        print("wrote", file)


if __name__ == "__main__":
    write_new_versions()
