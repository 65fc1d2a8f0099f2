"""Draw chart.png from the tables in ranking.md: `python docs/images/chart.py`."""

from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
_OURS, _PEER = "#c2185b", "#546e7a"
_NUDGES = {"LIRE CEDD": -7, "LIRE FCTH": 12, "LIRE JCD": -3}  # points, to keep labels apart


def table(heading: str) -> list[list[str]]:
    """The rows of the first table under this heading."""
    section = (HERE.parent / "ranking.md").read_text().split(f"## {heading}")[1]
    lines = next(part for part in section.split("\n\n") if part.startswith("|")).splitlines()
    return [[cell.strip(" *`%") for cell in line.split("|")[1:-1]] for line in lines[2:]]


def draw_ranking(axes: plt.Axes) -> None:
    for name, corel1k, *_, multiple in table("Against the peers"):
        time, anmrr, ours = float(multiple), float(corel1k.split("/")[0]), name == "proxhist"
        color, weight = (_OURS, "bold") if ours else (_PEER, "normal")
        axes.scatter(time, anmrr, s=70 if ours else 30, color=color)
        offset = (-7, 0) if time > 100 else (7, _NUDGES.get(name, 0))
        style = {"color": color, "weight": weight, "ha": "right" if time > 100 else "left"}
        axes.annotate(name, (time, anmrr), offset, textcoords="offset points", va="center", **style)
    axes.set(xscale="log", ylim=(0.5, 0), title="Ranking against speed on 1,000 Corel photos")
    axes.set_xticks([1, 3, 10, 30, 100, 300], ["1", "3", "10", "30", "100", "300"])
    axes.set_xlabel("time from file to descriptor, in OpenCV histograms (left is faster)")
    axes.set_ylabel("ANMRR (up is better)")


def draw_off_color(axes: plt.Axes) -> None:
    for name, whole, _ in table("Off-color hits"):
        bars = axes.bar(name, float(whole), 0.6, color=_OURS if name == "proxhist" else _PEER)
        axes.bar_label(bars, [f"{whole}%"])
    axes.set(title="Off-color hits in the top 10", xlabel="lower is better", yticks=[])
    axes.spines["left"].set_visible(False)


def main() -> None:
    figure, both = plt.subplots(
        1, 2, figsize=(10.5, 4.2), width_ratios=(3, 1), layout="constrained"
    )
    draw_ranking(both[0])
    draw_off_color(both[1])
    for axes in both:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(HERE / "chart.png", dpi=110)


if __name__ == "__main__":
    main()
