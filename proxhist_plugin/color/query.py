"""What a search by color asks for."""

import copy
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from proxhist_plugin.color.names import Color, parse_color
from proxhist_plugin.errors import UsageError

MAX_QUERY_COLORS = 8  # wanted colors; as many again may be excluded, and as many pairs named

# A picture that lacks a wanted color, or the arrangement, is farther than this from the query.
LACKING = 0.95
_LIMITS = {"contains": 1.0, "consists": 0.4, "within": 0.5}  # where no color is required

Mode = Literal["contains", "consists", "within"]
Pair = tuple[Color, Color]


@dataclass(frozen=True, init=False)
class ColorQuery:
    """Colors that a picture should have, should lack, or should have in some arrangement.

    `colors` is "red", ["red:60", "#102040:40"] or {"red": 60, "#102040": 40}. Shares have any
    scale. Colors without a share divide what the others leave of 100, or of 1. With "contains" a
    picture may hold other colors too; with "consists" it should be these, in these proportions;
    with "within" it should hold no others, in any proportions.

    A picture that shows a color of `exclude` is no hit. `next_to` and `apart_from` take pairs of
    colors. `ignore_background` asks about the subject alone, where it has a plain backdrop.

    >>> ColorQuery({"navy": 70, "#ffd700": 30}, exclude="white").match_limit
    0.95
    """

    colors: tuple[tuple[Color, float], ...]  # the shares add up to 1
    mode: Mode
    exclude: tuple[Color, ...]
    next_to: tuple[Pair, ...]
    apart_from: tuple[Pair, ...]
    ignore_background: bool

    def __init__(
        self,
        colors: Any = (),
        *,
        mode: Mode = "contains",
        exclude: Any = (),
        next_to: Any = (),
        apart_from: Any = (),
        ignore_background: bool = False,
    ) -> None:
        if mode not in get_args(Mode):
            raise UsageError(f"mode must be 'contains', 'consists' or 'within', not {mode!r}")
        vars(self).update(
            colors=_with_shares(list(colors.items()) if isinstance(colors, Mapping) else colors),
            mode=mode,
            exclude=tuple(map(parse_color, _listed(exclude, "excluded colors"))),
            next_to=_pairs(next_to, "next_to"),
            apart_from=_pairs(apart_from, "apart_from"),
            ignore_background=bool(ignore_background),
        )
        if mode != "contains" and not self.colors:
            verb = "consist of" if mode == "consists" else "stay within"
            raise UsageError(f"name the colors that a picture should {verb}")
        if not (self.wanted or self.exclude):
            raise UsageError("a search by color needs at least one color")
        for color, _ in self.wanted:
            if any(color.key == other.key or color.rgb == other.rgb for other in self.exclude):
                raise UsageError(f"the color {color.text} is both wanted and excluded")

    @property
    def wanted(self) -> tuple[tuple[Color, float], ...]:
        """`colors`, and those that only pairs name, with shares that add up to 1."""
        pairs = (*self.next_to, *self.apart_from)
        paired = {color.key: (color, 0.5) for pair in pairs for color in pair}
        for color, _ in self.colors:
            paired.pop(color.key, None)
        return _normalized([*self.colors, *paired.values()])

    @property
    def match_limit(self) -> float:
        """The distance at which real matches end. Farther hits are only the nearest misses."""
        requires = self.next_to or self.apart_from or (self.colors and self.mode == "contains")
        return LACKING if requires else _LIMITS[self.mode]

    def of_subject(self) -> "ColorQuery":
        """The same query with `ignore_background=True`."""
        query = copy.copy(self)
        vars(query).update(ignore_background=True)
        return query


def _listed(given: Any, what: str) -> list[Any]:
    if given is None:
        return []
    items = (
        list(given)
        if isinstance(given, Iterable) and not isinstance(given, str | bytes)
        else [given]
    )
    if len(items) == 3 and all(hasattr(item, "__index__") for item in items):
        items = [tuple(items)]  # one color's red, green and blue
    if len(items) > MAX_QUERY_COLORS:
        raise UsageError(f"a query takes at most {MAX_QUERY_COLORS} {what}, not {len(items)}")
    return items


def _with_shares(given: Any) -> tuple[tuple[Color, float], ...]:
    parsed = [_color_and_share(item) for item in _listed(given, "colors")]
    stated = [share for _, share in parsed if share is not None]
    left = (1 if 0 < sum(stated) < 1 else 100) - sum(stated)
    if len(stated) < len(parsed) and left <= 0:
        raise UsageError("the shares leave nothing of 100 for the other colors: give each a share")
    rest = left / max(len(parsed) - len(stated), 1)
    return _normalized([(color, rest if share is None else share) for color, share in parsed])


def _color_and_share(item: Any) -> tuple[Color, float | None]:
    if isinstance(item, str) and ":" in item:
        item = item.rsplit(":", 1)
    color, share = item if isinstance(item, list | tuple) and len(item) == 2 else (item, None)
    color = parse_color(color)
    if share is None:
        return color, None
    try:
        amount = float(share.strip().removesuffix("%") if isinstance(share, str) else share)
    except (TypeError, ValueError, OverflowError):
        amount = math.nan
    if not 1e-12 < amount < 1e12:
        raise UsageError(f"the share of {color.text} must be a number above 0, not {share!r:.60}")
    return color, amount


def _normalized(shares: list[tuple[Color, float]]) -> tuple[tuple[Color, float], ...]:
    """A color that is named twice gets both shares."""
    total = sum(share for _, share in shares)
    merged: dict[str, tuple[Color, float]] = {}
    for color, share in shares:
        first, before = merged.get(color.key, (color, 0.0))
        merged[color.key] = first, before + share / total
    return tuple(merged.values())


def _pairs(given: Any, what: str) -> tuple[Pair, ...]:
    items = _listed(given, f"pairs in {what}")
    if len(items) == 2 and all(isinstance(item, str | Color) for item in items):
        items = [items]
    pairs = []
    for item in items:
        if not (isinstance(item, list | tuple) and len(item) == 2):
            raise UsageError(f"{what} takes pairs, as in [('red', 'white')], not {item!r:.60}")
        a, b = map(parse_color, item)
        if a.key == b.key or a.rgb == b.rgb:
            raise UsageError(f"{what} takes two different colors, not {a.text} and {b.text}")
        pairs.append((a, b))
    return tuple(pairs)
