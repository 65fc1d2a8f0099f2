"""Format 2 of the default descriptor. Never remake the files in `version_2`.

`flag.descriptor` is of a drawing of 96 × 64 pixels: red over white, with its right quarter
transparent. `proxhist.descriptor` is of `photo(0)`, as in `version_1`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pictures import photo
from proxhist_plugin import Descriptor, DescriptorError

HERE = Path(__file__).parent


def stored(version, name="proxhist"):
    return Descriptor.from_bytes((HERE / f"version_{version}/{name}.descriptor").read_bytes())


def test_descriptor_bytes_keep_their_meaning(fex):
    same, other = (fex.distance(stored(2), fex.extract(photo(seed))) for seed in (0, 1))
    assert same < other / 20
    grids = fex.compositions(fex.unpack([stored(2, "flag")])).grids
    assert grids.aspect.tolist() == [1.5]
    assert grids.rgb[0, ::7, 0].tolist() == [[220, 20, 30], [255, 255, 255]]
    assert grids.brightness[0, ::31, ::31].tolist() == [[81, 128], [255, 128]]
    assert grids.alpha(4)[0].tolist() == [[1, 1, 1, 0]] * 4


def test_format_1_is_upgraded_with_every_measurement_kept(fex):
    old, new = stored(1), stored(2)
    assert (old.version, new.version) == (1, 2)
    both = fex.unpack([old, new])
    for name in ("rgb", "weight", "backdrop", "properties", "proximity"):
        assert (both[name][0] == both[name][1]).all()
    seen = fex.compositions(both)
    assert seen.thumbnail[0].tobytes() == old.payload[-256:]
    assert np.abs(seen.thumbnail[0] - seen.thumbnail[1].astype(int)).max() <= 1
    assert seen.grids.present.tolist() == [False, True]
    assert seen.grids.aspect[0] == 0
    assert (seen.grids.alpha() == 1).all()


@pytest.mark.parametrize("length", [0, 100, 2640, 2895, 2897, 3990])
def test_a_format_1_payload_of_another_size_is_damaged(fex, length):
    with pytest.raises(DescriptorError, match="damaged"):
        fex.unpack([replace(stored(1), payload=(stored(1).payload * 2)[:length])])
