"""Features, records, the trio and the summary beside slow, literal twins."""

from itertools import pairwise

import numpy as np
import pytest
from skimage.color import rgb2lab

from pictures import flat, photo
from proxhist_plugin.color_spaces import damped_lab
from proxhist_plugin.compiled import frozen
from proxhist_plugin.default import layout
from proxhist_plugin.default.areas import DIRECTIONS
from proxhist_plugin.default.features import all_features
from proxhist_plugin.default.model import tables
from proxhist_plugin.default.penalty_trio import COORDINATES, PARTS, RECORD, RESOLUTION

AXES = [slice(*span) for span in pairwise(PARTS)]


@pytest.fixture(scope="module")
def measurements(fex):
    return fex.unpack(list(fex.extract_many([flat((9, 99, 199)), *map(photo, range(7))])))


@pytest.fixture(scope="module")
def records(fex, measurements):
    return fex.prepare(measurements)


def length(*parts):
    return np.sqrt(sum(np.square(part) for part in parts))


def kernel(x, y):
    return (1 + np.square(x[:, :, None] - y[:, None]).sum(axis=0)) ** -3


def softplus(x):
    return x + np.sqrt(x * x + 1)


def parts_of(record):
    (fields,) = record.view(RECORD)
    x = fields["coordinates"] / RESOLUTION
    return [(x[axes], a) for axes, a in zip(AXES, fields["amplitudes"], strict=True)]


def gap(record, profile):
    return np.abs(record.view(RECORD)["profile"][0].astype(float) - profile).mean()


def slow_features(measured):
    stored = measured["properties"] * layout.STEP[:, None] + layout.LOWEST[:, None]
    p = dict(zip(layout.NAMES, stored.astype(float), strict=True))
    light, a, b = damped_lab((measured["rgb"] / 257).astype(np.float32))
    out = [light, a, b, length(a, b, 3)]
    for slope, bend, skew, edge, cos2, sin2, cos4 in stored[:28].reshape(4, 7, 16):
        directions = length(cos2, 0.05) ** 0.5, length(cos2, sin2, 0.05) ** 0.5
        out += [slope, bend, skew, edge**0.5 - slope, *directions, cos4]
    out += [*stored[28:36], (p["light spread"] + 1) ** 0.5, (p["chroma spread"] + 1) ** 0.5]
    x, y = p["x"], p["y"]
    xx, yy, xy = p["xx"] - x * x, p["yy"] - y * y, p["xy"] - x * y
    extent = np.maximum(xx + yy, 0) + 0.01
    wide, slanted = (xx - yy) / extent, 2 * xy / extent
    out += [p["radius"], length(x, y, 0.03), length(x * x - y * y, 0.005), extent**0.5]
    out += [length(wide, slanted, 0.05), length(wide, 0.05), wide * p["cos2 1"]]
    dl, da, db = (axis[:, None] - axis for axis in (light, a, b))  # [neighbor, color]
    near = (1 + length(dl, da, db) ** 2 / 100) ** -2
    contrasts = (dl, length(dl, 2) ** 0.5, length(da, db, 4) ** 0.5, near, out[3][:, None])
    for shares in measured["proximity"].astype(float) ** 2:
        out += [(shares * c).sum(axis=0) / (shares.sum(axis=0) + 1e-3) for c in contrasts]
    return np.array(out)


def slow_projection(record, projection):
    matches = []
    for block, part in zip(projection.landmarks, projection.parts.astype(int), strict=True):
        x, a = parts_of(record)[part]
        matches += [*(a @ kernel(x, block[AXES[part]] / RESOLUTION))]
    matches += [(1 + gap(record, profile) / 20) ** -2 for profile in projection.profiles]
    return [*matches, 1] @ projection.matrix


def test_features(measurements):
    for ours, measured in zip(all_features(frozen(measurements))[0], measurements, strict=True):
        np.testing.assert_allclose(ours, slow_features(measured), atol=1e-3)


def test_records(measurements, records):
    model, crowd, (*unit_weights, offset, least, most), _ = tables()
    for measured, record in zip(measurements, records, strict=True):
        u, w = slow_features(measured), measured["weight"] / measured["weight"].sum()
        context = [*(u @ w), 1]
        hidden = softplus(model.first @ u + (context @ model.first_context)[:, None])
        out = model.second @ np.vstack([u, hidden]) + (context @ model.second_context)[:, None]
        for part, (x, a) in enumerate(parts_of(record)):
            np.testing.assert_allclose(x, out[AXES[part]], atol=1.5 / RESOLUTION)
            salience, k = out[COORDINATES + part], kernel(x, x)
            raw = w * np.exp(salience / length(salience, 1)) / (k @ w + 0.02) ** model.gamma[part]
            np.testing.assert_allclose(a, raw / np.sqrt(raw @ k @ raw), atol=1e-4)
        log = softplus(slow_projection(record, crowd)) @ unit_weights + offset
        crowding = np.exp(np.clip(log, least, most))
        assert record.view(RECORD)["crowding"][0] == pytest.approx(crowding, rel=1e-4)


def test_a_profile_holds_the_means_of_sixteenths_of_the_area(measurements, records):
    for measured, record in zip(measurements, records, strict=True):
        colors = rgb2lab(measured["rgb"].T / 65535) - (50, 0, 0)
        along = np.sort(np.repeat(colors, measured["weight"], axis=0) @ DIRECTIONS.T, axis=0)
        means = np.transpose([part.mean(axis=0) for part in np.array_split(along, 16)])
        np.testing.assert_allclose(record.view(RECORD)["profile"][0], means + 128, atol=0.55)


def test_penalty_trio(fex, records):
    weights = np.array([0.2, 0.3, 0.5], np.float32)
    for query in records:
        for record, ours in zip(records, fex.score_penalties(query, records, weights), strict=True):
            pairs = zip(parts_of(query), parts_of(record), strict=True)
            beyond = (gap(query, record.view(RECORD)["profile"]) ** 4 + 4**4) ** 0.25 - 4
            areas = np.exp(-tables().placement.slope[0] * beyond)
            p = np.array([max(1 - areas * a @ kernel(x, y) @ b, 1e-12) for (x, a), (y, b) in pairs])
            g = query.view(RECORD)["crowding"] * record.view(RECORD)["crowding"]
            d, shares = weights @ p, weights * p * [1 + 4 * p[0], 1 - p[0], 1 - p[0]]
            distance = g * d / (1 - d + g * d)
            np.testing.assert_allclose(ours, distance * shares / shares.sum(), atol=1e-5)


def test_summary(fex, records):
    for record, ours in zip(records, fex.summarize(records), strict=True):
        vector = slow_projection(record, tables().summary)
        np.testing.assert_allclose(ours, vector / np.linalg.norm(vector), atol=1e-4)


def test_a_short_shortlist_by_summary_holds_the_exact_top_ten(fex):
    records = fex.records(list(fex.extract_many(map(photo, range(1000)))))
    summaries, found = fex.summarize(records), 0
    for query in range(50):
        shortlist = np.argsort(-summaries @ summaries[query])[:100]
        found += np.isin(np.argsort(fex.score(records[query], records))[:10], shortlist).sum()
    assert found >= 0.98 * 500


def test_each_penalty_sees_only_its_own_measurements(fex, measurements):
    def moved_by(field, rows):
        changed = measurements[[1, 1]]
        changed[field][1, rows] = measurements[field][2, rows]
        a, b = fex.pack(changed[:1]), fex.pack(changed[1:])
        return [name for name, penalty in fex.penalties(a, b).items() if penalty > 1e-5]

    assert moved_by("proximity", slice(None)) == ["spatial"]
    assert moved_by("properties", layout.NAMES.index("radius")) == ["spatial"]
    assert moved_by("properties", slice(0, 4)) == ["global"]
    assert moved_by("rgb", slice(None)) == ["mismatch", "global", "spatial"]
