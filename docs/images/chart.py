"""Draw chart.png from the table of peers in ranking.md: `python docs/images/chart.py`."""

from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
_NUDGES = {"LIRE CEDD": -7, "LIRE FCTH": 12, "LIRE JCD": -3}  # points, to keep labels apart


def peers() -> list[tuple[str, float, float]]:
    """Each row's name, time and ANMRR on corel1k."""
    section = (HERE.parent / "ranking.md").read_text().split("## Against the peers")[1]
    table = next(part for part in section.split("\n\n") if part.startswith("|"))
    rows = [[cell.strip(" *`") for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return [(row[0], float(row[-1]), float(row[1].split("/")[0])) for row in rows[2:]]


def main() -> None:
    figure, axes = plt.subplots(figsize=(8, 4.2), layout="constrained")
    for name, time, anmrr in peers():
        ours = name == "proxhist"
        color, weight = ("#c2185b", "bold") if ours else ("#546e7a", "normal")
        axes.scatter(time, anmrr, s=70 if ours else 30, color=color)
        offset = (-7, 0) if time > 100 else (7, _NUDGES.get(name, 0))
        style = {"color": color, "weight": weight, "ha": "right" if time > 100 else "left"}
        axes.annotate(name, (time, anmrr), offset, textcoords="offset points", va="center", **style)
    axes.set(xscale="log", ylim=(0.5, 0), title="Ranking against speed on 1,000 Corel photos")
    axes.set_xticks([1, 3, 10, 30, 100, 300], ["1", "3", "10", "30", "100", "300"])
    axes.set_xlabel("time from file to descriptor, in OpenCV histograms (left is faster)")
    axes.set_ylabel("ANMRR (up is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(HERE / "chart.png", dpi=110)


if __name__ == "__main__":
    main()
