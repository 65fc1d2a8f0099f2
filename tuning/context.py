"""Compare settings of `context=True` on the tuning sets: `python -m tuning.context DATA`.

It prints ANMRR over a sample of queries, for today's setting and for each small change of it.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from proxhist_index.evaluation.metrics import nmrr
from proxhist_index.search.context import CONTEXT_SIZE, Diffusion, Measure, diffuse, neighbors
from proxhist_index.search.example import ExampleScorer
from proxhist_plugin import get_extractor
from tuning.corpus import class_folders

# A set, how many of its classes are taken, and how many queries.
SETS = (("ukbench", 250, 500), ("corel5k", 10, 120), ("objects", 30, 120), ("flowers17", 12, 60))
CHANGES = {
    "neighbors": (4, 6, 8, 10, 12),
    "closest": (2, 3, 5, 8),
    "sharpness": (1.0, 1.5, 2.0, 3.0),
    "query_sharpness": (1.5, 3.0, 6.0),
    "one_sided": (0.1, 0.3, 1.0),
    "damping": (0.7, 0.85, 0.92),
    "modesty": (0.0, 0.25, 0.5),
}


def shortlists(folder: Path, classes: int, queries: int) -> list[tuple]:
    """For each query: which rows are relevant, nearest first, and what `diffuse` takes."""
    chosen = class_folders(folder.parent, folder.name)
    files = [
        file
        for each in chosen[:: max(len(chosen) // classes, 1)]
        for file in sorted(each.iterdir())
    ]
    labels, fex = np.array([file.parent.name for file in files]), get_extractor()
    descriptors = list(fex.extract_many(files, workers=1))
    scorer, records = ExampleScorer(fex, descriptors[:1], None), fex.records(descriptors)
    found = []
    for query in np.random.default_rng(0).permutation(len(files))[:queries]:
        distances = fex.score(records[query], records)
        order = np.argsort(distances, stable=True)
        near = order[:CONTEXT_SIZE]
        links = neighbors([Measure(1.0, scorer, records[near])], Diffusion().candidates)
        found.append((labels[order] == labels[query], distances[near], *links))
    return found


def anmrr(found: list[tuple], setting: Diffusion | None) -> float:
    largest, figures = max(relevant.sum() for relevant, *_ in found), []
    for relevant, *graph in found:
        order = np.arange(len(relevant))
        if setting:
            order[:CONTEXT_SIZE] = diffuse(*graph, setting)
        figures.append(nmrr(np.flatnonzero(relevant[order]) + 1, largest))
    return float(np.mean(figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    sets = [shortlists(data / name, *sizes) for name, *sizes in SETS]
    settings = {"no context": None, "today": Diffusion()} | {
        f"{name}={value}": replace(Diffusion(), **{name: value})
        for name, values in CHANGES.items()
        for value in values
    }
    print(f"{'':16}", *(f"{name:>10}" for name, *_ in SETS))
    for title, setting in settings.items():
        print(f"{title:16}", *(f"{anmrr(found, setting):10.4f}" for found in sets), flush=True)


if __name__ == "__main__":
    main()
