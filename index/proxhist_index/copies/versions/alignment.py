"""Find where one small gray picture lies in another.

A placement is a 3 × 3 affine matrix. It takes a point (x, y, 1) of the inner picture to the outer
one, where x and y run from 0 to 1 across each picture, whatever its size.
"""

import numpy as np
from numpy.typing import NDArray

from proxhist_index.copies.planes import overlaps
from proxhist_plugin.compiled import kernel
from proxhist_plugin.extractor import Floats
from proxhist_plugin.support.simd import load, maximum, muladd, splat, sqrt, store

Placement = NDArray[np.float64]

_F = np.float32
_CELLS = 16  # along each side of the outer picture, in the coarse search
_LEAST_LONG, _LEAST_SHORT = 8, 4  # cells: the smallest window that is tried
_SETTLED = 0.05  # pixels: a step that moves no corner further ends the refinement
_FAINT = _F(0.01)  # a squared step between neighbors, in variances, that counts half as detail


@kernel
def resized(image: Floats, height: int, width: int) -> Floats:
    """Area averages."""
    tops, downs = overlaps(image.shape[0], height)
    lefts, acrosses = overlaps(image.shape[1], width)
    out, line = np.zeros((height, width), _F), np.empty(image.shape[1], _F)
    for y in range(height):
        line[:] = 0
        for tap in range(downs.shape[1]):
            row, weight = image[tops[y] + tap], downs[y, tap]
            for x in range(len(line)):
                line[x] += weight * row[x]
        for x in range(width):
            for tap in range(acrosses.shape[1]):
                out[y, x] += acrosses[x, tap] * line[lefts[x] + tap]
    return out


@kernel
def standardize(image: Floats) -> None:
    """Give it mean 0 and variance 1, in place. A flat picture stays flat."""
    flat, mean, square = image.reshape(-1), 0.0, 0.0
    for i in range(flat.size):
        mean += flat[i]
        square += np.float64(flat[i]) ** 2
    mean /= flat.size
    gain = 1 / np.sqrt(max(square / flat.size - mean * mean, 1e-4))
    for i in range(flat.size):
        flat[i] = (flat[i] - mean) * gain


@kernel
def search(inner: Floats, outer: Floats, shape: float, found: NDArray[np.float64]) -> None:
    """Slide the inner picture over the outer one at several sizes, also mirrored and flipped.

    Both are 16 cells a side. `shape` is the window's width over its height, in cells. Row f of
    `found` gets the best correlation for the flip f, then that window's left, top, width, height.
    """
    padded, scores = np.zeros((_CELLS, 2 * _CELLS), _F), np.empty((4, _CELLS), _F)
    for y in range(_CELLS):
        store(padded, 2 * _CELLS * y, load(outer, _CELLS * y, _CELLS))
    for long in range(_CELLS, _LEAST_LONG - 1, -1):
        width, height = int(long * min(shape, 1) + 0.5), int(long * min(1 / shape, 1) + 0.5)
        if min(width, height) < _LEAST_SHORT:
            break
        template = resized(inner, height, width)
        standardize(template)
        for top in range(_CELLS - height + 1):
            _correlate(template, padded, top, scores)
            for flip in range(4):
                for left in range(_CELLS - width + 1):
                    # Small windows fit somewhere by chance more often.
                    score = scores[flip, left] - 2 / (width * height)
                    if score > found[flip, 0]:
                        found[flip, 0], found[flip, 1], found[flip, 2] = score, left, top
                        found[flip, 3], found[flip, 4] = width, height


@kernel
def _correlate(template: Floats, padded: Floats, top: int, out: Floats) -> None:
    """out[flip, left]: the correlation with the window there. Each lane is one `left`."""
    height, width = template.shape
    plain = mirrored = flipped = both = sums = squares = splat(_F(0), _CELLS)
    for y in range(height):
        row, opposite = template[y], template[height - 1 - y]
        for x in range(width):
            cells, back = load(padded, 2 * _CELLS * (top + y) + x, _CELLS), np.uintp(width - 1 - x)
            plain, mirrored = muladd(cells, row[x], plain), muladd(cells, row[back], mirrored)
            flipped, both = muladd(cells, opposite[x], flipped), muladd(cells, opposite[back], both)
            sums, squares = sums + cells, muladd(cells, cells, squares)
    spread = sqrt(maximum(squares * _F(template.size) - sums * sums, _F(1e-3 * template.size**2)))
    for flip, products in enumerate((plain, mirrored, flipped, both)):
        store(out, _CELLS * flip, products / spread)


@kernel
def warped(outer: Floats, placement: Placement, height: int, width: int) -> Floats:
    """What the outer picture shows at each pixel of the inner one; NaN where it shows nothing."""
    out, (rows, columns) = np.empty((height, width), _F), outer.shape
    for y in range(height):
        v = (y + 0.5) / height
        for x in range(width):
            u = (x + 0.5) / width
            across = (placement[0, 0] * u + placement[0, 1] * v + placement[0, 2]) * columns - 0.5
            down = (placement[1, 0] * u + placement[1, 1] * v + placement[1, 2]) * rows - 0.5
            if not (-0.5 <= across <= columns - 0.5 and -0.5 <= down <= rows - 0.5):
                out[y, x] = np.nan
                continue
            left, top = min(int(across), columns - 2), min(int(down), rows - 2)
            right, low = _F(across - left), _F(down - top)
            at = outer[np.uintp(top) :, np.uintp(left) :]
            upper = at[0, 0] + right * (at[0, 1] - at[0, 0])
            out[y, x] = upper + low * (at[1, 0] + right * (at[1, 1] - at[1, 0]) - upper)
    return out


@kernel
def refine(inner: Floats, outer: Floats, placement: Placement, steps: int) -> None:
    """Improve the placement by Gauss-Newton steps (Lucas and Kanade), in place.

    A step fits the six numbers of the placement, a gain and an offset of brightness. Pixels that
    fit far worse than most, as under a watermark, count for little.
    """
    height, width = inner.shape
    for _ in range(steps):
        seen = warped(outer, placement, height, width)
        step = _solve(_normal_equations(inner, seen))
        largest = 0.0
        for axis in range(2):
            largest = max(largest, abs(step[axis]) + abs(step[2 + axis]) + abs(step[4 + axis]))
        if not largest < 8:  # pixels; or NaN, where there is nothing to go by
            return
        for row in range(2):
            across, down = placement[row, 0] / width, placement[row, 1] / height
            shift, by_x = across * step[0] + down * step[1], across * step[2] + down * step[3]
            by_y = across * step[4] + down * step[5]
            placement[row, 0] += 2 * by_x
            placement[row, 1] += 2 * by_y
            placement[row, 2] += shift - by_x - by_y
        if largest < _SETTLED:
            return


@kernel
def _line_fit(inner: Floats, seen: Floats) -> tuple[float, float, float]:
    """The gain and offset that give `seen` the levels of `inner`, and the error that remains."""
    count = a = b = aa = bb = ab = 1e-9
    for y in range(1, inner.shape[0] - 1):
        for x in range(1, inner.shape[1] - 1):
            p, q = np.float64(inner[y, x]), np.float64(seen[y, x])
            if not np.isnan(q):
                count, a, b, aa, bb, ab = (
                    count + 1,
                    a + p,
                    b + q,
                    aa + p * p,
                    bb + q * q,
                    ab + p * q,
                )
    aa, bb, ab = aa - a * a / count, bb - b * b / count, ab - a * b / count
    gain = np.sqrt(max(aa, 1e-9) / max(bb, 1e-9))
    return gain, (a - gain * b) / count, max(2 * (aa - gain * ab) / count, 1e-6)


@kernel
def _normal_equations(inner: Floats, seen: Floats) -> Floats:
    """(9, 8): the matrix, and the right side as a last row."""
    (height, width), line = inner.shape, _line_fit(inner, seen)
    sums, terms = np.zeros((9, 8), _F), np.ones((width, 8), _F)
    weights, residuals = np.zeros(width, _F), np.zeros(width, _F)
    gain, offset, error = _F(line[0]), _F(line[1]), _F(line[2])
    for y in range(1, height - 1):
        v = _F((2 * y + 1) / height - 1)
        for x in range(1, width - 1):
            u, level = _F((2 * x + 1) / width - 1), gain * seen[y, x] + offset
            # The mean of both pictures' gradients converges in fewer steps than either.
            dx = gain * (seen[y, x + 1] - seen[y, x - 1]) + inner[y, x + 1] - inner[y, x - 1]
            dy = gain * (seen[y + 1, x] - seen[y - 1, x]) + inner[y + 1, x] - inner[y - 1, x]
            if np.isnan(dx + dy + level):
                weights[x] = 0
                continue
            dx, dy, residuals[x] = _F(0.25) * dx, _F(0.25) * dy, inner[y, x] - level
            terms[x, 0], terms[x, 1], terms[x, 2], terms[x, 3] = dx, dy, dx * u, dy * u
            terms[x, 4], terms[x, 5], terms[x, 6] = dx * v, dy * v, level
            weights[x] = error / (error + residuals[x] * residuals[x])
        for x in range(1, width - 1):
            weighted = load(terms, 8 * x, 8) * weights[x]
            for i in range(8):
                store(sums, 8 * i, muladd(weighted, terms[x, i], load(sums, 8 * i, 8)))
            store(sums, 64, muladd(weighted, residuals[x], load(sums, 64, 8)))
    return sums


@kernel
def _solve(sums: Floats) -> Floats:
    """Gauss-Jordan elimination on columns, damped so that stripes do not slide along themselves."""
    damping = _F(1e-3) * (sums[0, 0] + sums[1, 1])
    for i in range(8):
        sums[i, i] += damping
    for i in range(8):
        for column in range(8):
            if column != i:
                factor = sums[i, column] / sums[i, i]
                for row in range(9):
                    sums[row, column] -= factor * sums[row, i]
    for i in range(8):
        sums[8, i] /= sums[i, i]
    return sums[8]


@kernel
def detail_agreement(inner: Floats, seen: Floats) -> float:
    """From −1 to 1: how well the gradients agree, where a faint one counts nearly as a strong one.

    So neither one strong outline nor one watermark decides. `inner` is standardized.
    """
    gain, alike, detail = _F(_line_fit(inner, seen)[0]), _F(0), _F(2)
    rim = int(min(inner.shape) >= 8)  # what lies around the inner picture bleeds into it
    for y in range(rim, inner.shape[0] - 1 - rim):
        for x in range(rim, inner.shape[1] - 1 - rim):
            ax, ay = inner[y, x + 1] - inner[y, x], inner[y + 1, x] - inner[y, x]
            bx, by = gain * (seen[y, x + 1] - seen[y, x]), gain * (seen[y + 1, x] - seen[y, x])
            power = ax * ax + ay * ay + bx * bx + by * by
            if not np.isnan(power):
                alike += _F(2) * (ax * bx + ay * by) / (power + _FAINT)
                detail += power / (power + _FAINT)
    return float(alike / detail)
