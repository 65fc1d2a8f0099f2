"""Make every table that the package ships: `python -m tuning DATA`."""

import argparse
import subprocess
import sys
from pathlib import Path

import torch

from tuning.ablation import print_ablation
from tuning.corpus import load_corpus
from tuning.default import fit_default


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tuning", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the picture sets")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="for measurements")
    parser.add_argument("--ablation", action="store_true", help="print that table; write nothing")
    parser.add_argument("--only-default", action="store_true", help="only that extractor's tables")
    parser.add_argument(
        "--leave-out", choices=("ukbench", "flowers17"), help="a set to report on afterwards"
    )
    args = parser.parse_args()
    torch.set_num_threads(1)  # or the order of sums, and so the fit, depends on the machine
    corpus = load_corpus(args.data, args.cache)
    if args.ablation:
        print_ablation(corpus)
        return
    corpus.sets.pop(args.leave_out, None)
    fit_default(corpus)
    if args.only_default:
        return
    for module, *arguments in (
        ("color_names", args.data),
        ("paper_summaries", args.data, "proxhist-2009"),
        ("paper_summaries", args.data, "mpeg7-dcd"),
    ):
        subprocess.run([sys.executable, "-m", f"tuning.{module}", *arguments], check=True)


if __name__ == "__main__":
    main()
