"""Make proxhist_plugin/color/tables.npz: the color names, their regions, and the shortlist's bins.

    python -m tuning.color_names

The data is the xkcd color survey (Randall Munroe, 2010, CC0), as matplotlib ships it: the mean
color of each of 949 names, in order of use. Every name that ends in one of a term's words votes for
that term around its own color, and the term's region is its share of all votes. So "blue" spans sky
blue and royal blue, and ends where "navy", "teal" and "purple" take over.

The constants below hold for all names alike. They, and those of proxhist_plugin/color/oklab.py,
were chosen by precision on every other picture of the fashion set; benchmarks/color_search.py
reports the other half apart. No name is fitted to any picture.
"""

import re

import numpy as np
from matplotlib.colors import XKCD_COLORS
from PIL import ImageColor
from scipy.cluster.vq import kmeans2
from scipy.ndimage import binary_dilation

from proxhist_plugin.color import oklab
from proxhist_plugin.color.names import EVERYDAY
from proxhist_plugin.color.oklab import CELL_BITS
from proxhist_plugin.color.vectors import BINS

# Narrow terms come first, so that "navy blue" votes for navy.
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

VOTE_WIDTH = 20.0
POPULARITY = 1.5  # a name's vote falls as this power of its rank
CSS_VOTE = 0.5  # of the vote of the term's most used name
LEVELING = 0.6  # a term's votes are divided by this power of their sum
TYPICALITY = 0.1  # the power of a term's own votes: where no term is near, none is sure
# A photographed thing is duller than the patch on a screen that gets the same name.
BOOST, BOOST_FADES = 0.8, 16.0


def survey() -> tuple[list[str], np.ndarray]:
    """Names and colors: the everyday names, then the others, most used first."""
    colors = {
        key.removeprefix("xkcd:").replace("grey", "gray"): list(bytes.fromhex(value[1:]))
        for key, value in reversed(XKCD_COLORS.items())
        if not re.search(f"{UNFIT}|{VAGUE}", key)
    }
    return list(colors), np.array(list(colors.values()), np.uint8)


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


def memberships(places: np.ndarray, names: list[str], colors: np.ndarray) -> np.ndarray:
    """(places, terms), from 0 to 1."""
    ballots = np.zeros((len(names), len(WORDS)), np.float32)
    for rank, name in enumerate(names):
        for term, words in enumerate(WORDS.values()):
            if re.search(rf"\b({words})$", name):
                ballots[rank, term] = (rank + 6) ** -POPULARITY
                break
    # Drawn pictures use the CSS color of a term, so it votes too. CSS's brown is a red.
    ballots = np.vstack([ballots, np.diag(CSS_VOTE * ballots.max(axis=0))])
    ballots[len(names) + list(WORDS).index("brown")] = 0
    colors = np.vstack([colors, [ImageColor.getrgb(term) for term in WORDS]])
    ballots /= ballots.sum(axis=0) ** LEVELING
    seen, anchors = places.copy(), oklab.points(colors)
    seen[:, 1:] *= 1 + BOOST / (1 + np.square(places[:, 1:] / BOOST_FADES).sum(1, keepdims=True))
    parts = np.array_split(seen, 64)
    votes = np.vstack([oklab.likeness(oklab.gaps(p, anchors), VOTE_WIDTH) @ ballots for p in parts])
    share = votes ** (1 + TYPICALITY) / votes.sum(axis=1, keepdims=True)
    share /= share.max(axis=0)
    return share**2 * (2 - share)  # a minority's vote should not let orange pass for some red


def bins(places: np.ndarray) -> np.ndarray:
    """k-means over the gamut, denser among dull colors, as pictures are."""
    weight = 1 / (1 + np.hypot(places[:, 1], places[:, 2]).astype(np.float64) / 8)
    sample = np.random.default_rng(0).choice(places, 12000, p=weight / weight.sum())
    return kmeans2(sample, BINS, 30, minit="++", rng=0)[0]


def main() -> None:
    names, colors = survey()
    inside = gamut()
    places = cell_points(inside)
    tables = {}
    for term, member in zip(WORDS, memberships(places, names, colors).T, strict=True):
        tables[term] = np.zeros(inside.shape, np.uint8)
        tables[term][inside] = oklab.levels(255 * np.sqrt(member))
    order = [names.index(name) for name in dict.fromkeys([*EVERYDAY, *names])]
    tables |= {"names": np.array(names)[order], "colors": colors[order], "bins": bins(places)}
    np.savez_compressed(oklab.TABLES, **tables)


if __name__ == "__main__":
    main()
