import threading
from itertools import count, islice

import pytest

from proxhist_plugin import UsageError
from proxhist_plugin.support.threads import map_in_order


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_results_keep_their_order(workers):
    assert list(map_in_order(str, range(500), workers)) == [str(n) for n in range(500)]


def test_an_endless_stream_is_read_only_a_little_ahead():
    stream = count()
    assert list(islice(map_in_order(abs, stream, 2), 100)) == list(range(100))
    assert next(stream) < 200


def test_two_workers_run_at_once():
    meeting = threading.Barrier(2)
    assert sorted(map_in_order(lambda _: meeting.wait(60), "ab", 2)) == [0, 1]


@pytest.mark.parametrize("workers", [1, 2])
def test_an_error_comes_in_its_turn(workers):
    results = map_in_order(lambda n: 1 // (300 - n), range(400), workers)
    assert len(list(islice(results, 300))) == 300
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_no_workers_is_refused():
    with pytest.raises(UsageError, match="at least 1"):
        map_in_order(str, [], 0)
