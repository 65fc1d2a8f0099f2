"""Hits, palettes and explanations as lines for people."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from proxhist_adapters.cli.console import Block, Line
from proxhist_index import Explanation, Hit, Swatch
from proxhist_plugin.penalties import MEANINGS, NAMES

_STRIP = 16
_NOTICEABLE = 0.02  # smaller shares are left to --json


def strip(swatches: Sequence[Swatch], width: int = _STRIP) -> list[Block]:
    """A palette in `width` characters, each color as wide as its weight."""
    edges = [round(edge * width) for edge in accumulate((s.weight for s in swatches), initial=0.0)]
    return [
        Block(s.hex, end - start) for s, (start, end) in zip(swatches, pairwise(edges), strict=True)
    ]


def hit_lines(hits: Sequence[Hit], palettes: Sequence[Sequence[Swatch]]) -> Iterator[Line]:
    if hits and hits[0].penalties:
        yield "  ".join(["distance", *NAMES])
    for hit, swatches in zip(hits, palettes, strict=True):
        parts = "{:10.3f}{:8.3f}{:9.3f}".format(*hit.penalties.values()) if hit.penalties else ""
        yield [f"{hit.distance:8.3f}{parts}  ", *strip(swatches), f" {hit.id}"]


def explanation_lines(why: Explanation) -> Iterator[Line]:
    yield f"distance    {why.distance:.3f}" if math.isfinite(why.distance) else "ruled out"
    for name, penalty in (why.penalties or {}).items():
        yield f"  {name:10}{penalty:.3f}  {MEANINGS[name]}"
    for condition in why.conditions:
        yield f"  {'met' if condition.holds else 'not met':10}{condition}"
    if why.matched is not None:
        yield f"matched     {why.matched:.0%}"
    for match in why.matches:
        if match.weight >= _NOTICEABLE:
            pair = [
                *_named(why.query[match.query]),
                " matches ",
                *_named(why.picture[match.picture]),
            ]
            yield [f"{match.weight:6.0%} ", *pair, f" ({match.similarity:.0%} alike)"]
    for side, swatches, unmatched in (
        ("query", why.query, why.unmatched_query),
        ("picture", why.picture, why.unmatched_picture),
    ):
        for swatch, lone in sorted(zip(swatches, unmatched, strict=True), key=lambda s: -s[1]):
            if lone >= _NOTICEABLE:
                yield [f"{lone:6.0%} ", *_named(swatch), f" of the {side} has no match"]


def _named(swatch: Swatch) -> list[str | Block]:
    return [Block(swatch.hex), f" {swatch.hex} {swatch.name}"]
