"""LanceDB's own idioms. Importing this registers the embedding function "proxhist"."""

from typing import Any, Self

import numpy as np

from proxhist_adapters.common.summaries import describe, require_summary_version, summarize
from proxhist_index.lookup import quick_extractor
from proxhist_index.search.own_shortlist import rerank
from proxhist_plugin import Extractor, MissingExtraError, UsageError
from proxhist_plugin.extractor import Floats
from proxhist_plugin.registry import DEFAULT_EXTRACTOR

try:
    import pyarrow as pa
    from lancedb.embeddings import EmbeddingFunction, register
    from lancedb.rerankers import Reranker, RRFReranker
except ImportError as error:
    raise MissingExtraError("LanceDB", "lancedb") from error


_RELEVANCE = "_relevance_score"


@register("proxhist")
class ProxhistEmbeddings(EmbeddingFunction):
    """Summaries of a source column that holds paths, picture bytes or descriptor bytes."""

    extractor: str = DEFAULT_EXTRACTOR
    settings: dict[str, Any] | None = None
    summary_version: str | None = None

    @classmethod
    def create(cls, extractor: str = DEFAULT_EXTRACTOR, **fields: Any) -> Self:
        """A table remembers only the arguments of `create`, so the defaults are spelled out."""
        fex = quick_extractor(extractor, fields.pop("settings", None))
        for name in fields:
            raise UsageError(f"create takes extractor and settings, not {name}")
        return super().create(
            extractor=fex.name, settings=fex.setting_values(), summary_version=fex.summary_version
        )

    @property
    def fex(self) -> Extractor:
        return quick_extractor(self.extractor, self.settings)

    def ndims(self) -> int:
        return self.fex.summary_length

    def compute_source_embeddings(self, sources: Any) -> list[Floats | None]:
        """A null source has a null vector, which LanceDB treats as `on_bad_vectors` says."""
        fex, sources = self.fex, self.sanitize_input(sources)
        require_summary_version(fex, self.summary_version, "add the sources to a new table")
        present = [source for source in sources if source is not None]
        vectors = iter(summarize(fex, describe(fex, present)))
        return [None if source is None else next(vectors) for source in sources]

    def compute_query_embeddings(self, query: Any) -> list[Floats | None]:
        return self.compute_source_embeddings([query])

    # A bad picture stays bad, and LanceDB's retries would wait for minutes and then hide why.
    compute_source_embeddings_with_retry = compute_source_embeddings
    compute_query_embeddings_with_retry = compute_query_embeddings

    def __hash__(self) -> int:
        return hash((self.extractor, self.summary_version))


class ProxhistReranker(Reranker):
    """Orders results by the descriptor bytes in `column`; `_relevance_score` is minus the score.

    LanceDB hands a reranker only text, which is read as a picture's path. Pass any other query as
    `query`. Below 1, `color_weight` blends in LanceDB's own order. The other options are those of
    `proxhist_index.rerank`.
    """

    def __init__(
        self,
        column: str = "descriptor",
        *,
        query: Any = None,
        color_weight: float = 1.0,
        return_score: str = "relevance",
        **options: Any,
    ) -> None:
        super().__init__(return_score)
        self.column, self.query, self.color_weight = column, query, color_weight
        self.options = options

    def rerank_vector(self, query: str, vector_results: Any) -> Any:
        return self._rerank(query, vector_results, vector_results["_distance"].to_numpy())

    def rerank_fts(self, query: str, fts_results: Any) -> Any:
        return self._rerank(query, fts_results, -fts_results["_score"].to_numpy())

    def rerank_hybrid(self, query: str, vector_results: Any, fts_results: Any) -> Any:
        fused = RRFReranker(return_score=self.score).rerank_hybrid(
            query, vector_results, fts_results
        )
        return self._rerank(query, fused.drop_columns(_RELEVANCE), -fused[_RELEVANCE].to_numpy())

    def _rerank(self, text: str, results: Any, distances: Any) -> Any:
        if self.column not in results.column_names:
            raise UsageError(
                f"the results lack the column {self.column!r}: store descriptor bytes there, "
                "and select it"
            )
        ranked = rerank(
            text if self.query is None else self.query,
            results[self.column].to_pylist(),
            distances=None if self.color_weight == 1 else distances,
            color_weight=self.color_weight,
            **self.options,
        )
        results = results.take(np.array([each.index for each in ranked], np.int64))
        if self.score == "relevance":
            results = results.drop_columns({"_distance", "_score"} & set(results.column_names))
        relevance = pa.array([-each.score for each in ranked], pa.float32())
        return results.append_column(_RELEVANCE, relevance)
