"""A search tries a short shortlist first, and widens it only when in doubt."""

from types import SimpleNamespace

import numpy as np
import pytest

from proxhist_index.search.mix import Mix
from proxhist_index.search.ranking import Request, find_hits
from proxhist_plugin.store import Candidates, RowInfo


class Scorer:
    """A record is its row's distance."""

    space = "toy"

    def vector(self):
        return None

    def shortlist_size(self, k):
        return 20 * k

    def trial_size(self, k):
        return 4 * k

    def distances(self, records, k=None):
        return records[:, 0]

    def penalties(self, records):
        return None


def search(distances, offset=0, ordered=True):
    """Row n is the nth by its vector. Gives ten hits, and the sizes that were asked for."""

    def shortlist(space, vector, size, where, also=()):
        sizes.append(size)
        records = np.array(distances[:size], np.float32)[:, None]
        return Candidates({space: records}, lambda at: [RowInfo(str(n), {}, {}) for n in at])

    sizes, store = [], SimpleNamespace(shortlist=shortlist, ordered_shortlists=ordered)
    hits = find_hits(store, Mix.of(Scorer()), Request.checked(10, offset, None, False, None))
    return [int(hit.id) for hit in hits], sizes


@pytest.mark.parametrize(
    ("best", "sizes"), [([], [40]), ([29], [40]), ([30], [40, 200]), ([35, 150], [40, 200])]
)
def test_a_good_row_near_the_end_widens_the_shortlist(best, sizes):
    distances = np.arange(1.0, 1000)
    distances[best] = np.arange(len(best)) / 10
    assert search(distances) == ([*best, *range(10)][:10], sizes)


def test_rows_that_the_query_rules_out_widen_it():
    assert search([1] * 3 + [np.inf] * 97 + [*range(2, 900)]) == (
        [0, 1, 2, *range(100, 107)],
        [40, 200],
    )


def test_few_rows_take_one_query_and_other_stores_no_trial():
    assert search(np.arange(35.0)[::-1]) == ([*range(34, 24, -1)], [40])
    assert search(np.arange(1000.0), ordered=False) == ([*range(10)], [500])


def test_a_row_that_the_trial_missed_comes_on_the_next_page():
    distances = np.arange(1.0, 1000)
    distances[100] = 0
    assert search(distances)[0] == [*range(10)]
    assert search(distances, offset=10)[0] == [100, *range(10, 19)]
