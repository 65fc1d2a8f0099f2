"""Make proxhist_plugin/color/tables.npz: `python -m tuning.color_names DATA`.

It holds the color names, the everyday names' regions, the network that tells a product from its
model, and the shortlist's bins.

The names are those of the xkcd color survey (Randall Munroe, 2010, CC0), as matplotlib ships it:
the mean color of each of 949 names, in order of use. Every name that ends in one of an everyday
name's words votes for it around its own color. So "blue" spans sky blue and royal blue.

People name a photographed thing otherwise than a patch on a screen, so the votes get a smooth
correction. It is fitted together with the network, to the sellers' labels of every other picture
of `fashion`. benchmarks/color_search.py reports the other half.
"""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.colors import XKCD_COLORS
from PIL import Image, ImageColor
from scipy.cluster.vq import kmeans2
from scipy.ndimage import binary_dilation
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, nll_loss

from proxhist_plugin import get_extractor
from proxhist_plugin.color import emphasis, oklab
from proxhist_plugin.color.blends import true_areas
from proxhist_plugin.color.names import EVERYDAY, parse_color
from proxhist_plugin.color.oklab import CELL_BITS
from proxhist_plugin.color.vectors import BINS
from tuning.corpus import UNLABELLED_SETS, tuning_files
from tuning.drawn_products import plain_product, worn_product

# Narrow names come first, so that "navy blue" votes for navy.
WORDS = {
    "navy": "(navy|midnight)( blue)?|(dark|deep) blue",
    "maroon": "maroon|burgundy|wine|bordeaux|claret|merlot|dark red",
    "olive": "(olive|army|military|camo|camouflage|drab)( green)?|khaki green",
    "beige": "beige|tan|khaki|sand|ecru|taupe|cream|putty",
    "teal": "teal( blue| green)?",
    "turquoise": "(turquoise|aqua|cyan|aquamarine)( blue| green)?",
    "red": "red|crimson|scarlet",
    "orange": "orange|tangerine",
    "yellow": "yellow|lemon",
    "green": "green|lime",
    "blue": "blue",
    "purple": "purple|violet|lavender|lilac|plum|eggplant",
    "pink": "pink|rose|magenta|fuchsia",
    "brown": "brown|chocolate",
    "black": "black",
    "gray": "gray|charcoal|silver",
    "white": "white",
}
UNFIT = "puke|vomit|barf|shit|poo|piss|snot|booger|diarrhea|bile|ugly|sick|gross|icky|nasty"
VAGUE = "forrest|puce|ish$"  # misspelled, misunderstood, or no name of a color

# Drawn pictures use the colors of CSS, so those vote too. Its brown is a red.
DRAWN = {name: name for name in EVERYDAY if name != "brown"}
DRAWN |= {"#555": "gray", "#ccc": "gray", "lime": "green", "cyan": "turquoise", "magenta": "pink"}

VOTE_WIDTH = 20.0
POPULARITY = 1.5  # a name's vote falls as this power of its rank
CSS_VOTE = 0.5  # of the vote of the most used name with the same everyday name
LEVELING = 0.6  # an everyday name's votes are divided by this power of their sum
# A photographed thing is duller than the patch on a screen that gets the same name.
BOOST, BOOST_FADES = 0.8, 16.0

BUMP_WIDTH = 7.0  # of the correction's local terms, one around each everyday name's own colors

RETAKES = 3  # changed copies of each shop picture
UNITS, STEPS, RATE = 24, 300, 0.06
TRUST = 1.5  # before the fit, a name's chance goes as this power of its votes
SHARPNESS = 1.4  # a label's chance goes as this power of its coverage
# The weights of the loss's terms. That of finding a label's pictures among all has weight 1.
NAMING_WEIGHT = 0.5  # a picture's label is found among the names
SURVEY_WEIGHT = 0.06  # the survey's colors keep their everyday names
OWN_WEIGHT = 0.35  # and so, above all, do each everyday name's own colors
ENOUGH = 0.9  # the chance at which a color has kept its name
SCENE_WEIGHT = 0.06  # the colors of photos are named as the survey would name them
AREA_WEIGHT = 0.1  # the colors of other things than clothes count by their areas
DRAWN_WEIGHT, DRAWINGS = 0.7, 500  # drawn products get the shares that they were drawn with
CORRECTION_DECAY, NETWORK_DECAY = 1e-4, 1e-3


def survey() -> tuple[list[str], np.ndarray]:
    """Names and colors, most used first."""
    colors = {
        key.removeprefix("xkcd:").replace("grey", "gray"): list(bytes.fromhex(value[1:]))
        for key, value in reversed(XKCD_COLORS.items())
        if not re.search(f"{UNFIT}|{VAGUE}", key)
    }
    return list(colors), np.array(list(colors.values()), np.uint8)


@dataclass(frozen=True)
class Voters:
    """The colors that vote for an everyday name."""

    points: np.ndarray  # (voters, 3)
    ballots: np.ndarray  # (voters, everyday names)
    own: np.ndarray  # whether the voter is called by the everyday name itself

    @classmethod
    def of(cls, names: list[str], colors: np.ndarray) -> "Voters":
        ballots = np.zeros((len(names), len(EVERYDAY)), np.float32)
        for rank, name in enumerate(names):
            for everyday, words in WORDS.items():
                if re.search(rf"\b({words})$", name):
                    ballots[rank, EVERYDAY.index(everyday)] = (rank + 6) ** -POPULARITY
                    break
        drawn = np.diag(CSS_VOTE * ballots.max(axis=0))[list(map(EVERYDAY.index, DRAWN.values()))]
        ballots = np.vstack([ballots, drawn])
        colors = np.vstack([colors, list(map(ImageColor.getrgb, DRAWN))])
        votes, own = ballots.any(axis=1), np.isin([*names, *DRAWN.values()], EVERYDAY)
        return cls(oklab.points(colors)[votes], ballots[votes], own[votes])

    def evidence(self, places: np.ndarray) -> tuple[Tensor, Tensor]:
        """At (n, 3) points, the log of each name's votes, and the terms of the correction."""
        seen = places.copy()
        seen[:, 1:] *= 1 + BOOST / (1 + np.square(seen[:, 1:] / BOOST_FADES).sum(1, keepdims=True))
        ballots = self.ballots / self.ballots.sum(axis=0) ** LEVELING
        votes = [
            oklab.likeness(oklab.gaps(part, self.points), VOTE_WIDTH) @ ballots
            for part in np.array_split(seen, 64)
        ]
        gaps = oklab.gaps(places, self.points[self.own])
        terms = np.hstack([smooth_terms(places), np.exp(-0.5 * np.square(gaps / BUMP_WIDTH))])
        return torch.tensor(np.log(np.vstack(votes))).float(), torch.tensor(terms).float()


def smooth_terms(places: np.ndarray) -> np.ndarray:
    """Low powers of lightness, chroma and the hue's direction, each of about unit size."""
    light, a, b = np.moveaxis(places, -1, 0)
    chroma = np.hypot(a, b)
    u, v = a / (chroma + 6), b / (chroma + 6)
    light, chroma = (light - 62) / 25, chroma / 20 - 0.8
    first = [np.ones_like(light), light, chroma, a / 20, b / 20, u, v]
    second = [light**2, light * chroma, chroma**2, light * u, light * v, u * v, u * u - v * v]
    return np.stack(first + second, axis=-1)


@dataclass(frozen=True)
class Subjects:
    """The dominant colors of pictures whose subject stands on a backdrop."""

    points: np.ndarray  # (n, colors, 3)
    traits: Tensor  # (n, colors, traits)
    areas: Tensor  # (n, colors)
    kept: np.ndarray  # the places of those pictures among all that were given

    @classmethod
    def of(cls, pictures: list) -> "Subjects":
        fex = get_extractor()
        found = fex.require("colors").compositions(fex.unpack(list(map(fex.extract, pictures))))
        whole, subject = true_areas(found)
        point = np.ascontiguousarray(oklab.point_bytes(found.rgb).swapaxes(1, 2))
        traits = emphasis.color_traits(point, whole, subject, found.proximity, found.place)
        kept = emphasis.isolation(subject, found.place) == 1
        return cls(
            oklab.points(found.rgb)[kept],
            torch.tensor(traits[kept]).transpose(1, 2),
            torch.tensor(subject / subject.sum(axis=1, keepdims=True))[kept],
            np.flatnonzero(kept),
        )


def retaken(file: Path, rng: np.random.Generator) -> np.ndarray:
    """The picture with a slightly other frame, exposure and white balance."""
    image = Image.open(file).convert("RGB")
    margins = rng.uniform(0, 0.06, 4) * np.tile(image.size, 2)
    box = (*margins[:2], *(image.size - margins[2:]))
    levels = np.asarray(image.resize((128, 128), Image.Resampling.BICUBIC, box)) / 255
    return oklab.levels(255 * levels ** np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.012, 3)))


def scene_colors(data: Path) -> np.ndarray:
    """(n, 3) points of pixels of photos."""
    files = tuning_files(data, "corel5k")[::10]
    pixels = [Image.open(f).convert("RGB").resize((3, 3), Image.Resampling.NEAREST) for f in files]
    return oklab.points(np.array(pixels).reshape(-1, 3))


def drawn_examples() -> tuple[Subjects, Tensor]:
    """Drawn products, and the share that each of their dominant colors should get."""
    rng = np.random.default_rng(0)
    drawn = [draw(rng) for _ in range(DRAWINGS) for draw in (plain_product, worn_product)]
    subjects = Subjects.of([picture for picture, _ in drawn])
    gaps = [
        oklab.gaps(points, oklab.points(drawn[n][1])).min(axis=1)
        for points, n in zip(subjects.points, subjects.kept, strict=True)
    ]
    shares = subjects.areas * torch.tensor(np.array(gaps) < oklab.WIDTH / 3)
    return subjects, shares / (shares.sum(dim=1, keepdim=True) + 1e-9)


class Naming(nn.Module):
    """The chance of each everyday name at a color, and each color's share of a subject."""

    def __init__(self, usual: Tensor, terms: int) -> None:
        super().__init__()
        self.mean, self.scale = usual.mean(dim=0), usual.std(dim=0)
        self.hidden, self.output = nn.Linear(emphasis.TRAITS, UNITS), nn.Linear(UNITS, 1)
        self.correction = nn.Parameter(torch.zeros(terms, len(EVERYDAY)))
        self.trust = nn.Parameter(torch.tensor(TRUST))

    def logits(self, log_votes: Tensor, terms: Tensor) -> Tensor:
        return self.trust * log_votes + terms @ self.correction

    def shares(self, subjects: Subjects) -> Tensor:
        hidden = self.hidden((subjects.traits - self.mean) / self.scale).relu()
        weight = subjects.areas * (emphasis.LEAST + self.output(hidden)[..., 0].sigmoid())
        return weight / weight.sum(dim=1, keepdim=True)

    def drift(self, subjects: Subjects, right: Tensor) -> Tensor:
        """The mean Kullback-Leibler divergence of the shares from the right ones."""
        return (right * ((right + 1e-6) / (self.shares(subjects) + 1e-6)).log()).sum(dim=1).mean()

    def decay(self) -> Tensor:
        network = self.hidden.weight.square().sum() + self.output.weight.square().sum()
        return NETWORK_DECAY * network + CORRECTION_DECAY * self.correction.square().sum()

    def layers(self) -> dict[str, np.ndarray]:
        """As proxhist_plugin/color/emphasis.py reads them, for traits that are not standardized."""
        weight = self.hidden.weight / self.scale
        hidden = torch.column_stack([weight, self.hidden.bias - weight @ self.mean])
        output = torch.cat([self.output.weight[0], self.output.bias])
        return {"hidden layer": hidden.numpy(), "output layer": output.numpy()}


def fit(
    voters: Voters, products: Subjects, labels: Tensor, things: Subjects, scenes: np.ndarray
) -> Naming:
    drawings = drawn_examples()
    at_products = voters.evidence(products.points.reshape(-1, 3))
    at_voters = voters.evidence(voters.points)
    at_scenes = voters.evidence(scenes)
    surveyed = (TRUST * at_scenes[0]).softmax(dim=-1)
    voted, say = torch.tensor(voters.ballots.argmax(axis=1)), np.sqrt(voters.ballots.sum(axis=1))
    say = torch.tensor(SURVEY_WEIGHT * say / say.sum() + OWN_WEIGHT * voters.own / voters.own.sum())
    torch.manual_seed(0)
    model = Naming(products.traits[products.areas > 0], at_voters[1].shape[-1])
    optimizer = torch.optim.Adam(model.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    for _ in range(STEPS):
        chances = model.logits(*at_products).softmax(dim=-1).unflatten(0, products.areas.shape)
        coverage = (model.shares(products)[..., None] * chances).sum(dim=1)
        logits = SHARPNESS * (coverage + 0.015).log()
        renamed = cross_entropy(model.logits(*at_voters), voted, reduction="none")
        loss = (
            nll_loss(logits.log_softmax(dim=0), labels)
            + NAMING_WEIGHT * cross_entropy(logits, labels)
            + (say * (renamed + np.log(ENOUGH)).relu()).sum()
            + SCENE_WEIGHT * cross_entropy(model.logits(*at_scenes), surveyed)
            + AREA_WEIGHT * model.drift(things, things.areas)
            + DRAWN_WEIGHT * model.drift(*drawings)
            + model.decay()
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return model.requires_grad_(False)


def gamut() -> np.ndarray:
    """Which cells of a region's table an sRGB color can fall in."""
    steps = np.r_[0:32, 32:255:3, 255]
    cells = oklab.point_bytes(np.stack(np.meshgrid(steps, steps, steps), axis=-1)) >> CELL_BITS
    inside = np.zeros((256 >> CELL_BITS,) * 3, bool)
    inside[tuple(cells.reshape(-1, 3).T)] = True
    return binary_dilation(inside)


def cell_points(inside: np.ndarray) -> np.ndarray:
    middles = (np.argwhere(inside) << CELL_BITS) + (1 << CELL_BITS) / 2
    return ((middles - oklab.ORIGIN) / oklab.STEPS).astype(np.float32)


def likenesses(chances: np.ndarray) -> np.ndarray:
    """(places, everyday names), from 0 to 1. Every color is alike to its likeliest name."""
    like = chances**2 * (2 - chances)  # a minority's vote should not let orange pass for some red
    like /= like.max(axis=0)
    shortfall = (oklab.ALIKE + 0.01) / like.max(axis=1, keepdims=True)
    return like * np.maximum(shortfall, 1)


def bins(places: np.ndarray) -> np.ndarray:
    """k-means over the gamut, denser among dull colors, as pictures are."""
    weight = 1 / (1 + np.hypot(places[:, 1], places[:, 2]).astype(np.float64) / 8)
    sample = np.random.default_rng(0).choice(places, 12000, p=weight / weight.sum())
    return kmeans2(sample, BINS, 30, minit="++", rng=0)[0]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tuning.color_names", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the picture sets")
    data = parser.parse_args().data
    torch.set_num_threads(1)  # or the order of sums, and so the fit, depends on the machine
    names, colors = survey()
    voters = Voters.of(names, colors)
    files = tuning_files(data, "fashion")
    rng = np.random.default_rng(0)
    products = Subjects.of([*files, *(retaken(f, rng) for _ in range(RETAKES) for f in files)])
    files *= 1 + RETAKES
    labels = [EVERYDAY.index(parse_color(files[n].parent.name).key) for n in products.kept]
    things = Subjects.of(sorted(f for name in UNLABELLED_SETS for f in tuning_files(data, name)))
    model = fit(voters, products, torch.tensor(labels), things, scene_colors(data))

    inside = gamut()
    places = cell_points(inside)
    like = likenesses(model.logits(*voters.evidence(places)).softmax(dim=-1).numpy())
    tables = model.layers()
    for name, column in zip(EVERYDAY, like.T, strict=True):
        tables[name] = np.zeros(inside.shape, np.uint8)
        tables[name][inside] = oklab.levels(255 * np.sqrt(column))
    order = [names.index(name) for name in dict.fromkeys([*EVERYDAY, *names])]
    tables |= {"names": np.array(names)[order], "colors": colors[order], "bins": bins(places)}
    np.savez_compressed(oklab.TABLES, **tables)


if __name__ == "__main__":
    main()
