"""Compare extractors on labelled pictures."""

from proxhist_index.evaluation.comparison import Evaluation, ExtractorScore, evaluate

__all__ = ["Evaluation", "ExtractorScore", "evaluate"]
