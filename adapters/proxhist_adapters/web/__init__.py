"""A read-only search page and JSON API for one collection."""

from importlib.util import find_spec

from proxhist_plugin import MissingExtraError

if not all(map(find_spec, ("fastapi", "fastapi_offline", "uvicorn"))):
    raise MissingExtraError("The server", "serve")

from proxhist_adapters.web.app import create_app
from proxhist_adapters.web.server import serve

__all__ = ["create_app", "serve"]
