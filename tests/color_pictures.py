"""Drawings whose colors can be counted by eye."""

import numpy as np

from pictures import flat

RED, WHITE, BLUE, GREEN = (220, 20, 30), (255, 255, 255), (20, 60, 200), (30, 160, 50)
YELLOW, SKIN = (255, 215, 0), (224, 172, 130)


def stripes(*colors, width=32):
    return np.hstack([flat(color, (96, width)) for color in colors])


def on(backdrop, *squares):
    """Squares of (color, left, side), at half height."""
    picture = flat(backdrop, (128, 128))
    for color, left, side in squares:
        picture[64 - side // 2 : 64 + side // 2, left : left + side] = color
    return picture
