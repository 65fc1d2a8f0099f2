"""The precision-recall plot. Importing this module needs the `plot` extra."""

import os
from pathlib import Path

from proxhist_index.evaluation.comparison import Evaluation
from proxhist_index.evaluation.metrics import RECALLS
from proxhist_plugin import MissingExtraError, UsageError

try:
    from matplotlib.figure import Figure
except ImportError as error:
    raise MissingExtraError("the precision-recall plot", "plot") from error

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_plot_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot take a plot, which is best known before a long evaluation."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise UsageError(f"{path}: a plot's name must end in one of {', '.join(SUFFIXES)}")
    if not Path(path).parent.is_dir():
        raise UsageError(f"{path}: there is no folder {Path(path).parent}")


def plot_precision_recall(evaluation: Evaluation, path: str | os.PathLike[str]) -> None:
    """Write each extractor's mean interpolated precision against recall."""
    check_plot_path(path)
    figure = Figure(figsize=(7, 5), dpi=150, layout="constrained")
    axes = figure.subplots()
    for score in evaluation.scores:
        label = f"{score.name} (mAP {score.metrics.map:.3f})"
        axes.plot(RECALLS, score.metrics.precisions, label=label)
    title = f"{evaluation.pictures:,} pictures in {evaluation.classes:,} classes"
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title=title)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
