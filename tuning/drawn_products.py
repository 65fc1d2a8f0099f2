"""Drawn shop pictures, for what the sellers' labels cannot teach.

A label names one color, so it never says that a product's second color counts too. And the models
of `fashion` show few skin tones.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

Rgb = tuple[int, int, int]

_SIDE = 256
_SKIN_TONES = np.array([(255, 222, 190), (226, 172, 135), (180, 120, 75), (88, 54, 36)])
_HAIR = ((22, 18, 16), (60, 38, 26), (110, 72, 40), (200, 165, 100))
_TROUSERS = ((40, 52, 80), (70, 95, 130), (25, 25, 28), (90, 90, 95))


def plain_product(rng: np.random.Generator) -> tuple[Image.Image, list[Rgb]]:
    """A thing of two or three colors, side by side or one within another, and those colors."""
    image = Image.new("RGB", (_SIDE, _SIDE), "white")
    pen, colors = ImageDraw.Draw(image), [_any_color(rng) for _ in range(rng.integers(2, 4))]
    if rng.random() < 0.5:  # leather, wood and tan cloth are the color of skin
        colors[rng.integers(2)] = _skin_tone(rng)
    half, nested = rng.uniform(0.2, 0.42, 2), rng.random() < 0.4
    for color, part in zip(colors, [1, *np.sort(rng.uniform(0.2, 0.85, 2))[::-1]], strict=False):
        box = np.r_[-half, half] * (part if nested else (1, 1, 2 * part - 1, 1))
        pen.rectangle(((0.5 + box) * _SIDE).tolist(), color)
    return _photographed(image, rng), colors


def worn_product(rng: np.random.Generator) -> tuple[Image.Image, list[Rgb]]:
    """A shirt on a model, and the shirt's color."""
    image = Image.new("RGB", (_SIDE, _SIDE), "white")
    pen, shirt = ImageDraw.Draw(image), _any_color(rng)
    skin = _skin_tone(rng)

    def box(left: float, top: float, right: float, bottom: float) -> list[float]:
        return [(0.5 + left) * _SIDE, top * _SIDE, (0.5 + right) * _SIDE, bottom * _SIDE]

    head, body, arm = rng.uniform(0.08, 0.15), rng.uniform(0.15, 0.26), rng.uniform(0.05, 0.12)
    neck, hem = rng.uniform(0.26, 0.36), rng.uniform(0.7, 0.95)
    pen.ellipse(box(-1.25 * head, 0.02, 1.25 * head, 0.8 * neck), _HAIR[rng.integers(len(_HAIR))])
    pen.ellipse(box(-head, 0.08, head, neck), skin)
    pen.rectangle(box(-body - arm, neck + 0.02, body + arm, rng.uniform(0.6, 0.85)), skin)
    if rng.random() < 0.6:
        pen.rectangle(box(-0.9 * body, hem, 0.9 * body, 1), _TROUSERS[rng.integers(len(_TROUSERS))])
    pen.rectangle(box(-body, neck, body, hem), shirt)
    return _photographed(image, rng), [shirt]


def _skin_tone(rng: np.random.Generator) -> Rgb:
    tone = rng.uniform(0, len(_SKIN_TONES) - 1)
    levels = [np.interp(tone, range(len(_SKIN_TONES)), channel) for channel in _SKIN_TONES.T]
    red, green, blue = np.clip(levels + rng.normal(0, 4, 3), 0, 255).astype(int).tolist()
    return red, green, blue


def _any_color(rng: np.random.Generator) -> Rgb:
    """A third of them are gray or nearly so, as with real products."""
    levels = rng.uniform(10, 225) + rng.normal(0, rng.choice([3, 40, 120]), 3)
    red, green, blue = np.clip(levels, 0, 255).astype(int).tolist()
    return red, green, blue


def _photographed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(int(rng.integers(3))))
