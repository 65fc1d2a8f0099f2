import pytest

from embedded import kills


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_acknowledged_writes_survive_kills(tmp_path):
    acknowledged, _ = kills.run(tmp_path, 10)
    assert acknowledged >= 20
