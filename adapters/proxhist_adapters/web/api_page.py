"""FastAPI's own page for the API, with Swagger UI's files from the package fastapi-offline."""

import base64
import hashlib
import re

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles


def add_api_page(app: FastAPI, *, has_token: bool) -> None:
    """Call it last: it completes the schema of the routes that the application has."""
    app.add_route("/docs", _page, include_in_schema=False)
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    if has_token:  # gives the page its Authorize button
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]


async def _page(_: Request) -> Response:
    # Relative addresses also work where the application is mounted under a prefix.
    page = get_swagger_ui_html(
        title="proxhist API",
        openapi_url="openapi.json",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={"tryItOutEnabled": True, "defaultModelsExpandDepth": 0},
    )
    # Swagger UI writes markup from strings and starts from one inline script, which the search
    # page's policy would forbid. This policy allows that script alone, by its checksum.
    (script,) = re.findall(rb"<script>(.*?)</script>", page.body, re.DOTALL)
    checksum = base64.b64encode(hashlib.sha256(script).digest()).decode()
    page.headers["content-security-policy"] = (
        f"default-src 'none'; script-src 'self' 'sha256-{checksum}'; style-src 'self'; "
        "img-src 'self' blob: data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return page
