"""Changed copies of pictures, and drawings, that teach the fit what must not matter."""

import io

import numpy as np
from PIL import Image, ImageEnhance

FILTERS = [Image.Resampling[name] for name in ("BOX", "BILINEAR", "BICUBIC", "LANCZOS")]
PATTERNS = ("halves", "stripes", "checks", "disc", "frame", "quarters")


def recompressed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(rng.integers(60, 81)))
    return Image.open(file)


def resized(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Half size, but no less than about the working size, under which grain is really lost."""
    scale = min(max(0.5, 120 / min(image.size)), 0.9) * rng.uniform(0.95, 1.05)
    size = (round(image.width * scale), round(image.height * scale))
    return image.resize(size, FILTERS[rng.integers(len(FILTERS))])


def other_view(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """As if photographed again: a tilted part of it, under other light."""
    angle = rng.normal(0, 0.12)
    cos, sin = np.cos(angle), np.sin(angle)
    width, height = np.array(image.size) * rng.uniform(0.55, 0.9) * rng.uniform(0.9, 1.1, 2)
    reach = np.array([[abs(cos), abs(sin)], [abs(sin), abs(cos)]]) @ (width, height)
    fit = min(1.0, *(image.size / reach))
    width, height = int(width * fit), int(height * fit)
    x, y = np.array(image.size) / 2 + rng.uniform(-0.5, 0.5, 2) * (image.size - reach * fit)
    left, top = x - (cos * width + sin * height) / 2, y - (cos * height - sin * width) / 2
    view = image.transform(
        (width, height),
        Image.Transform.AFFINE,
        (cos, sin, left, -sin, cos, top),
        Image.Resampling.BICUBIC,
    )
    gains = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.02, (3, 1)))
    curves = 255 * gains * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.08))
    view = view.point(np.clip(curves, 0, 255).round().astype(int).ravel().tolist())
    return ImageEnhance.Color(view).enhance(np.exp(rng.normal(0, 0.08)))


def box(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A small part of it, such as a user marks to search by."""
    size = np.array(image.size) * rng.uniform(0.2, 0.5)
    corner = rng.uniform(0, image.size - size)
    return image.crop((*corner, *(corner + size)))


def random_color(rng: np.random.Generator) -> np.ndarray:
    """Any color, with grays and the corners of the cube as common as they are in drawings."""
    kinds = (rng.integers(0, 256, 3), rng.integers(0, 2, 3) * 255, np.full(3, rng.integers(256)))
    return kinds[rng.choice(3, p=(0.5, 0.25, 0.25))]


def flat_series(rng: np.random.Generator) -> list[np.ndarray]:
    """A flat picture; then one level off, with faint noise, and with patches of growing size."""
    side = int(rng.integers(64, 300))
    flat = np.full((side, side, 3), random_color(rng), float)
    noise = rng.normal(0, rng.uniform(0.5, 2), (side, side, rng.choice([1, 3])))
    series = [flat, flat + rng.integers(-1, 2, 3), flat + noise]
    color, place = random_color(rng), np.clip(rng.uniform(-0.2, 1.2, 2), 0, 1)
    for share in (0.005, 0.02, 0.08, 0.25):
        size = round(side * share**0.5)
        top, left = (place * (side - size)).astype(int)
        series.append(flat.copy())
        series[-1][top : top + size, left : left + size] = color
    return [np.clip(picture.round(), 0, 255).astype(np.uint8) for picture in series]


def pattern_series(rng: np.random.Generator) -> list[np.ndarray]:
    """Each of `PATTERNS` in the same two colors and shares, at one size and then at another."""
    colors = np.zeros((2, 3), np.uint8)
    while np.ptp(colors.astype(int), axis=0).max() < 80:
        colors = np.array([random_color(rng), random_color(rng)], np.uint8)
    stripes, checks = rng.choice([6, 8, 12, 16], 2)
    series = []
    for side in rng.integers(90, 420, 2):
        y, x = (np.indices((side, side)) + 0.5) / side
        masks = (
            x < 0.5,
            x * stripes // 1 % 2,
            (x * checks // 1 + y * checks // 1) % 2,
            np.hypot(x - 0.5, y - 0.5) < (0.5 / np.pi) ** 0.5,
            np.maximum(abs(x - 0.5), abs(y - 0.5)) > 0.5**1.5,
            (x < 0.5) ^ (y < 0.5),
        )
        series += [colors[mask.astype(int)] for mask in masks]
    return series
