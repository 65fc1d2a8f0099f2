"""Run several extractors over one labelled set."""

import itertools
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from proxhist_index.evaluation.labels import check_classes, read_labels
from proxhist_index.evaluation.metrics import Metrics, fixed_shuffle, score_queries, shares_won
from proxhist_index.search.context import CONTEXT_SIZE, Measure, context_order
from proxhist_index.search.embedding import EmbeddingScorer
from proxhist_index.search.example import ExampleScorer
from proxhist_index.search.queries import checked_meaning
from proxhist_plugin import Embedder, Extractor, ImageError, UsageError, get_embedder, get_extractor
from proxhist_plugin.describing import Describer, Description
from proxhist_plugin.extractor import Floats
from proxhist_plugin.registry import DEFAULT_EXTRACTOR
from proxhist_plugin.support.threads import in_batches, map_in_order

Progress = Callable[[int, int], object]  # steps done, and steps in all
Timed = tuple[Description, float]  # with the CPU seconds that it took


@dataclass(frozen=True)
class ExtractorScore:
    """How one extractor did, or an embedding, or the two together."""

    extractor: Extractor | None  # None for the embedding alone
    metrics: Metrics
    won: float  # the share of queries on which it had the best NMRR; rivals that tie split one
    ms_per_picture: float  # from file to descriptor: the median CPU time of one thread
    descriptor_bytes: int
    name: str = ""  # "proxhist", "dinov2" or "proxhist+dinov2"
    meaning: float = 0.0  # the embedding's share of the distance


@dataclass(frozen=True)
class Evaluation:
    """A score for each extractor, in the order given, all on the same pictures.

    With an embedding, its own score follows, and then its mix with each extractor.
    """

    scores: list[ExtractorScore]
    pictures: int
    classes: int
    k: int
    skipped: dict[str, str]  # each file left out, and why


@dataclass(frozen=True)
class _Rival:
    name: str
    extractor: Extractor | None
    measures: list[Measure]
    ms_per_picture: float
    stored_bytes: int
    meaning: float = 0.0


def evaluate(
    source: str | os.PathLike[str],
    extractors: Iterable[str | Extractor] = (DEFAULT_EXTRACTOR,),
    *,
    k: int = 10,
    context: bool = False,
    embedding: str | Embedder | None = None,
    meaning: float | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Compare extractors on a folder of class folders, or a table of `path` and `label`.

    Every picture is a query against all of them, by the exact distance. `context`, `embedding` and
    `meaning` work as they do in a collection, for every rival alike.
    """
    named = [extractors] if isinstance(extractors, str) else extractors
    fexes = [get_extractor(fex) if isinstance(fex, str) else fex for fex in named]
    if not fexes or k < 1:
        raise UsageError("evaluate needs at least one extractor, and a k of at least 1")
    if meaning is not None and embedding is None:
        raise UsageError("meaning is the share of an embedding: name one, such as dinov2")
    share = checked_meaning(meaning)
    labels, skipped = read_labels(source)
    check_classes(source, labels.values(), skipped)
    embedder = get_embedder(embedding) if isinstance(embedding, str) else embedding
    describers = [Describer(fex) for fex in fexes]
    describers += [Describer(fexes[0], embedder)] if embedder else []
    rankings = 2 * len(fexes) + 1 if embedder else len(fexes)
    tick = _ticker(progress, len(labels) * (len(describers) + rankings))

    columns = [_describe_all(each, list(labels), workers, tick, skipped) for each in describers]
    paths = fixed_shuffle([path for path in labels if path not in skipped])
    classes = [labels[path] for path in paths]
    check_classes(source, classes, skipped)
    described = [[column[path] for path in paths] for column in columns]
    rivals = [_by_extractor(fex, own) for fex, own in zip(fexes, described, strict=False)]
    if embedder:
        alone = _by_embedding(embedder.name, rivals[0], described[-1])
        rivals += [alone, *(_mixed(rival, alone, share) for rival in rivals)]

    metrics = [_rank(rival.measures, classes, k, context, workers, tick) for rival in rivals]
    scores = [
        ExtractorScore(r.extractor, m, won, r.ms_per_picture, r.stored_bytes, r.name, r.meaning)
        for r, m, won in zip(rivals, metrics, shares_won([m.nmrr for m in metrics]), strict=True)
    ]
    return Evaluation(scores, len(paths), len(set(classes)), k, skipped)


def _describe_all(
    describe: Describer,
    paths: Sequence[str],
    workers: int | None,
    tick: Callable[[], None],
    skipped: dict[str, str],
) -> dict[str, Timed]:
    # A model runs on threads of its own, which only the whole process's time includes.
    clock = time.process_time if describe.embedder else time.thread_time

    def timed(batch: list[str]) -> list[tuple[str, Description | ImageError, float]]:
        start, results = clock(), describe(batch)
        seconds = (clock() - start) / len(batch)
        return [(path, result, seconds) for path, result in zip(batch, results, strict=True)]

    describe(paths[:1])  # so that compiling is not timed
    batches, described = in_batches(paths, describe.batch_size), {}
    for batch in map_in_order(timed, batches, 1 if describe.embedder else workers):
        for path, result, seconds in batch:
            tick()
            if isinstance(result, ImageError):
                skipped[path] = result.reason
            else:
                described[path] = result, seconds
    return described


def _median_ms(described: Sequence[Timed]) -> float:
    return 1000 * statistics.median(seconds for _, seconds in described)


def _by_extractor(fex: Extractor, described: Sequence[Timed]) -> _Rival:
    descriptors = [description.descriptor for description, _ in described]
    measure = Measure(1.0, ExampleScorer(fex, descriptors[:1], None), fex.records(descriptors))
    return _Rival(fex.name, fex, [measure], _median_ms(described), len(descriptors[0].to_bytes()))


def _by_embedding(name: str, beside: _Rival, described: Sequence[Timed]) -> _Rival:
    """`described` came from one decode for the embedding and for `beside`'s descriptor."""
    vectors = [description.embedding or b"" for description, _ in described]
    scorer = EmbeddingScorer(vectors[:1], summary_length=0)
    ms = max(_median_ms(described) - beside.ms_per_picture, 0)
    return _Rival(
        name, None, [Measure(1.0, scorer, scorer.records(vectors))], ms, len(vectors[0]), 1.0
    )


def _mixed(looks: _Rival, kind: _Rival, meaning: float) -> _Rival:
    shares = zip((1 - meaning, meaning), looks.measures + kind.measures, strict=True)
    return _Rival(
        f"{looks.name}+{kind.name}",
        looks.extractor,
        [measure._replace(weight=share) for share, measure in shares],
        looks.ms_per_picture + kind.ms_per_picture,
        looks.stored_bytes + kind.stored_bytes,
        meaning,
    )


def _rank(
    measures: list[Measure],
    classes: Sequence[str],
    k: int,
    context: bool,
    workers: int | None,
    tick: Callable[[], None],
) -> Metrics:
    def distances_from(query: int) -> Floats:
        tick()
        own = [m.weight * m.scorer.between(m.records[query], m.records) for m in measures]
        distances = np.sum(own, axis=0)
        if context:  # the nearest get places below 0, in their new order
            near = np.argsort(distances, stable=True)[:CONTEXT_SIZE]
            among = [m._replace(records=m.records[near]) for m in measures]
            distances[near[context_order(distances[near], among)]] = np.arange(-len(near), 0)
        return distances

    return score_queries(distances_from, classes, k, workers)


def _ticker(progress: Progress | None, total: int) -> Callable[[], None]:
    """Count a step. Any thread may call it, and `progress` hears from one at a time."""
    steps, lock = itertools.count(1), threading.Lock()

    def tick() -> None:
        if progress:
            with lock:
                progress(next(steps), total)

    return tick
