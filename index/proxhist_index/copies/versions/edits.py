"""What tells two versions apart, and the part of that which their placement shows."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from proxhist_index.copies.planes import orientation_names
from proxhist_index.copies.versions.alignment import Placement
from proxhist_plugin.extractor import Floats

INNER, OUTER = range(2)

_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]], float)
_WHOLE = np.array([0, 0, 1, 1])
_TRIMMED = 0.008  # of a side: the least that counts as cut off
_MOST_SKEW, _MOST_SQUEEZE = 0.012, 0.02
_LEAST_ANGLE = np.radians(0.4)


@dataclass(frozen=True)
class Edit:
    """How an inner picture, which shows no more of the scene, relates to an outer one."""

    placement: Placement  # of the inner one in the outer one
    # For the inner and the outer one: what it has undergone, and so is not the original.
    undergone: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    mutual: list[str] = field(default_factory=list)  # where the pixels do not tell whose it is

    def reversed(self) -> "Edit":
        """With the two pictures exchanged."""
        return Edit(
            np.asarray(np.linalg.inv(self.placement), float), self.undergone[::-1], self.mutual
        )

    @property
    def window(self) -> NDArray[np.float64]:
        """Left, top, right and bottom of the inner picture, within the outer one's 0 to 1."""
        corners = (self.placement @ _CORNERS)[:2]
        return np.clip([*corners.min(axis=1), *corners.max(axis=1)], 0, 1)

    @property
    def shows_all(self) -> bool:
        """Whether the inner picture lacks no part of the outer one."""
        return bool(np.abs(self.window - _WHOLE).max() < _TRIMMED)

    @property
    def is_whole(self) -> bool:
        """Whether both have the same frame."""
        return self.shows_all and self.reversed().shows_all


def name_geometry(edit: Edit, inner_aspect: float, outer_aspect: float) -> bool:
    """False for a skewed or squeezed part, as of another view of the same thing."""
    linear = edit.placement[:2, :2] * [[outer_aspect], [1]] / [inner_aspect, 1]
    lengths = np.hypot(*linear)
    squeeze, skew = abs(np.log(lengths[0] / lengths[1])), abs(np.vecdot(*linear.T)) / lengths.prod()
    if not (skew < _MOST_SKEW and (squeeze < _MOST_SQUEEZE or edit.is_whole)):
        return False
    transposed = abs(linear[0, 1]) > abs(linear[0, 0])
    axes = linear[:, ::-1] if transposed else linear
    edit.mutual.extend(orientation_names((axes[0, 0] < 0) + 2 * (axes[1, 1] < 0) + 4 * transposed))
    if squeeze >= _MOST_SQUEEZE:
        edit.mutual.append("stretched")
    if abs(axes[1, 0] / axes[0, 0]) > _LEAST_ANGLE:
        edit.undergone[INNER].append("straightened")
    return True


def name_frame(edit: Edit, outer: Floats) -> None:
    """Either the inner picture was cropped, or the outer one, whose luma this is, got a border.

    A border is mostly plain, and begins with a step. The sky above a crop is plain as well.
    """
    if not edit.reversed().shows_all:
        edit.undergone[OUTER].append("cropped")
    if edit.shows_all:
        return
    left, top, right, bottom = np.rint(edit.window * np.tile(outer.shape[::-1], 2)).astype(int)
    sides = (  # each is seen from the picture outward
        (outer[:, left:right][::-1], len(outer) - top),
        (outer[:, left:right], bottom),
        (outer[top:bottom].T[::-1], outer.shape[1] - left),
        (outer[top:bottom].T, right),
    )
    plain, steps = [], []
    for rows, edge in sides:
        if 2 <= edge <= len(rows) - 2:
            plain.append((np.abs(np.diff(rows[edge + 1 :], axis=1)) < 2).ravel())
            steps.append(np.abs(rows[edge + 1] - rows[edge - 2]) > 12)
    bordered = plain and np.hstack(plain).mean() > 0.92 and np.hstack(steps).mean() > 0.3
    edit.undergone[OUTER if bordered else INNER].append("border" if bordered else "cropped")
