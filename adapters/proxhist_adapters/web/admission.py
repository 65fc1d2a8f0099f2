"""Bound the memory of uploads: a few are read at a time, and the others wait their turn."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from proxhist_adapters.web.guard import MAX_BODY, json_response

BUDGET = 2 * MAX_BODY  # the bytes of all bodies that are being read or answered
LONGEST_WAIT = 120.0  # seconds in the queue
LONGEST_SILENCE = 20.0  # seconds in which an admitted upload sends nothing

_SMALL = 256 * 2**10  # such a body, as of an ordinary search, never waits behind uploads


class Admission:
    """Middleware. A waiting body stays with its sender, since nothing reads it yet."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._held = 0
        self._queue = asyncio.Lock()  # first come, first served, so that large bodies get a turn
        self._freed = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = _body_size(scope) if scope["type"] == "http" else 0
        if size <= _SMALL:
            return await self.app(scope, receive, send)

        async def receive_in_time() -> Message:
            try:
                async with asyncio.timeout(LONGEST_SILENCE):
                    return await receive()
            except TimeoutError:
                raise HTTPException(408, "the upload stopped before its end") from None

        try:
            await self._admit(size)
        except TimeoutError:
            busy = {"detail": "the server is busy with other uploads: try again in a moment"}
            return await json_response(busy, 503, {"retry-after": "10"})(scope, receive, send)
        try:
            return await self.app(scope, receive_in_time, send)
        finally:
            self._held -= size
            self._freed.set()

    async def _admit(self, size: int) -> None:
        async with asyncio.timeout(LONGEST_WAIT), self._queue:
            while self._held + size > BUDGET:
                self._freed.clear()
                await self._freed.wait()
            self._held += size


def _body_size(scope: Scope) -> int:
    """A body of no stated length may be as large as any."""
    headers = dict(scope["headers"])
    if b"transfer-encoding" in headers:
        return MAX_BODY
    return int(headers.get(b"content-length", 0))
