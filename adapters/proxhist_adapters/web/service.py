"""Answers to requests. Each method blocks, so the routes run them on threads."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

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
from proxhist_adapters.web.guard import MAX_BODY, json_response
from proxhist_index import Collection, Stored, explain, palette
from proxhist_index.copies import DEFAULT_THRESHOLD
from proxhist_plugin import UsageError
from proxhist_plugin.filters import Filter
from proxhist_plugin.loading import Box, open_upright
from proxhist_plugin.support.threads import worker_count

PREVIEW_SIDE = 1024


class Service:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.fex = collection.extractor
        # Few threads bound the memory of decoded uploads. Work that reads every row has threads of
        # its own, so that it never holds a search up.
        self.quick = ThreadPoolExecutor(worker_count(None), "proxhist-quick")
        self.slow = ThreadPoolExecutor(2, "proxhist-slow")

    def info(self) -> Response:
        more = {
            "default_weights": getattr(self.fex, "default_weights", None),
            "default_threshold": DEFAULT_THRESHOLD,
            "max_request_bytes": MAX_BODY,
        }
        return json_response(collection_data(self.collection) | more)

    def search(self, body: models.Search, as_png: bool) -> Response:
        query = self._query(body)
        hits = self.collection.search(
            query,
            body.k,
            where=_filter(body.where),
            exact=body.exact,
            offset=body.offset,
            max_distance=body.max_distance,
            weights=body.weights,
            box=body.box,
        )
        if as_png:
            return _png(contact_sheet(self.collection, query, hits, box=body.box))
        rows = [hit_data(hit) for hit in hits]
        return json_response(self._with_palettes(rows) if body.palettes else rows)

    def explain(self, body: models.Explain, as_png: bool) -> Response:
        query, collection = self._query(body), self.collection
        why = collection.explain(query, body.id, weights=body.weights, box=body.box)
        if as_png:
            hit = Stored(body.id)
            return _png(explanation_picture(why, query, hit, collection=collection, box=body.box))
        return json_response(explanation_data(why))

    def compare(self, body: models.Compare, as_png: bool) -> Response:
        why = explain(body.a, body.b, self.fex, weights=body.weights, box=body.box)
        if as_png:
            return _png(explanation_picture(why, body.a, body.b, box=body.box))
        return json_response(explanation_data(why))

    def describe(self, picture: bytes, box: Box | None, preview: bool) -> Response:
        descriptor = self.fex.extract(picture, box=box).to_bytes()
        url = None
        if preview:
            data, kind = _compressed(open_upright(picture, PREVIEW_SIDE))
            url = f"data:{kind};base64,{base64.b64encode(data).decode()}"
        return json_response({"descriptor": base64.b64encode(descriptor).decode(), "preview": url})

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
        groups = self.collection.duplicates(_filter(body.where), threshold=body.threshold)
        return json_response(groups)

    def items(self, body: models.Items) -> Response:
        where = _filter(body.where)
        first = islice(self.collection.items(where), body.offset, body.offset + body.limit)
        rows = self._with_palettes([{"id": item.id, "metadata": item.metadata} for item in first])
        return json_response({"count": self.collection.count(where), "items": rows})

    def thumbnail(self, id_: str, side: int) -> Response:
        try:
            image = local_picture(self.collection, id_, side)
        except UsageError as unknown:
            return json_response({"detail": str(unknown)}, 404)
        data, kind = _compressed(image or stand_in(self.collection, id_, side))
        shows = "picture" if image else "palette"
        headers = {"cache-control": "private, max-age=300", "proxhist-shows": shows}
        return Response(data, headers=headers, media_type=kind)

    def _query(self, body: models.Query) -> Any:
        descriptors = map(self.fex.from_bytes, body.descriptors)
        return build_query(
            [*body.pictures, *descriptors, *map(Stored, body.ids)],
            colors=body.colors,
            mode=body.mode,
            exclude=body.exclude,
            next_to=body.next_to,
            apart_from=body.apart_from,
            ignore_background=body.ignore_background,
        )[0]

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
