"""Fit the summary network of `proxhist-2009` or `mpeg7-dcd`, and write it into the package.

    python -m tuning.paper_summaries DATA proxhist-2009

It uses no labels. Within each batch, a picture's summary learns to pick out the pictures that the
exact distance ranks first.

For 500 pictures held out of the fit, the summary alone puts .982 of the exact top 10 in its first
400 for `proxhist-2009`, and .981 in its first 200 for `mpeg7-dcd`.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from proxhist_plugin import get_extractor
from proxhist_plugin.paper import summary
from proxhist_plugin.support.threads import map_in_order
from tuning.corpus import TUNING_SETS, tuning_files
from tuning.variants import random_color

WIDTH, HEAD = 128, 256
STEPS, BATCH, RATE = 2000, 768, 4e-3
RANK_SHARES = (0.5, 0.25, 0.15, 0.1)  # of the loss, for a picture's nearest four in its batch
RECOLORED, DRAWINGS, HELD_OUT = 3000, 1000, 500


def drawing(rng):
    """Blocks of a few flat colors, as in flags and logos."""
    colors = np.array([random_color(rng) for _ in range(rng.integers(1, 7))], np.uint8)
    shares = rng.dirichlet(np.ones(len(colors)))
    return colors[rng.choice(len(colors), rng.integers(1, 9, 2), p=shares)]


def pictures(data, rng):
    """The tuning sets, and colors that they lack: photos with swapped channels, and drawings."""
    files = [file for name in TUNING_SETS for file in tuning_files(data, name)]
    yield from files
    swaps = list(itertools.permutations(range(3)))[1:]
    for n in rng.choice(len(files), RECOLORED, replace=False):
        yield np.asarray(Image.open(files[n]).convert("RGB"))[..., swaps[rng.integers(len(swaps))]]
    yield from (drawing(rng) for _ in range(DRAWINGS))


def exact_distances(fex, records):
    """Half the matrix is scored, and mirrored. A picture is infinitely far from itself."""
    matrix = np.full((len(records), len(records)), np.inf, np.float16)
    rows = map_in_order(lambda n: fex.score(records[n], records[:n]), range(len(records)))
    for n, row in enumerate(rows):
        matrix[n, :n] = matrix[:n, n] = row
    return matrix


def fit(inputs, distances, rng):
    torch.manual_seed(0)
    shapes = (inputs.shape[2], WIDTH), (WIDTH, WIDTH), (WIDTH, HEAD), (HEAD, 128)
    linears = [torch.nn.Linear(*shape) for shape in shapes]
    layers = [p.detach().requires_grad_() for one in linears for p in (one.weight.T, one.bias)]
    optimizer = torch.optim.AdamW(layers, RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, STEPS, pct_start=0.1)
    itself, shares = torch.eye(BATCH) * 1e4, torch.tensor(RANK_SHARES)
    for _ in range(STEPS):
        batch = np.sort(rng.choice(len(inputs), BATCH, replace=False))
        among = torch.from_numpy(distances[np.ix_(batch, batch)]).float()
        nearest = among.topk(len(shares), largest=False).indices
        vectors = summary.forward(layers, torch.from_numpy(inputs[batch]))
        chances = (20 * vectors @ vectors.T - itself).log_softmax(1)
        optimizer.zero_grad()
        (-chances.gather(1, nearest) @ shares).mean().backward()
        optimizer.step()
        schedule.step()
    return [layer.detach().numpy().astype(np.float16) for layer in layers]


def report(layers, inputs, distances):
    """For the last pictures, which the fit never saw: their top 10's share in a shortlist."""
    vectors = summary.forward([layer.astype(np.float32) for layer in layers], inputs)
    places = (-vectors[-HELD_OUT:] @ vectors.T).argsort(axis=1).argsort(axis=1)
    top = np.take_along_axis(places, distances[-HELD_OUT:].argsort(axis=1)[:, :10], axis=1)
    print({size: round(float((top < size).mean()), 3) for size in (50, 100, 200, 300, 400, 600)})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the picture sets")
    parser.add_argument("extractor", choices=("proxhist-2009", "mpeg7-dcd"))
    args, rng = parser.parse_args(), np.random.default_rng(0)
    fex = get_extractor(args.extractor)
    records = rng.permutation(fex.records(list(fex.extract_many(pictures(args.data, rng)))))
    inputs, distances = fex.summary_inputs(records), exact_distances(fex, records)
    layers = fit(inputs[:-HELD_OUT], distances, rng)
    report(layers, inputs, distances)
    np.savez(summary.network_file(fex.name), *layers)


if __name__ == "__main__":
    main()
