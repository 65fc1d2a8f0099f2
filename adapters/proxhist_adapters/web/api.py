"""The routes. A docstring here is the route's text on the API page."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Query, Request, Response

from proxhist_adapters.web import models
from proxhist_adapters.web.guard import json_response
from proxhist_adapters.web.service import LARGEST_SIDE, Service
from proxhist_plugin.color import color_names, parse_color

router = APIRouter(prefix="/api")

_FILE = {"schema": {"type": "string", "format": "binary"}}
_RAW_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}
_PNG: Any = {"response_class": Response, "responses": {200: {"content": {"image/png": _FILE}}}}
_IMAGE: Any = {200: {"content": {"image/jpeg": _FILE, "image/png": _FILE}}}


async def _answer(
    request: Request, method: Callable[..., Response], *arguments: Any, slow: bool = False
) -> Response:
    service: Service = request.app.state.service
    threads = service.slow if slow else service.quick
    return await asyncio.get_running_loop().run_in_executor(threads, method, service, *arguments)


@router.post("/search", response_model=list[models.Hit])
async def search(request: Request, body: models.Search) -> Response:
    """The nearest pictures to examples, colors and their arrangement, both, or a sketch."""
    return await _answer(request, Service.search, body, False, slow=body.exact)


@router.post("/search.png", **_PNG)
async def contact_sheet(request: Request, body: models.Search) -> Response:
    """The same search, drawn."""
    return await _answer(request, Service.search, body, True, slow=True)


@router.post("/search/upload", response_model=list[models.Hit], openapi_extra=_RAW_BODY)
async def search_by_upload(
    request: Request,
    k: int = 10,
    offset: int = 0,
    where: Annotated[
        list[str] | None, Query(description="Such as `price>=10`; may be repeated.")
    ] = None,
) -> Response:
    """The nearest pictures to the file that is the body, with no base64."""
    given: Any = {"k": k, "offset": offset, "where": where, "pictures": [await request.body()]}
    body = models.Search.model_construct(**given)  # all checked, and the picture is not base64
    return await _answer(request, Service.search, body, False)


@router.post("/describe", response_model=models.Described, openapi_extra=_RAW_BODY)
async def describe(
    request: Request,
    box: Annotated[
        str | None,
        Query(pattern=r"^([0-9]{1,9},){3}[0-9]{1,9}$", description="`left,top,right,bottom`"),
    ] = None,
    preview: bool = False,
) -> Response:
    """The descriptor of the file that is the body. Upload once, then search with it many times."""
    edges = tuple(map(int, box.split(","))) if box else None
    return await _answer(request, Service.describe, await request.body(), edges, preview)


@router.post("/explain", response_model=models.Explanation)
async def explain(request: Request, body: models.Explain) -> Response:
    """Why a stored or uploaded picture lies at its distance from a query."""
    return await _answer(request, Service.explain, body, False)


@router.post("/explain.png", **_PNG)
async def drawn_explanation(request: Request, body: models.Explain) -> Response:
    """The same explanation, drawn."""
    return await _answer(request, Service.explain, body, True)


@router.post("/compare", response_model=models.Explanation)
async def compare(request: Request, body: models.Compare) -> Response:
    """How far apart two uploaded pictures are, and why."""
    return await _answer(request, Service.compare, body, False)


@router.post("/compare.png", **_PNG)
async def drawn_comparison(request: Request, body: models.Compare) -> Response:
    """The same comparison, drawn."""
    return await _answer(request, Service.compare, body, True)


@router.post("/palette", response_model=list[models.Swatch])
async def palette(request: Request, body: models.Palette) -> Response:
    """The main colors of an upload, a stored picture, a filter or, given none, the collection."""
    of_many = body.picture is None and body.id is None
    return await _answer(request, Service.palette, body, slow=of_many)


@router.post("/duplicates", response_model=list[list[str | models.Member]])
async def duplicates(request: Request, body: models.Duplicates) -> Response:
    """Groups of copies or, with `edits`, of versions too. The one to keep comes first."""
    return await _answer(request, Service.duplicates, body, slow=True)


@router.post("/review", response_model=models.ReviewStatus)
async def review(request: Request, body: models.Review) -> Response:
    """The same groups without a long wait: send the same body until they come.

    The server keeps the last four reviews, and leaves out files that have gone or changed since.
    """
    return await _answer(request, Service.review, body)


@router.post("/items", response_model=models.Listing)
async def items(request: Request, body: models.Items) -> Response:
    """How many rows a filter keeps, and a page of them."""
    return await _answer(
        request, Service.items, body, slow=not body.order_by and body.offset > 1000
    )


@router.post("/count", response_model=models.Count)
async def count(request: Request, body: models.Rows) -> Response:
    """How many rows a filter keeps."""
    return await _answer(request, Service.count, body)


@router.get("/keys", response_model=list[str])
async def keys(request: Request) -> Response:
    """Every key that a filter, a facet or `group_by` can name. Facts begin with `picture.`."""
    return await _answer(request, Service.keys)


@router.post("/facets", response_model=list[models.Facet])
async def facets(request: Request, body: models.Facets) -> Response:
    """A key's values among the rows that a filter keeps, commonest first."""
    return await _answer(request, Service.facets, body)


@router.post("/folders", response_model=models.Folders)
async def folders(request: Request, body: models.Rows) -> Response:
    """One level of the tree of folders. Filter on `picture.folder` to go down."""
    return await _answer(request, Service.folders, body)


@router.get("/thumbnail", response_class=Response, responses=_IMAGE)
async def thumbnail(
    request: Request, id: str, side: Annotated[int, Query(ge=16, le=LARGEST_SIDE)] = 384
) -> Response:
    """A stored picture, made small. A row with no local file shows its palette."""
    # The parsed `id` has lost the bytes of a file name that is not UTF-8.
    fields = parse_qs(request.scope["query_string"].decode("latin-1"), errors="surrogateescape")
    service, id_ = request.app.state.service, fields.get("id", [id])[-1]
    return await asyncio.wrap_future(service.drawing.submit(service.thumbnail, id_, side))


@router.get("/colors", response_model=dict[str, str])
async def colors(
    text: Annotated[
        str | None, Query(description="Look up only this name, hex or `rgb()`.")
    ] = None,
) -> Response:
    """The hex of every color name, everyday ones first."""
    return json_response(color_names() if text is None else {text: parse_color(text).hex})


@router.get("/info", response_model=dict[str, Any])
async def info(request: Request) -> Response:
    """The count, the extractor and the embedding, and the limits of this server."""
    return await _answer(request, Service.info)
