"""Whether two versions' colors differ as an edit of the whole picture makes them differ.

Such an edit scales all chroma alike, and adds a cast that grows with the brightness. The same
product in another color fits neither.
"""

import numpy as np

from proxhist_index.copies.comparison import chroma, is_gray_beside
from proxhist_index.copies.planes import CHROMA, LUMA
from proxhist_index.copies.versions.edits import Edit
from proxhist_plugin.extractor import Floats

_LEAST_SATURATION = 0.25  # of the other's, unless it is gray or of one hue
_NOISE, _MOST_ERROR = 6.0, 30.0  # levels; between them the error may grow with the edit
_NOTICED = 2.5  # levels


def name_colors(edit: Edit, tiles: Floats, off_curve: Floats, is_photo: bool) -> bool:
    """False if some colors changed and others did not.

    `tiles` are (2, n, planes) means of the inner and the outer picture. `off_curve` is how far each
    tile's luma lies from the tone curve between them.
    """
    amounts = chroma(tiles).tolist()
    spreads = tiles[..., CHROMA].std(axis=1).sum(axis=1)
    pale = int(spreads[1] < spreads[0])
    paler, richer = tiles[pale, :, CHROMA], tiles[1 - pale, :, CHROMA]
    light = tiles[pale, :, LUMA, None] / np.float32(128)
    saturation, cast, errors = _fit(paler, richer, light)
    names = []
    if is_gray_beside(amounts[pale], amounts[1 - pale]) or amounts[pale] < 0.03 * amounts[1 - pale]:
        edit.undergone[pale].append("gray")
    elif saturation < _LEAST_SATURATION and amounts[1 - pale] > _NOTICED:
        errors = _fit(paler, 0 * richer, np.hstack([light**0, light, light**2]))[2]
        if not is_photo or errors.mean() > _NOTICED:
            return False
        edit.undergone[pale].append("tinted")
    else:
        names += ["white balance"] * (cast > _NOTICED)
        names += ["tone"] * (abs(1 - saturation) * amounts[1 - pale] > _NOTICED)
    moved = np.abs(tiles[0] - tiles[1])
    if "tone" not in names and moved[:, LUMA].mean() > _NOTICED:
        names.append("tone")
    edit.mutual.extend(names)
    # Brightness is clipped in one channel before the others, so a strong edit is less even.
    strength = float(np.sort(moved[:, :3].max(axis=1))[len(moved) * 3 // 4])
    worst = float(np.sort(np.hypot(errors, 0.5 * off_curve))[-1 - len(errors) // 200])
    return worst <= min(_NOISE + 0.06 * float(np.abs(richer).max()) + strength, _MOST_ERROR)


def _fit(paler: Floats, richer: Floats, terms: Floats) -> tuple[float, float, Floats]:
    """By least squares, paler = saturation × richer + terms @ cast. Also each tile's error."""
    inverse = np.linalg.pinv(terms.T @ terms) @ terms.T
    ours, theirs = (colors - terms @ (inverse @ colors) for colors in (paler, richer))
    prior = 0.25 * len(ours)  # toward 1, for pictures with hardly any color to go by
    saturation = float((np.vdot(ours, theirs) + prior) / (np.vdot(theirs, theirs) + prior))
    cast = float(np.linalg.norm(inverse @ (paler - saturation * richer)))
    return saturation, cast, np.hypot(*(ours - saturation * theirs).T)
