"""Fit the summary, so that its inner product shortlists what the exact distance ranks first."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.default.landmarks import SUMMARY_LENGTH, profile_match
from proxhist_plugin.default.model import Placement, Projection
from proxhist_plugin.default.penalty_trio import PARTS, RESOLUTION
from tuning.areas import gaps
from tuning.corpus import BOX, FIRST_VIEW, ORIGINAL, Corpus
from tuning.crowding import distances
from tuning.landmarks import all_matches, choose_landmarks, choose_profiles, make_records

_BLOCKS = (6, 27, 25)
_PROFILES = 96
_AREA_SHARE = 0.6  # beside the penalties' weights, where the fit starts
_KEPT = 512  # principal components that the fit may draw on
_GROUP = 2500  # pictures that are ranked against each other
_NEIGHBORS = 6
_STEPS = 1600


def fit_summary(
    corpus: Corpus, placement: Placement, crowding: tuple[Projection, np.ndarray]
) -> Projection:
    """Start from the principal components of the Nyström features, then fit to the rankings."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    photos = np.concatenate([corpus.unlabelled, *(s.measurements for s in corpus.sets.values())])
    forms = rng.permuted(np.tile([ORIGINAL, *range(FIRST_VIEW, BOX + 1)], (len(photos), 1)), axis=1)
    # A group holds one form of each picture, so that no neighbor is only a copy.
    groups = [
        make_records(np.r_[rng.choice(corpus.drawings, 120), group], placement, crowding)
        for form in np.take_along_axis(photos, forms, axis=1).T
        for group in np.array_split(rng.permutation(form), len(photos) // _GROUP)
    ]
    records = np.concatenate(groups)
    projection = choose_landmarks(records, _BLOCKS)
    projection = projection._replace(profiles=choose_profiles(records, _PROFILES))
    matches = [torch.from_numpy(all_matches(group, projection)) for group in groups]
    basis = _principal_components(torch.cat(matches[::3]), projection, placement.mix)
    inputs = [group @ basis for group in matches]
    ranks = [_ranks(distances(group, group, placement)) for group in groups]

    matrix = torch.eye(basis.shape[1], SUMMARY_LENGTH, requires_grad=True)
    sharpness = torch.tensor(3.5, requires_grad=True)
    optimizer = torch.optim.Adam([{"params": [matrix]}, {"params": [sharpness]}])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [0.004, 0.02], total_steps=_STEPS)
    for step in range(_STEPS):
        vectors = normalize(inputs[step % len(groups)] @ matrix, dim=1)
        queries = torch.randint(len(vectors), (256,))
        rank, scores = ranks[step % len(groups)][queries], vectors[queries] @ vectors.T
        scores = scores * sharpness.exp()
        near = scores[(rank > 0) & (rank <= _NEIGHBORS)].view(len(queries), -1)
        far = torch.logsumexp(scores.masked_fill(rank <= 2 * _NEIGHBORS, -1e9), 1, keepdim=True)
        optimizer.zero_grad()
        softplus(far - near).mean().backward()
        optimizer.step()
        schedule.step()
    return projection._replace(matrix=(basis @ matrix).detach().numpy())


def _ranks(matrix: np.ndarray) -> Tensor:
    """Each picture's place in each row, as far as it matters; the row's own picture is 0."""
    np.fill_diagonal(matrix, -1)
    first = torch.from_numpy(matrix).topk(2 * _NEIGHBORS + 1, largest=False).indices
    places = torch.arange(first.shape[1], dtype=torch.uint8).expand_as(first)
    return torch.full(matrix.shape, 255, dtype=torch.uint8).scatter_(1, first, places)


def _principal_components(matches: Tensor, projection: Projection, mix: np.ndarray) -> Tensor:
    """From matches to centered coordinates whose inner product approximates the trio's."""
    whiteners = []
    for part, share in enumerate(mix.tolist()):
        blocks = projection.landmarks[projection.parts == part, PARTS[part] : PARTS[part + 1]]
        points = torch.from_numpy(blocks).mT.reshape(len(blocks) * MAX_COLORS, -1) / RESOLUTION
        whiteners.append(_whitener((1 + torch.cdist(points, points) ** 2) ** -3, share))
    among = profile_match(gaps(projection.profiles, projection.profiles).numpy())
    whiteners.append(_whitener(torch.from_numpy(among), _AREA_SHARE))
    whitener = torch.block_diag(*whiteners).float()
    basis = torch.cat([whitener, -(matches[:, :-1] @ whitener).mean(0)[None]])
    features = matches @ basis
    basis = basis @ torch.linalg.eigh(features.T @ features).eigenvectors.flip(1)[:, :_KEPT]
    constant = torch.zeros(len(basis), 1)
    constant[-1] = 0.3  # lets the fit move the center
    return torch.cat([basis, constant], 1)


def _whitener(among: Tensor, share: float) -> Tensor:
    """From the landmarks' matches with each other."""
    values, vectors = torch.linalg.eigh(among.double())
    return vectors * (share / values.clamp(min=0.01)).sqrt()
