"""scikit-learn: pictures as features, and exact distances for `metric="precomputed"`."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from proxhist_adapters.common.summaries import (
    describe,
    records_of,
    require_summary_version,
    summarize,
)
from proxhist_index.inputs import several_pictures
from proxhist_index.lookup import quick_extractor
from proxhist_index.search.queries import scorer_for
from proxhist_plugin import Extractor, MissingExtraError, UsageError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.loading import ChannelOrder
from proxhist_plugin.penalties import Weights
from proxhist_plugin.registry import DEFAULT_EXTRACTOR
from proxhist_plugin.support.threads import map_in_order

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise MissingExtraError("scikit-learn", "sklearn") from error


class SummaryTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turns n pictures or descriptors into n summaries, as float32 unit vectors.

    `fit` reads no picture. It notes the summary version, so that a saved pipeline never feeds
    the vectors of a later one to a model that was fitted on these.
    """

    def __init__(
        self,
        extractor: str = DEFAULT_EXTRACTOR,
        *,
        settings: Mapping[str, Any] | None = None,
        workers: int | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> None:
        self.extractor = extractor
        self.settings = settings
        self.workers = workers
        self.channel_order = channel_order

    def fit(self, X: Any, y: Any = None) -> Self:
        fex = quick_extractor(self.extractor, self.settings)
        self.extractor_ = fex
        self.summary_version_ = fex.summary_version
        self._n_features_out = fex.summary_length
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        fex = self.extractor_
        require_summary_version(fex, self.summary_version_, "fit the pipeline again")
        return summarize(fex, describe(fex, _samples(X), self.workers, self.channel_order))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags


def pairwise_distances(
    X: Any,
    Y: Any = None,
    *,
    extractor: Extractor | None = None,
    weights: Weights | None = None,
    workers: int | None = None,
    channel_order: ChannelOrder = "rgb",
) -> Floats:
    """The exact distance from each picture or descriptor of `X` to each of `Y`, or of `X`.

    Without `Y` the matrix is symmetric with a zero diagonal, as scikit-learn demands.
    """
    fex = extractor or quick_extractor(DEFAULT_EXTRACTOR)
    rows = list(describe(fex, _samples(X), workers, channel_order))
    columns = rows if Y is None else list(describe(fex, _samples(Y), workers, channel_order))
    matrix = np.zeros((len(rows), len(columns)), np.float32)
    if not matrix.size:
        return matrix
    records = np.concatenate(list(records_of(fex, iter(columns))))

    def fill(row: int) -> None:
        start = row + 1 if Y is None else 0
        distances = scorer_for(fex, rows[row], weights=weights).distances(records[start:])
        matrix[row, start:] = distances
        if Y is None:
            matrix[start:, row] = distances

    for _ in map_in_order(fill, range(len(rows)), workers):
        pass
    return matrix


def _samples(X: Any) -> Iterable[Any]:
    """The pictures of a list, a stack of arrays, or a table's one column."""
    if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:
        return np.asarray(X)[:, 0]
    if hasattr(X, "columns"):
        raise UsageError(f"X must be one column of pictures, not {len(X.columns)} columns")
    return several_pictures(X, "X", ordered=True)
