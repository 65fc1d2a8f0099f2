"""Answers to requests. Each method blocks, so the routes run them on threads."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import islice
from typing import Any

import numpy as np
from fastapi import Response
from PIL import Image

from proxhist_adapters.common.conditions import parse_conditions
from proxhist_adapters.common.queries import build_query
from proxhist_adapters.common.results import (
    collection_data,
    explanation_data,
    hit_data,
    palette_data,
    stored_palettes,
)
from proxhist_adapters.drawing import contact_sheet, explanation_picture
from proxhist_adapters.drawing.thumbnails import local_picture, stand_in
from proxhist_adapters.web import models
from proxhist_adapters.web.folders import folder_level
from proxhist_adapters.web.guard import MAX_BODY, json_response
from proxhist_adapters.web.reviews import Reviews
from proxhist_index import Collection, ColorQuery, Stored, explain, filter_hint, palette
from proxhist_index.copies import DEFAULT_THRESHOLD, Progress
from proxhist_index.search.queries import DEFAULT_MEANING
from proxhist_index.search.ranking import MAX_HITS
from proxhist_plugin import UsageError
from proxhist_plugin.describing import Description
from proxhist_plugin.embedder import STORED, embedding_bytes
from proxhist_plugin.filters import FOLDER, Filter
from proxhist_plugin.loading import Box, open_upright
from proxhist_plugin.support.threads import worker_count

LARGEST_SIDE = 2048  # of a thumbnail

_PREVIEW_SIDE = 1024
_COLOR_FIELDS = ("colors", "mode", "exclude", "next_to", "apart_from", "ignore_background")


class Service:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.fex = collection.extractor
        # Few threads bound the memory of decoded uploads. Work that reads every row has threads of
        # its own, and so have thumbnails, so that neither holds a search up.
        self.quick = ThreadPoolExecutor(worker_count(None), "proxhist-quick")
        self.slow = ThreadPoolExecutor(2, "proxhist-slow")
        self.drawing = ThreadPoolExecutor(worker_count(None), "proxhist-thumbnails")
        self._reviews = Reviews(collection)

    def info(self) -> Response:
        collection = self.collection
        more = {
            "embedding": collection.embedding,
            "lacking": collection.lacking(),
            "takes_sketches": "sketch" in collection.schema.spaces,
            "default_weights": getattr(self.fex, "default_weights", None),
            "default_meaning": DEFAULT_MEANING,
            "default_threshold": DEFAULT_THRESHOLD,
            "max_hits": MAX_HITS,
            "max_request_bytes": MAX_BODY,
        }
        return json_response(collection_data(collection) | more)

    def search(self, body: models.Search, as_png: bool) -> Response:
        query, how = self._query(body)
        paging = body.model_dump(include={"exact", "offset", "max_distance", "context", "group_by"})
        hits = self.collection.search(query, body.k, where=_filter(body.where), **paging, **how)
        if as_png:
            sheet = contact_sheet(self.collection, query, hits, box=body.box, colors=how["colors"])
            return _png(sheet)
        rows = [hit_data(hit) for hit in hits]
        if body.near_misses:
            by_color = isinstance(query, ColorQuery) and body.embedding is None
            for row in rows:
                row["near_miss"] = by_color and row["distance"] > query.match_limit
        return json_response(self._with_palettes(rows) if body.palettes else rows)

    def explain(self, body: models.Explain, as_png: bool) -> Response:
        (query, how), collection = self._query(body), self.collection
        picture: Any = body.picture
        if (body.id is None) == (picture is None):
            raise UsageError("say what to explain: give either the id of a hit, or a picture")
        if body.id is not None:
            picture = self._stored(body.id)
            why = collection.explain(query, body.id, **how)
        elif body.ids or how["colors"]:
            raise UsageError(
                "an uploaded picture is explained by uploads, colors or a sketch alone"
            )
        else:
            why = explain(query, picture, self.fex, weights=body.weights, box=body.box)
        if not as_png:
            return json_response(explanation_data(why))
        return _png(explanation_picture(why, query, picture, collection=collection, box=body.box))

    def compare(self, body: models.Compare, as_png: bool) -> Response:
        why = explain(body.a, body.b, self.fex, weights=body.weights, box=body.box)
        if as_png:
            return _png(explanation_picture(why, body.a, body.b, box=body.box))
        return json_response(explanation_data(why))

    def describe(self, picture: bytes, box: Box | None, preview: bool) -> Response:
        described = self.collection.describer().one(picture, box=box)
        vector, url = described.embedding, None
        if preview:
            data, kind = _compressed(open_upright(picture, _PREVIEW_SIDE))
            url = f"data:{kind};base64,{base64.b64encode(data).decode()}"
        return json_response(
            {
                "descriptor": base64.b64encode(described.descriptor.to_bytes()).decode(),
                "embedding": vector and np.frombuffer(vector, STORED).tolist(),
                "preview": url,
            }
        )

    def palette(self, body: models.Palette) -> Response:
        if sum(given is not None for given in (body.picture, body.id, body.where)) > 1:
            raise UsageError("a palette is of a picture, an id or a filter: give only one")
        how: dict[str, Any] = body.model_dump(include={"ignore_background", "max_colors"})
        if body.picture is not None:
            swatches = palette(body.picture, self.fex, **how)
        elif body.id is not None:
            (item,) = self.collection.get([body.id])
            if item is None:
                raise UsageError(f"there is no picture {body.id!r} in the collection")
            swatches = palette(item.descriptor, self.fex, **how)
        else:
            swatches = self.collection.palette(_filter(body.where), **how)
        return json_response(palette_data(swatches))

    def duplicates(self, body: models.Duplicates) -> Response:
        if body.id is not None and body.picture is not None:
            raise UsageError("duplicates are of an id, a picture or all rows: give at most one")
        how = self._duplicates_query(body, body.picture)
        if not body.details:
            return json_response(self.collection.duplicates(**how))
        groups = self.collection.duplicate_details(**how)
        return json_response([[asdict(member) for member in group] for group in groups])

    def review(self, body: models.Review) -> Response:
        how = self._duplicates_query(body)

        def find(progress: Progress) -> Any:
            return self.collection.duplicate_details(**how, progress=progress)

        return json_response(self._reviews.status(repr(body), find))

    def items(self, body: models.Items) -> Response:
        collection, where, offset = self.collection, _filter(body.where), body.offset
        page: Any
        if body.order_by is None:
            page = islice(collection.items(where), offset, offset + body.limit)
        else:
            page = collection.browse(where, order_by=body.order_by, offset=offset, limit=body.limit)
        rows = [{"id": row.id, "metadata": row.metadata, "picture": row.picture} for row in page]
        return json_response({"count": collection.count(where), "items": self._with_palettes(rows)})

    def count(self, body: models.Rows) -> Response:
        where = _filter(body.where)
        count = self.collection.count(where)
        hint = None if count else filter_hint(self.collection, where)
        return json_response({"count": count, "hint": hint})

    def keys(self) -> Response:
        return json_response(self.collection.keys())

    def facets(self, body: models.Facets) -> Response:
        facets = self.collection.facets(body.key, _filter(body.where), limit=body.limit)
        return json_response([facet._asdict() for facet in facets])

    def folders(self, body: models.Rows) -> Response:
        return json_response(folder_level(self.collection.facets(FOLDER, _filter(body.where))))

    def thumbnail(self, id_: str, side: int) -> Response:
        try:
            image = local_picture(self.collection, id_, side)
        except UsageError as unknown:
            return json_response({"detail": str(unknown)}, 404)
        data, kind = _compressed(image or stand_in(self.collection, id_, side))
        shows = "picture" if image else "palette"
        headers = {"cache-control": "private, max-age=300", "proxhist-shows": shows}
        return Response(data, headers=headers, media_type=kind)

    def _query(self, body: models.Query) -> tuple[Any, dict[str, Any]]:
        """The query, and the keywords that `search` and `explain` take beside it."""
        examples = [
            *body.pictures,
            *map(self._description, body.described),
            *map(self.fex.from_bytes, body.descriptors),
            *map(self._stored, body.ids),
        ]
        color_fields = {name: getattr(body, name) for name in _COLOR_FIELDS}
        query, colors = None, None
        names_colors = not body.model_fields_set.isdisjoint(_COLOR_FIELDS)
        if body.embedding is None or examples or body.sketch or names_colors:
            query, colors = build_query(examples, body.sketch, **color_fields)
        how = {"weights": body.weights, "box": body.box, "meaning": body.meaning}
        return query, how | {"colors": colors, "embedding": body.embedding}

    def _description(self, example: models.DescribedExample) -> Description:
        kept, vector = self.collection.embedding, example.embedding
        embedding = embedding_bytes(vector, kept["dimension"]) if kept and vector else None
        return Description(self.fex.from_bytes(example.descriptor), embedding=embedding)

    def _stored(self, id_: str) -> Stored:
        """The collection's own error would tell a visitor where the collection is kept."""
        if id_ not in self.collection:
            raise UsageError(f"there is no picture {id_!r} in the collection")
        return Stored(id_)

    def _duplicates_query(
        self, body: models.DuplicatesQuery, picture: bytes | None = None
    ) -> dict[str, Any]:
        return {
            "where": _filter(body.where),
            "image": picture if body.id is None else self._stored(body.id),
            "edits": body.edits,
            "threshold": body.threshold,
        }

    def _with_palettes(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        palettes = stored_palettes(self.collection, [row["id"] for row in rows])
        return [row | {"palette": palette_data(p)} for row, p in zip(rows, palettes, strict=True)]


def _filter(where: models.Conditions | None) -> Filter:
    return parse_conditions([where] if isinstance(where, dict) else where or ())


def _compressed(image: Image.Image) -> tuple[bytes, str]:
    """The pixels alone, so that a file's own metadata, such as where it was taken, stays home."""
    opaque = image.mode == "RGB" or image.getchannel("A").getextrema()[0] == 255
    bare = image.convert("RGB" if opaque else "RGBA")
    bare.info.clear()
    stream = io.BytesIO()
    if opaque:
        bare.save(stream, "JPEG", quality=88, subsampling=0)
    else:
        bare.save(stream, "PNG", compress_level=1)
    return stream.getvalue(), "image/jpeg" if opaque else "image/png"


def _png(image: Image.Image) -> Response:
    stream = io.BytesIO()
    image.save(stream, "PNG", compress_level=3)
    return Response(stream.getvalue(), media_type="image/png")
