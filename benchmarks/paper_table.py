"""The paper's Table 1 on each labelled set, with every picture as a query."""

import numpy as np

from common import LABELLED_SETS, data_parser, print_table
from proxhist_index import evaluate

PAPER = "proxhist-2009"
# As printed for Corel-10K: ANMRR, and the share of queries on which the paper's method did better.
PRINTED = {
    "mpeg7-dcd": ("0.458", "92%"),
    "auto-correlogram": ("0.381", "78%"),
    "correlogram": ("0.357", "78%"),
    PAPER: ("0.263", ""),
    "hsv-histogram": ("", ""),
    "proxhist": ("", ""),
}


def both_figures(score):
    return f"{score.metrics.anmrr:.3f} / {score.metrics.map:.3f}"


def wins(paper, rival):
    ours, theirs = paper.metrics.nmrr, rival.metrics.nmrr
    return f"{np.mean(ours < theirs):.0%} / {np.mean(ours > theirs):.0%}"


def main():
    parser = data_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=LABELLED_SETS)
    args = parser.parse_args()
    runs = [evaluate(args.data / name, PRINTED).scores for name in args.sets]
    scores = dict(zip(PRINTED, zip(*runs, strict=True), strict=True))
    print_table(
        ["ANMRR / mAP", "the paper's ANMRR", *args.sets],
        ([name, PRINTED[name][0], *map(both_figures, row)] for name, row in scores.items()),
    )
    rivals = {name: row for name, row in scores.items() if name != PAPER}
    print_table(
        [f"queries that {PAPER} wins / loses against", "the paper's wins", *args.sets],
        ([name, PRINTED[name][1], *map(wins, scores[PAPER], row)] for name, row in rivals.items()),
    )


if __name__ == "__main__":
    main()
