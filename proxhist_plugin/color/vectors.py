"""Shortlist vectors for search by color."""

import numpy as np

from proxhist_plugin.color.query import ColorQuery
from proxhist_plugin.color.records import areas, fields
from proxhist_plugin.color.space import Floats, gaps, likeness, points, table
from proxhist_plugin.extractor import Records

VERSION = "0"
DIMENSION = 64


def _soft(rgb):
    like = likeness(gaps(points(rgb).reshape(-1, 3), points(table("colors")[:DIMENSION])))
    return like / like.sum(axis=1, keepdims=True)


def color_vectors(records: Records) -> Floats:
    rows = fields(records)
    soft = _soft(rows["rgb"]).reshape(len(rows), 16, DIMENSION)
    return np.sqrt(np.einsum("nc,ncb->nb", areas(rows, True), soft))


def query_vectors(query: ColorQuery) -> Floats:
    wanted = query.wanted or ((query.exclude[0], 1.0),)
    vector = np.sqrt(np.float32([s for _, s in wanted]) @ _soft([c.rgb for c, _ in wanted]))
    return vector[None] if query.wanted else -vector[None]
