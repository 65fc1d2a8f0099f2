"""Colors as people write them: hex, rgb() and names.

Names come from the xkcd color survey (Randall Munroe, 2010, CC0). A name's color is the mean of
what people gave that name, so `brown` and `blue` differ from those of CSS.
"""

import difflib
import re
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ImageColor

from proxhist_plugin.color.oklab import CELL_BITS, Floats, gaps, hex_of, point_bytes, points, table
from proxhist_plugin.errors import UsageError

# The names that stand for a region of color space, not for the shades around one color.
EVERYDAY = (
    *("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "gray"),
    *("white", "navy", "maroon", "olive", "beige", "teal", "turquoise"),
)

_SYNONYMS = {"navyblue": "navy", "olivegreen": "olive", "burgundy": "maroon"}
_WELL_KNOWN = 200  # how many names, from the most common, may label a swatch
_CLOSE = 8.0  # the gap up to which a color may be called by a shade's name
_LONGEST = 100
# Hex needs no "#", unless it may be a mistyped word, as "bed" for "red". "fff" or "aabbcc" is not.
_NO_WORD = r"(.)\1\1|(.)\2(.)\3(.)\4|(..)\5\5"


@dataclass(frozen=True, slots=True)
class Color:
    """A color of a query. `region` is the everyday name that it stands for, if any."""

    text: str
    rgb: tuple[int, int, int]
    region: str | None = None

    @property
    def hex(self) -> str:
        return hex_of(self.rgb)

    @property
    def key(self) -> str:
        """The same for every way to write one color, such as "gray" and "Grey"."""
        return self.region or self.hex


def parse_color(given: Any) -> Color:
    """Read a name, "#f00", "ff0000", "rgb(255, 0, 0)", "hsl(0, 100%, 50%)" or (255, 0, 0)."""
    if isinstance(given, Color):
        return given
    if isinstance(given, str):
        return _parse_text(given.strip())
    match given.tolist() if isinstance(given, np.ndarray) else given:
        case (Integral() as r, Integral() as g, Integral() as b):
            return _checked(None, (int(r), int(g), int(b)))
    raise UsageError(f"a color is a name, hex or three whole numbers to 255, not {given!r:.60}")


def color_names() -> dict[str, str]:
    """The hex of each of the survey's names: the everyday ones, then by how common they are."""
    return {name: hex_of(rgb) for name, rgb in _survey().values()}


def everyday_names(rgb: ArrayLike) -> NDArray[np.intp]:
    """For each of (..., 3) colors, the place in `EVERYDAY` of the name that fits it best."""
    return regions()[tuple(np.moveaxis(point_bytes(rgb) >> CELL_BITS, -1, 0))].argmax(axis=-1)


def nearest_names(rgb: ArrayLike) -> list[str]:
    """A name for each of (n, 3) colors: its everyday name, or a shade of that such as "sky blue".

    A shade must lie close to the color. Of two names about as near, the more common wins.
    """
    places, everyday = _well_known()
    gap, ranks = gaps(points(rgb), places), np.arange(_WELL_KNOWN)
    fits = (everyday == everyday_names(rgb)[:, None]) & ((gap < _CLOSE) | (ranks < len(EVERYDAY)))
    cost = np.where(fits, gap + 1.6 * np.log1p(ranks / 20), np.inf)
    return table("names")[cost.argmin(axis=1)].tolist()


@cache
def regions() -> NDArray[np.uint8]:
    """[cell of a point, everyday name] 255 times the root of the cell's likeness to the name."""
    return np.stack([table(name) for name in EVERYDAY], axis=-1)


def _parse_text(text: str) -> Color:
    if len(text) > _LONGEST:
        raise UsageError(f"a color is written in at most {_LONGEST} characters, not {len(text)}")
    if text.startswith("-"):
        raise UsageError(f"there is no color {text!r}: to leave a color out, exclude it")
    key = _key(text)
    if key in _survey():
        name, rgb = _survey()[key]
        return Color(text, rgb, name if name in EVERYDAY else _SYNONYMS.get(key))
    css = re.sub(r"(?<=[\d%])\s+(?=\d)", ",", text) if "(" in text else key
    is_hex = re.fullmatch("([0-9a-f]{3}){1,2}", css)
    if is_hex and css.isalpha() and not re.fullmatch(_NO_WORD, css):
        raise UsageError(f"there is no color {text!r}: check the name, or write #{css} for hex")
    try:
        channels = ImageColor.getrgb(f"#{css}" if is_hex else css)
    except ValueError:
        close = difflib.get_close_matches(text.lower(), list(color_names())[:_WELL_KNOWN], 2, 0.7)
        hint = f"did you mean {' or '.join(close)}?" if close else "write a name, #rrggbb or rgb()"
        raise UsageError(f"there is no color {text!r}: {hint}") from None
    return _checked(text, channels[:3])


def _checked(text: str | None, rgb: tuple[int, int, int]) -> Color:
    if not all(0 <= level <= 255 for level in rgb):
        raise UsageError(f"a color's red, green and blue run from 0 to 255: {text or rgb}")
    return Color(text or hex_of(rgb), rgb)


def _key(name: str) -> str:
    return re.sub(r"[\s_'’-]", "", name.lower()).replace("grey", "gray")


@cache
def _survey() -> dict[str, tuple[str, tuple[int, int, int]]]:
    named: dict[str, Any] = {}
    for name, rgb in zip(table("names").tolist(), table("colors").tolist(), strict=True):
        named.setdefault(_key(name), (name, tuple(rgb)))
    return named


@cache
def _well_known() -> tuple[Floats, NDArray[np.intp]]:
    """The commonest names' points, and the everyday name that each ends in, or -1."""
    endings = [name.split()[-1] for name in table("names")[:_WELL_KNOWN].tolist()]
    everyday = [EVERYDAY.index(word) if word in EVERYDAY else -1 for word in endings]
    return points(table("colors")[:_WELL_KNOWN]), np.array(everyday)
