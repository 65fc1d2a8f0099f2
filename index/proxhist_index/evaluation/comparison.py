"""Run several extractors over one labelled set."""

import itertools
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from proxhist_index.evaluation.labels import check_classes, read_labels
from proxhist_index.evaluation.metrics import Metrics, fixed_shuffle, score_queries, shares_won
from proxhist_plugin import Descriptor, Extractor, ImageError, UsageError, get_extractor
from proxhist_plugin.extractor import Floats
from proxhist_plugin.registry import DEFAULT_EXTRACTOR
from proxhist_plugin.support.threads import map_in_order

Progress = Callable[[int, int], object]  # steps done, and steps in all
Timed = tuple[Descriptor, float]  # with the CPU seconds that it took


@dataclass(frozen=True)
class ExtractorScore:
    """How one extractor did."""

    extractor: Extractor
    metrics: Metrics
    won: float  # the share of queries on which it had the best NMRR; rivals that tie split one
    ms_per_picture: float  # from file to descriptor: the median CPU time of one thread
    descriptor_bytes: int


@dataclass(frozen=True)
class Evaluation:
    """A score for each extractor, in the order given, all on the same pictures."""

    scores: list[ExtractorScore]
    pictures: int
    classes: int
    k: int
    skipped: dict[str, str]  # each file left out, and why


def evaluate(
    source: str | os.PathLike[str],
    extractors: Iterable[str | Extractor] = (DEFAULT_EXTRACTOR,),
    *,
    k: int = 10,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Compare extractors on a folder of class folders, or a table of `path` and `label`.

    Every picture is a query against all of them, by the exact distance.
    """
    named = [extractors] if isinstance(extractors, str) else extractors
    rivals = [get_extractor(fex) if isinstance(fex, str) else fex for fex in named]
    if not rivals or k < 1:
        raise UsageError("evaluate needs at least one extractor, and a k of at least 1")
    labels, skipped = read_labels(source)
    check_classes(source, labels.values(), skipped)
    tick = _ticker(progress, len(labels) * (1 + len(rivals)))

    described = {}
    for path, result in zip(labels, _describe_all(rivals, list(labels), workers), strict=True):
        tick()
        if isinstance(result, ImageError):
            skipped[path] = result.reason
        else:
            described[path] = result
    paths = fixed_shuffle(list(described))
    classes = [labels[path] for path in paths]
    check_classes(source, classes, skipped)

    metrics, costs = [], []
    for n, fex in enumerate(rivals):
        descriptors, seconds = zip(*(described[path][n] for path in paths), strict=True)
        metrics.append(_rank(fex, descriptors, classes, k, workers, tick))
        costs.append((1000 * statistics.median(seconds), len(descriptors[0].to_bytes())))
    rows = zip(rivals, metrics, shares_won([m.nmrr for m in metrics]), costs, strict=True)
    scores = [ExtractorScore(fex, figures, won, *cost) for fex, figures, won, cost in rows]
    return Evaluation(scores, len(paths), len(set(classes)), k, skipped)


def _describe_all(
    rivals: Sequence[Extractor], paths: Sequence[str], workers: int | None
) -> Iterable[list[Timed] | ImageError]:
    def timed(fex: Extractor, path: str) -> Timed:
        start = time.thread_time()
        return fex.extract(path), time.thread_time() - start

    def describe(path: str) -> list[Timed] | ImageError:
        try:
            return [timed(fex, path) for fex in rivals]
        except ImageError as error:
            return error

    describe(paths[0])  # so that compiling is not timed
    return map_in_order(describe, paths, workers)


def _rank(
    fex: Extractor,
    descriptors: Sequence[Descriptor],
    classes: Sequence[str],
    k: int,
    workers: int | None,
    tick: Callable[[], None],
) -> Metrics:
    records = fex.records(descriptors)

    def distances_from(query: int) -> Floats:
        tick()
        return fex.score(records[query], records)

    return score_queries(distances_from, classes, k, workers)


def _ticker(progress: Progress | None, total: int) -> Callable[[], None]:
    """Count a step. Any thread may call it, and `progress` hears from one at a time."""
    steps, lock = itertools.count(1), threading.Lock()

    def tick() -> None:
        if progress:
            with lock:
                progress(next(steps), total)

    return tick
