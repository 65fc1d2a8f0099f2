"""Fit the estimate of a picture's crowding, and set the scale of the distance.

Crowding is a product of powers of (1 − r) / r, where r is the mean plain sum to the few, or the
many, nearest pictures of a bank. That sum leaves out the agreement in area, or pictures in rare
colors would count as lonely, and be drawn toward every query.
"""

import numpy as np
import torch

from proxhist_plugin.compiled import frozen
from proxhist_plugin.default.landmarks import LANES
from proxhist_plugin.default.model import Placement, Projection
from proxhist_plugin.default.penalty_trio import weighted_penalties
from proxhist_plugin.support.threads import map_in_order
from tuning.corpus import BOX, FIRST_VIEW, ORIGINAL, Corpus
from tuning.landmarks import all_matches, choose_landmarks, make_records, no_crowding

NEAREST_PHOTO = 0.27  # the median distance to the nearest other of 1,000 photos

_BANK = {"corel5k": 1500, "ukbench": 200, "flowers17": 150, "fashion": 150}
_POWERS = {10: 0.25, 250: 0.33}  # by the number of neighbors
_BLOCKS = (2, 7, 7)
_STEPS = 3000


def distances(queries: np.ndarray, records: np.ndarray, placement: Placement) -> np.ndarray:
    """The matrix, by the package's own kernel."""

    def row(n: int) -> np.ndarray:
        query = frozen(queries[n : n + 1])
        parts = weighted_penalties(query, frozen(records), placement.mix, placement.slope)
        return parts[:, 0] + parts[:, 1] + parts[:, 2]

    return np.stack(list(map_in_order(row, range(len(queries)))))


def without_area(placement: Placement) -> Placement:
    return placement._replace(slope=np.zeros_like(placement.slope))


def fit_crowding(corpus: Corpus, placement: Placement) -> tuple[Projection, np.ndarray]:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    drawings = corpus.drawings
    bank, others = [], [drawings, corpus.unlabelled[:, ORIGINAL], corpus.unlabelled[:, BOX]]
    for name, pictures in corpus.sets.items():
        shuffled = rng.permutation(pictures.measurements)
        bank.append(shuffled[: _BANK[name], ORIGINAL])
        others.append(shuffled[_BANK[name] :, [ORIGINAL, FIRST_VIEW]].ravel())
    bank, others = (
        make_records(np.concatenate(m), placement, no_crowding()) for m in (bank, others)
    )
    nearest = np.sort(distances(others, bank, without_area(placement)))
    logs = [power * np.log(1 / nearest[:, :n].mean(axis=1) - 1) for n, power in _POWERS.items()]
    target = torch.from_numpy(sum(logs))
    limits = target[len(drawings) :].quantile(torch.tensor([0.01, 0.99]))  # drawings lie far out
    target = target.clamp(min=limits[0] - 0.2)

    projection = choose_landmarks(others, _BLOCKS)
    matches = torch.from_numpy(all_matches(others, projection))[:, :-1]
    mean, scale = matches.mean(0), matches.std(0).mean()
    first, second = torch.nn.Linear(len(mean), LANES), torch.nn.Linear(LANES, 1)
    optimizer = torch.optim.AdamW([*first.parameters(), *second.parameters()], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, total_steps=_STEPS)
    for _ in range(_STEPS):
        rows = torch.randint(len(matches), (256,))
        h = first((matches[rows] - mean) / scale)
        estimate = second(h + torch.sqrt(h * h + 1))[:, 0]
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(estimate, target[rows]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        weights = first.weight.T / scale
        matrix = torch.cat([weights, (first.bias - mean @ weights)[None]])
        out = torch.cat([second.weight[0], second.bias, limits])
    projection, out = projection._replace(matrix=matrix.numpy()), out.numpy()

    photos = rng.choice(corpus.sets["corel5k"].measurements[:, ORIGINAL], 1000, replace=False)
    records = make_records(photos, placement, (projection, out))
    typical = np.median(np.partition(distances(records, records, placement), 1)[:, 1])
    out[-3:] += np.log(NEAREST_PHOTO / (1 - NEAREST_PHOTO) * (1 - typical) / typical) / 2
    return projection, out
