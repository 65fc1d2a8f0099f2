"""Fit where each penalty places a color: rank the tuning sets well, and hold still."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from proxhist_plugin.default.model import Placement
from tuning.areas import agreement, gaps, profiles
from tuning.corpus import (
    BOX,
    FIRST_VIEW,
    ORIGINAL,
    RECOMPRESSED,
    RESIZED,
    VIEWS,
    Corpus,
    PictureSet,
)
from tuning.network import Network, Placed
from tuning.variants import PATTERNS

# One task a step, in turn. A set's name stands for its classes. In "views", what is relevant to a
# picture is its own other views, and in "meanings", its nearest by the teacher's embedding. In
# "colors", any picture will do as the nearest, as long as it has the query's colors.
_TASKS = (
    *("corel5k", "meanings", "corel5k", "flowers17", "views", "colors", "corel5k"),
    *("meanings", "ukbench", "corel5k", "fashion", "colors"),
)
_BATCH = 192
_QUERIES, _SHOP_PICTURES = 64, 24  # of a batch in "colors"
_COPIES = 24
_COPY_MARGIN = 2.2  # log-odds between a copy and the nearest picture that is not relevant
_FLAT_LIMITS = (0.015, 0.03, 0.035)  # plain sums: one level off, faint noise, the smallest patch


@dataclass(frozen=True)
class Recipe:
    steps: int = 3000
    rate: float = 0.01
    decay: float = 1.0
    steadiness: float = 0.75  # the weight of changed copies
    drawings: float = 0.08  # the weight of flat pictures and patterns
    colors: float = 0.4  # the weight of hits that lack the query's colors
    slope: float = 0.042  # of the agreement in area: steeper is truer to color, and worse on themes
    without: tuple[str, ...] = ()  # groups of features
    seed: int = 0


def log_odds(distance: Tensor) -> Tensor:
    distance = distance.clamp(0, 1)
    return torch.log(distance + 2e-3) - torch.log(1 - distance + 2e-3)


def fit_placement(corpus: Corpus, recipe: Recipe) -> Placement:
    torch.manual_seed(recipe.seed)
    rng, sets = np.random.default_rng(recipe.seed), corpus.sets
    photos = np.concatenate([s.measurements for name, s in sets.items() if name != "fashion"])
    net = Network(photos[:, ORIGINAL], recipe.without)
    tasks = [task for task in _TASKS if task in sets or task in ("views", "meanings", "colors")]
    sharpness = {task: torch.tensor(1.5, requires_grad=True) for task in tasks}
    scalars = [net.stretch, net.evenness, net.shares, *sharpness.values()]
    groups = [
        {"params": list(net.layers), "weight_decay": recipe.decay},
        {"params": [net.bias]},
        {"params": scalars},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0)
    rates = [recipe.rate, recipe.rate, 4 * recipe.rate]
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rates, total_steps=recipe.steps, pct_start=0.1, cycle_momentum=False
    )
    trouble = np.ones(len(photos))  # copies that moved far are drawn again sooner
    for step in range(recipe.steps):
        task = tasks[step % len(tasks)]
        batch, relevant = _draw(task, corpus, rng)
        copied = rng.choice(len(photos), _COPIES, p=trouble / trouble.sum())
        extras = [
            photos[copied][:, [ORIGINAL, RECOMPRESSED, RESIZED]],
            rng.choice(corpus.flats, 6),
            rng.choice(corpus.patterns, 3),
        ]
        placed = net(np.concatenate([batch, *(extra.ravel() for extra in extras)]), len(batch))
        rows = torch.arange(len(batch), len(placed[0][1])).split([extra.size for extra in extras])
        copies, flats, patterns = (r.view(e.shape) for r, e in zip(rows, extras, strict=True))

        plain = net.all_pairs(placed, len(batch))
        odds = log_odds(plain)
        if task == "colors":
            loss = recipe.colors * _color_loss(plain, profiles(batch), recipe.slope)
        else:
            loss = _ranking_loss(-odds * sharpness[task].exp(), relevant)
        if task not in ("fashion", "colors"):  # whose nearest pictures lie too close, or too far
            nearest = odds.masked_fill(relevant, np.inf).min(1).values.mean()
            moved = log_odds(net.pairs(placed, copies[:, :1], copies[:, 1:]))
            excess = _hinge(moved - nearest + _COPY_MARGIN)
            trouble[copied] = 0.3 + 20 * excess.detach().max(1).values.numpy()
            loss = loss + recipe.steadiness * excess.mean()
        drawn = _flat_loss(net, placed, flats) + _pattern_loss(net, placed, patterns)
        optimizer.zero_grad()
        (loss + recipe.drawings * drawn).backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 2.0)
        optimizer.step()
        schedule.step()
    return net.placement(recipe.slope)


def _draw(task: str, corpus: Corpus, rng: np.random.Generator) -> tuple[np.ndarray, Tensor]:
    """A batch, and which of its pictures are relevant to each."""
    sets = corpus.sets
    if task == "colors":
        return _queries_and_collection(corpus, rng), torch.eye(_BATCH, dtype=torch.bool)
    if task == "views":
        batch, rows = _views(sets, rng)
        return batch, torch.tensor(rows[:, None] == rows)
    pictures = sets["corel5k" if task == "meanings" else task]
    batch, rows = _classes(pictures, rng)
    same = torch.tensor(pictures.labels[rows, None] == pictures.labels[rows])
    if task != "meanings":
        return batch, same
    meanings = torch.from_numpy(pictures.meanings[rows])
    nearest = (meanings @ meanings.T + 0.1 * same).topk(9).indices  # itself, and eight
    return batch, torch.zeros_like(same).scatter_(1, nearest, True)


def _some_classes(pictures: PictureSet, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    chosen = rng.permutation(np.unique(pictures.labels))[:count]
    return [np.flatnonzero(pictures.labels == label) for label in chosen]


def _classes(pictures: PictureSet, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A few pictures each from many classes, some of them changed."""
    each = min(8, np.unique(pictures.labels, return_counts=True)[1].min())
    classes = _some_classes(pictures, _BATCH // each, rng)
    rows = np.concatenate([rng.choice(members, each, replace=False) for members in classes])
    changed = rng.integers(RECOMPRESSED, FIRST_VIEW + VIEWS, len(rows))
    columns = np.where(rng.random(len(rows)) < 0.3, changed, ORIGINAL)
    return pictures.measurements[rows, columns], rows


def _views(sets: dict[str, PictureSet], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Three views each of pictures from few classes, which are hard to tell apart."""
    pictures = sets["flowers17" if "flowers17" in sets and rng.random() < 0.15 else "corel5k"]
    rows = rng.choice(np.concatenate(_some_classes(pictures, 6, rng)), _BATCH // 3, replace=False)
    columns = np.tile([ORIGINAL, *range(FIRST_VIEW, FIRST_VIEW + VIEWS)], (len(rows), 1))
    chosen = pictures.measurements[rows[:, None], rng.permuted(columns, axis=1)[:, :3]]
    return chosen.ravel(), rows.repeat(3)


def _queries_and_collection(corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
    """Queries, whole and as boxes, then pictures of other kinds, among which none fits well."""
    sources = (
        (corpus.unlabelled[:, ORIGINAL], _QUERIES // 2),
        (corpus.unlabelled[:, BOX], _QUERIES // 2),
        (corpus.sets["fashion"].measurements[:, ORIGINAL], _SHOP_PICTURES),
        (corpus.sets["corel5k"].measurements[:, ORIGINAL], _BATCH - _QUERIES - _SHOP_PICTURES),
    )
    return np.concatenate([rows[rng.integers(len(rows), size=count)] for rows, count in sources])


def _color_loss(plain: Tensor, areas: np.ndarray, slope: float) -> Tensor:
    """The chance that a query's first hit is not among the fifth that is nearest in color."""
    gap = gaps(areas[:_QUERIES], areas[_QUERIES:])
    odds = log_odds(1 - agreement(gap, slope) * (1 - plain[:_QUERIES, _QUERIES:]))
    scores, far = -8 * odds, gap > gap.quantile(0.2, dim=1, keepdim=True)
    return (scores.logsumexp(1) - scores.masked_fill(far, -1e9).logsumexp(1)).mean()


def _hinge(excess: Tensor) -> Tensor:
    return softplus(excess, beta=3)


def _ranking_loss(scores: Tensor, relevant: Tensor) -> Tensor:
    """Contrastive: each relevant picture against all that are not."""
    rivals = torch.logsumexp(scores.masked_fill(relevant, -1e9), 1, keepdim=True)
    return softplus(rivals - scores)[relevant & ~torch.eye(len(scores), dtype=torch.bool)].mean()


def _flat_loss(net: Network, placed: Placed, rows: Tensor) -> Tensor:
    """Small changes move a flat picture little, and larger patches more. Colors stay apart."""
    moved = log_odds(net.pairs(placed, rows[:, :1], rows[:, 1:]))
    small = _hinge(moved[:, :3] - log_odds(torch.tensor(_FLAT_LIMITS)) + 0.5).mean()
    growing = _hinge(moved[:, 2:-1] - moved[:, 3:] + 0.2).mean()
    flat, other = rows[:, 0], rows[:, 0].roll(1)
    colors = placed[0][0][:, 0].detach()
    mismatch = 1 - (1 + (colors[flat] - colors[other]).square().sum(1)) ** -3
    apart = _hinge(log_odds(0.9 * mismatch) - log_odds(net.pairs(placed, flat, other)) - 0.3).mean()
    return 3 * small + growing + apart


def _pattern_loss(net: Network, placed: Placed, rows: Tensor) -> Tensor:
    """Each pattern finds itself at the other size."""
    count = len(PATTERNS)
    scores = -3 * log_odds(net.pairs(placed, rows[:, :count, None], rows[:, None, count:]))
    own = torch.arange(count).expand(len(rows), count)
    return (cross_entropy(scores, own) + cross_entropy(scores.mT, own)) / 2
