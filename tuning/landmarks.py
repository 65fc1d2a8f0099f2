"""Choose landmark colors, and find records' matches with them."""

import faiss
import numpy as np
from numba import njit

from proxhist_plugin.compiled import frozen
from proxhist_plugin.composition import MAX_COLORS
from proxhist_plugin.default.areas import PROFILE
from proxhist_plugin.default.landmarks import landmark_matches
from proxhist_plugin.default.model import Placement, Projection
from proxhist_plugin.default.penalty_trio import COORDINATES, PARTS, RECORD, widen
from proxhist_plugin.default.records import fill_records

_NO_PROFILES = np.zeros((0, *PROFILE), np.uint8)


def no_crowding() -> tuple[Projection, np.ndarray]:
    """Tables under which every picture's crowding is 1."""
    shapes = ((0, COORDINATES + 3, MAX_COLORS), (0,), (1, 0), (3,))
    landmarks, parts, matrix, out = (np.zeros(shape, np.float32) for shape in shapes)
    return Projection(landmarks, parts, _NO_PROFILES, matrix), out


def make_records(
    measurements: np.ndarray, placement: Placement, crowding: tuple[Projection, np.ndarray]
) -> np.ndarray:
    records = np.empty(measurements.size, RECORD)
    fill_records(frozen(measurements.ravel()), placement, *crowding, records)
    return records.reshape(measurements.shape)


def choose_landmarks(records: np.ndarray, blocks: tuple[int, int, int]) -> Projection:
    """k-means over each penalty's colors, drawn by amplitude. The matrix is left empty."""
    rng, chosen = np.random.default_rng(0), []
    for part, count in enumerate(blocks):
        axes = slice(PARTS[part], PARTS[part + 1])
        colors = (
            records["coordinates"][:, axes].swapaxes(1, 2).reshape(len(records) * MAX_COLORS, -1)
        )
        odds = records["amplitudes"][:, part].ravel().astype(float)
        sample = rng.choice(colors, 100 * count * MAX_COLORS, p=odds / odds.sum())
        means = _k_means(sample, count * MAX_COLORS)
        chosen.append(np.zeros((count, COORDINATES + 3, MAX_COLORS), np.float32))
        chosen[-1][:, axes] = means.reshape(count, MAX_COLORS, -1).swapaxes(1, 2)
    landmarks = np.concatenate(chosen).astype(np.float16).astype(np.float32)  # as they ship
    parts = np.repeat(np.arange(3, dtype=np.float32), blocks)
    return Projection(landmarks, parts, _NO_PROFILES, np.zeros((0, 0), np.float32))


def choose_profiles(records: np.ndarray, count: int) -> np.ndarray:
    means = _k_means(records["profile"].reshape(len(records), -1), count)
    return means.round().astype(np.uint8).reshape(count, *PROFILE)


def _k_means(points: np.ndarray, count: int) -> np.ndarray:
    means = faiss.Kmeans(points.shape[1], count, niter=12, seed=0)
    means.train(points.astype(np.float32))
    return means.centroids


@njit(cache=True, nogil=True)
def all_matches(records: np.ndarray, projection: Projection) -> np.ndarray:
    """(n, landmarks + 1): what a projection's matrix is applied to."""
    count = len(projection.landmarks) * MAX_COLORS + len(projection.profiles) + 1
    out = np.empty((len(records), count), np.float32)
    wide = np.empty((COORDINATES + 3, MAX_COLORS), np.float32)
    for n in range(len(records)):
        widen(records[n], wide)
        for f, match in enumerate(landmark_matches(wide, records[n].profile, projection)):
            out[n, f] = match
    return out
