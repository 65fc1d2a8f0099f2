"""Rank the plausible readings of the paper's T_C, T_d, fusion and ε_D by ANMRR.

    python -m tuning.paper_readings DATA

It runs on 750 to 1,000 pictures of each tuning set. Lower is better. All columns but the last take
T_d = 15, and the first row is the reading that `proxhist-2009` takes.

    match   fuse                                                           mean at
    within  within  fusion     corel5k  ukbench  flowers17  fashion  mean  T_d = 45
    45      15      leftovers  .798     .207     .673       .722     .600  .621
    45      45      repeats    .802     .239     .640       .722     .601  .629
    45              none       .803     .225     .676       .727     .608  .631
    45      45      leftovers  .811     .332     .653       .717     .628  .675
    15      15      leftovers  .786     .211     .755       .801     .638  .640
    15      15      repeats    .786     .210     .755       .815     .642  .642
    15      15      chains     .787     .229     .757       .795     .642  .647
    15              none       .788     .211     .760       .815     .644  .644
    45      45      chains     .821     .408     .728       .689     .662  .659
    15      45      leftovers  .830     .463     .739       .783     .704  .740

With "leftovers", a color left over joins the match of the other picture's nearest color. With
"none", it is unmatched. With "repeats", it makes a match of its own with a color that already has
one. "Chains" fuses all colors that matches connect.

An ε_D of 0 gives the same figures as 0.05, and 0.15 gives a mean of .607.
"""

import argparse
from pathlib import Path

import numpy as np
from numba import njit

from proxhist_index.evaluation.metrics import fixed_shuffle, score_matrix
from proxhist_plugin import get_extractor
from proxhist_plugin.paper.matching import fuse_leftovers, pair_off, squared_gaps
from proxhist_plugin.paper.penalty_trio import global_penalty, mismatch_penalty, spatial_penalty
from tuning.corpus import class_folders

PER_CLASS = {"corel5k": 20, "ukbench": 4, "flowers17": 50, "fashion": 50}
FUSIONS = ("leftovers", "none", "chains", "repeats")
READINGS = [
    *((t_c, t_c, fusion) for t_c in (15.0, 45.0) for fusion in FUSIONS),
    (15.0, 45.0, "leftovers"),
    (45.0, 15.0, "leftovers"),
]


@njit
def chain(gaps, t_c, matches, count):
    """Fuse all colors that a chain of matches connects."""
    for i in range(len(gaps)):
        for j in range(len(gaps)):
            if gaps[i, j] <= t_c * t_c:
                a, b, kept = 1 << i, 1 << j, 0
                for m in range(count):
                    if matches[m, 0] >> i & 1 or matches[m, 1] >> j & 1:
                        a, b = a | matches[m, 0], b | matches[m, 1]
                    else:
                        matches[kept, 0], matches[kept, 1] = matches[m, 0], matches[m, 1]
                        kept += 1
                matches[kept, 0], matches[kept, 1], count = a, b, kept + 1
    return count


@njit
def repeat(gaps, t_c, matches, count):
    """Fuse nothing: a leftover makes a match of its own with a color that already has one."""
    paired = count
    for side in range(2):
        for i in range(len(gaps)):
            taken, least, nearest = False, np.inf, 0
            for m in range(paired):
                taken |= matches[m, side] == 1 << i
            for j in range(len(gaps)):
                gap = gaps[j, i] if side else gaps[i, j]
                if gap < least:
                    least, nearest = gap, j
            if not taken and least <= t_c * t_c:
                matches[count, side], matches[count, 1 - side] = 1 << i, 1 << nearest
                count += 1
    return count


@njit
def distances(records, n, ranges, t_c, t_fuse, fusion, t_ds):
    """A matrix for each T_d, with α = β = 0.5."""
    out = np.zeros((len(t_ds), len(records), len(records)), np.float32)
    gaps, fused = np.empty((n, n), np.float32), np.empty((2 * n, 2), np.float32)
    matches = np.empty((2 * n, 2), np.int64)
    for q in range(len(records)):
        for r in range(q):
            a, b = records[q, : 4 * n].reshape(n, 4), records[r, : 4 * n].reshape(n, 4)
            squared_gaps(a, b, gaps)
            count = pair_off(gaps, t_c, matches)
            if fusion == 0:
                fuse_leftovers(gaps, t_fuse, matches, count)
            elif fusion == 2:
                count = chain(gaps, t_fuse, matches, count)
            elif fusion == 3:
                count = repeat(gaps, t_fuse, matches, count)
            for t, t_d in enumerate(t_ds):
                out[t, q, r] = global_penalty(a, b, matches, count, 0.5, t_d, fused) / 2
            phi_a, phi_b = records[q, 4 * n :], records[r, 4 * n :]
            rest = spatial_penalty(phi_a, phi_b, n, matches, count, fused, ranges) / 2
            rest += mismatch_penalty(a, b, matches, count)
            for t in range(len(t_ds)):
                out[t, q, r] = out[t, r, q] = out[t, q, r] + rest
    return out


def samples(data, fex):
    for name, size in PER_CLASS.items():
        folders = class_folders(data, name)
        files = fixed_shuffle([f for folder in folders for f in sorted(folder.iterdir())[:size]])
        yield fex.records(list(fex.extract_many(files))), [file.parent.name for file in files]


def show(reading, anmrrs):
    print(f"| {reading} |", " | ".join(f"{x:.3f}" for x in (*anmrrs, np.mean(anmrrs))), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the picture sets")
    data, fex, t_ds = parser.parse_args().data, get_extractor("proxhist-2009"), (15.0, 45.0)
    sets = list(samples(data, fex))
    print("| match within | fuse within | fusion | T_d |", " | ".join(PER_CLASS), "| mean |")
    for t_c, t_fuse, fusion in READINGS:
        reading = fex.settings.n_max, fex.ranges, t_c, t_fuse, FUSIONS.index(fusion), t_ds
        scores = [
            [score_matrix(m, labels).anmrr for m in distances(records.view(np.float32), *reading)]
            for records, labels in sets
        ]
        for t_d, anmrrs in zip(t_ds, np.transpose(scores), strict=True):
            show(f"{t_c:g} | {t_fuse:g} | {fusion} | {t_d:g}", anmrrs)
    for epsilon_d in (0.0, 0.05, 0.15):
        fex = get_extractor("proxhist-2009", epsilon_d=epsilon_d)
        anmrrs = [
            score_matrix(np.array([fex.score(query, records) for query in records]), labels).anmrr
            for records, labels in samples(data, fex)
        ]
        show(f"ε_D = {epsilon_d}", anmrrs)


if __name__ == "__main__":
    main()
