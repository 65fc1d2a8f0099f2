"""Every failure as a status and one line, in the words of whoever sent the request."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.requests import ClientDisconnect

from proxhist_adapters.web.guard import json_response
from proxhist_plugin import CollectionError, ImageError, ProxhistError

# Pydantic's kinds of error whose own messages speak of Python.
_EXPECTED = {
    "tuple_type": "should be a list",
    "list_type": "should be a list",
    "dict_type": "should be an object",
    "model_attributes_type": "should be an object",
    "missing": "is missing",
    "extra_forbidden": "is not a field of this request",
    "base64_decode": "should be in base64",
    "json_invalid": "is not valid JSON",
    "too_long": "takes at most {max_length} items",
    "string_pattern_mismatch": "does not have the form that /docs gives",
}


async def _failed(_: Request, error: ProxhistError) -> Response:
    if isinstance(error, ImageError):  # an upload has no name
        return json_response({"detail": f"this picture cannot be read: {error.reason}"}, 400)
    return json_response({"detail": str(error)}, 503 if isinstance(error, CollectionError) else 400)


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    # A field that takes several types fails once for each. The longest path got the furthest.
    problems = error.errors()
    field = _field(problems[0])
    problem = max((p for p in problems if _field(p) == field), key=lambda p: len(p["loc"]))
    if isinstance(problem["input"], bytes):
        return json_response({"detail": "send the body with 'Content-Type: application/json'"}, 415)
    if problem["type"] in _EXPECTED:
        cause = _EXPECTED[problem["type"]].format_map(problem.get("ctx", {}))
    else:
        cause = problem["msg"].removeprefix("Input ").removeprefix("String ").split(", unable")[0]
    within = "an item of " if len(problem["loc"]) > 3 else ""
    return json_response({"detail": f"{within}{field} {cause}"}, 422)


def _field(problem: dict[str, Any]) -> str:
    name = problem["loc"][1:2]
    return repr(name[0]) if name and isinstance(name[0], str) else "the body"


async def _abandoned(_: Request, __: ClientDisconnect) -> Response:
    """Nobody reads this answer. Without it, each cancelled upload would log a traceback."""
    return json_response({"detail": "the upload stopped before its end"}, 400)


HANDLERS: dict[Any, Any] = {
    ProxhistError: _failed,
    RequestValidationError: _invalid,
    ClientDisconnect: _abandoned,
}
