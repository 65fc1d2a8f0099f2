"""The FastAPI application: the guard, the API and the page's files."""

import mimetypes
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from proxhist_adapters.web.admission import Admission
from proxhist_adapters.web.api import router
from proxhist_adapters.web.api_page import add_api_page
from proxhist_adapters.web.errors import HANDLERS
from proxhist_adapters.web.guard import MAX_BODY, Guard, check_token
from proxhist_adapters.web.service import Service
from proxhist_index import Collection

_STATIC = Path(__file__).with_name("static")
_ABOUT = (
    "Image search by color composition. The server only reads its collection. "
    'An error is `{"detail": "one line"}`, with status 400 for a request that cannot be answered. '
    "If the server has a token, send `Authorization: Bearer TOKEN`."
)


def create_app(
    collection: Collection, *, token: str | None = None, allowed_hosts: Sequence[str] = ()
) -> FastAPI:
    """An ASGI application. It answers to loopback and to the names in `allowed_hosts`."""
    check_token(token)
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain
    app = FastAPI(
        title="proxhist",
        version=version("proxhist"),
        description=_ABOUT,
        routes=router.routes,
        docs_url=None,  # it would load its scripts from the internet
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers=HANDLERS,
    )
    app.state.service = Service(collection)
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    add_api_page(app, has_token=bool(token))
    # A request passes these from the last to the first.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY)  # for chunked bodies
    app.add_middleware(Admission)
    app.add_middleware(Guard, token=token, allowed_hosts=allowed_hosts)
    return app
