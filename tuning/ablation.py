"""What each ingredient adds: refit without it, and rank pictures that the fit has not seen."""

from dataclasses import replace

import numpy as np

from proxhist_index.evaluation.metrics import fixed_shuffle, score_matrix
from proxhist_plugin.default.model import Placement, Projection
from tuning.corpus import ORIGINAL, Corpus
from tuning.crowding import distances, fit_crowding, without_area
from tuning.landmarks import make_records, no_crowding
from tuning.placement import Recipe, fit_placement

HELD_OUT = {"corel5k": 3, "flowers17": 2, "ukbench": 1}  # every nth class
_SHORT = Recipe(steps=720)
RECIPES = {
    "colors and their shares alone": replace(_SHORT, without=("own", "place", "proximity")),
    "colors and proximity histograms": replace(_SHORT, without=("own", "place")),
    "all but proximity histograms": replace(_SHORT, without=("proximity",)),
    "all measurements": _SHORT,
}


def print_ablation(corpus: Corpus) -> None:
    seen, unseen = dict(corpus.sets), {}
    for name, nth in HELD_OUT.items():
        pictures = seen.pop(name)
        held = pictures.labels % nth == 0
        unseen[name] = pictures.part(fixed_shuffle(np.flatnonzero(held)))
        if not held.all():
            seen[name] = pictures.part(np.flatnonzero(~held))
    corpus = replace(corpus, sets=seen)

    def show(title: str, placement: Placement, crowding: tuple[Projection, np.ndarray]) -> None:
        cells = []
        for pictures in unseen.values():
            records = make_records(pictures.measurements[:, ORIGINAL], placement, crowding)
            matrix = distances(records, records, placement)
            cells.append(f"{score_matrix(matrix, pictures.labels).anmrr:.3f}")
        print("|", " | ".join([title, *cells]), "|", flush=True)

    print("| ANMRR |", " | ".join(unseen), "|")
    for title, recipe in RECIPES.items():
        placement = fit_placement(corpus, recipe)
        show(title, without_area(placement), no_crowding())
    crowding = fit_crowding(corpus, placement)
    show("all, with crowding", without_area(placement), crowding)
    show("all, with crowding and true area", placement, crowding)
