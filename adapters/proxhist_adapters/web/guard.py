"""Who may ask, and what every answer tells the browser."""

import hmac
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from proxhist_plugin import UsageError

MAX_BODY = 64 * 2**20

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'"
)
_HEADERS = {
    b"cache-control": b"no-cache",  # or an upgrade could mix old scripts with new ones
    b"content-security-policy": _POLICY,
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
}
_HOST = re.compile(r"\[([0-9a-f:.]+)\](?::\d+)?|([\w.-]+)(?::\d+)?")
# The two pages' own files, which hold no data.
_PUBLIC = re.compile(r"/|/docs|/openapi\.json|/(static|swagger)(/\w[\w.-]*)+")


def json_response(data: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """In ASCII, which can also carry the lone surrogates of a file name that is not UTF-8."""
    return Response(json.dumps(data, separators=(",", ":")), status, headers, "application/json")


class Guard:
    """Middleware that checks each request before its body is read."""

    def __init__(self, app: ASGIApp, token: str | None, allowed_hosts: Iterable[str]) -> None:
        self.app = app
        self.token = token.encode() if token else None
        self.names = {"localhost", *(name.lower() for name in allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message.get("headers", ()))  # a route's own header wins
                message["headers"] = list((_HEADERS | own).items())
            await send(message)

        app = self.app
        if refusal := self._refusal(scope):
            status, reason = refusal
            challenge = {"www-authenticate": "Bearer"} if status == 401 else None
            app = json_response({"detail": reason}, status, challenge)
        return await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = dict(scope["headers"])
        if not self._is_own_host(headers.get(b"host", b"").decode("latin-1")):
            return 400, "unknown name in the Host header; start the server with --allow-host NAME"
        if _PUBLIC.fullmatch(scope["path"].removeprefix(scope.get("root_path", ""))):
            return None
        if headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
            return 403, "pages of other sites may not use this server"
        if self.token:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given, self.token):
                return 401, "this server requires its token, as 'Authorization: Bearer TOKEN'"
        elif (local := _address((scope.get("server") or [""])[0])) and not local.is_loopback:
            return 403, "without a token, this server answers only on a loopback address"
        length = headers.get(b"content-length", b"")
        if length.isdigit() and float(length) > MAX_BODY:
            return 413, f"a request may hold at most {MAX_BODY >> 20} MB"
        return None

    def _is_own_host(self, header: str) -> bool:
        """A foreign name that points here would let its owner's pages read the answers."""
        found = _HOST.fullmatch(header.lower())
        if not found:
            return False
        name = found[1] or found[2]
        address = _address(name)
        return name in self.names or bool(address and (self.token or address.is_loopback))


def check_token(token: str | None) -> None:
    if token and not re.fullmatch(r"[!-~]+", token):
        raise UsageError("a token travels in a header, so it must be ASCII with no spaces")


@lru_cache(64)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
