"""Run the application on a socket."""

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from proxhist_adapters.web.app import create_app
from proxhist_index import Collection
from proxhist_plugin import UsageError


def serve(
    collection: Collection,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allowed_hosts: Sequence[str] = (),
    on_ready: Callable[[str], object] = print,
) -> None:
    """Serve until Ctrl-C. `on_ready` gets the page's URL once connections are accepted."""
    if not 0 <= port <= 65535:
        raise UsageError(f"a port is a number from 0 to 65535, not {port}")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f"{host!r} is not an address of this computer") from None
    family, *_, address = min(found)  # IPv4 first
    names = [host, *allowed_hosts]
    if not ip_address(address[0]).is_loopback:
        if not token:
            raise UsageError(
                f"serving on {host} lets other computers in, so it requires a token: "
                "set PROXHIST_TOKEN or pass --token"
            )
        names.append(socket.gethostname())
    app = create_app(collection, token=token, allowed_hosts=names)
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
    )
    with socket.create_server(address, family=family, backlog=config.backlog) as listener:
        # asyncio sets this only on sockets that it made. Without it, each answer waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        with suppress(KeyboardInterrupt):  # uvicorn raises it again after a clean shutdown
            uvicorn.Server(config).run([listener])
