"""Fit the default extractor's tables."""

import numpy as np

from proxhist_plugin.default.model import TABLES
from tuning.corpus import Corpus
from tuning.crowding import fit_crowding
from tuning.placement import Recipe, fit_placement
from tuning.summary import fit_summary


def fit_default(corpus: Corpus) -> None:
    placement = fit_placement(corpus, Recipe())
    crowding, crowding_out = fit_crowding(corpus, placement)
    summary = fit_summary(corpus, placement, (crowding, crowding_out))
    summary = summary._replace(matrix=summary.matrix.astype(np.float16))
    np.savez_compressed(str(TABLES), *placement, *crowding, crowding_out, *summary)
