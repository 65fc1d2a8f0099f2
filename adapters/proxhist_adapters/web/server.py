"""Run the application on a socket."""

import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from proxhist_adapters.web.app import create_app
from proxhist_index import Collection
from proxhist_index.embedded.store import EmbeddedStore
from proxhist_plugin import ProxhistError, UsageError
from proxhist_plugin.filters import FACT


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
        if isinstance(collection.store, EmbeddedStore):  # a host would remember nothing of it
            threading.Thread(target=_prepare_first_screen, args=(collection,), daemon=True).start()
        with suppress(KeyboardInterrupt):  # uvicorn raises it again after a clean shutdown
            uvicorn.Server(config).run([listener])


def _prepare_first_screen(collection: Collection) -> None:
    """The first count of a key reads a whole column. It need not be a visitor who waits for it."""
    with suppress(ProxhistError):  # a visitor's own request will tell of it
        own = [key for key in collection.keys() if not key.startswith(FACT)]  # noqa: SIM118
        collection.browse(limit=1)
        for key in (*(FACT + fact for fact in ("color", "folder", "month")), *own[:2]):
            collection.facets(key, limit=1)
