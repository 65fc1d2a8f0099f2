"""Draw method.png: the stages of `proxhist-2009` on a picture that comes with scikit-image."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from skimage import data

from proxhist_plugin import get_extractor
from proxhist_plugin.color_spaces import luv
from proxhist_plugin.dominant_colors import back_project, color_cells, dominant_colors
from proxhist_plugin.loading import load
from proxhist_plugin.quad_tree import quad_tree


def blocks(labels, settings, top=0, left=0, depth=0):
    """The leaves of the paper's recursion. The kernel paints them, and keeps no tree."""
    size = len(labels) >> depth
    block = labels[top : top + size, left : left + size]
    if depth == settings.depth or np.bincount(block.ravel()).max() > settings.t_w * block.size:
        yield left, top, size
        return
    for down, across in np.ndindex(2, 2):
        yield from blocks(
            labels, settings, top + down * size // 2, left + across * size // 2, depth + 1
        )


def main():
    fex = get_extractor("proxhist-2009")
    s, picture = fex.settings, load(data.astronaut(), fex.side)
    (measured,) = fex.measure(picture)
    cells, rgb, counts = color_cells(picture)
    _, weights, owner = dominant_colors(luv(rgb), counts, s.n_max, s.t_s, s.t_a, s.epsilon_d)
    labels, colors = back_project(cells, owner), measured["rgb"][: len(weights)] / 255

    figure = Figure(figsize=(10.5, 7), dpi=90, layout="constrained")
    source, palette, projected, tree, grid, histograms = figure.subplots(2, 3).flat
    for axes, title, shown in (
        (source, "1. The picture at 128 × 128", picture),
        (projected, "3. Back-projection", colors[labels]),
        (tree, "4. Quad-tree", colors[labels]),
        (grid, "5. The grid of 64 × 64 blocks", colors[quad_tree(labels, s.depth, s.t_w)]),
    ):
        axes.imshow(shown, extent=(0, fex.side, fex.side, 0), interpolation="nearest")
        axes.set(title=title, xticks=[], yticks=[])
    for left, top, size in blocks(labels, s):
        tree.add_patch(Rectangle((left, top), size, size, fill=False, color="cyan", linewidth=0.3))
    palette.bar(range(1, len(weights) + 1), weights, color=colors, edgecolor="black")
    palette.set(title="2. Dominant colors", ylabel="weight")
    vivid = np.ptp(colors, axis=1).argmax()
    for j, color in enumerate(colors):
        histograms.plot(
            range(1, fex.ranges + 1), measured["phi"][vivid, j], color=color, linewidth=2
        )
    histograms.set(
        title=f"6. Proximity histograms of color {vivid + 1}", xlabel="distance k", ylabel="Φ"
    )
    histograms.set_facecolor("#e8f4ff")
    figure.savefig(Path(__file__).with_suffix(".png"))


if __name__ == "__main__":
    main()
