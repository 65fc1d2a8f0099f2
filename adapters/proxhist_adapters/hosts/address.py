"""A host's URL, taken apart so that its passwords and keys are never shown."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import unquote

from proxhist_plugin import UsageError

_SECRET_OPTION = re.compile("pass|key|token|secret", re.IGNORECASE)
# People paste passwords without escaping them, so the user's part runs to the last "@" before
# the options, and may hold "/", "?", "#" and "@". `urlsplit` would take those for a host or path.
_URL = re.compile(
    r"(?P<scheme>[\w+]+)://(?:(?P<login>(?![/~.])(?:(?!\?\w+=).)*)@)?"
    r"(?P<server>[^/?]*)(?P<path>[^?]*)(?:\?(?P<options>.*))?",
    re.DOTALL,
)
_SERVER = re.compile(r"(?P<host>\[[^]]+\]|[^:,]*)(?::(?P<port>\d{1,5}))?")


@dataclass(frozen=True, repr=False)
class Address:
    """`scheme+transport://user:password@server/path?options`, all decoded but `server`."""

    scheme: str
    transport: str
    user: str
    password: str
    server: str
    path: str
    options: dict[str, str]

    def __repr__(self) -> str:
        """The URL without its user, password and options."""
        transport = f"+{self.transport}" if self.transport else ""
        return f"{self.scheme}{transport}://{self.server}{self.path}"

    @property
    def folder(self) -> Path | None:
        """Where the data lie, if the URL names a folder (`///`, `//./`, `//~/`) and no server."""
        if self.transport or self.server not in ("", ".", "..", "~"):
            return None
        if not self.server + self.path:
            raise UsageError(f"{self} names no folder or server, as {self}/data/photos would")
        return Path(without_slash_before_drive(self.server + self.path)).expanduser().resolve()

    @property
    def secrets(self) -> list[str]:
        options = [value for name, value in self.options.items() if _SECRET_OPTION.search(name)]
        return [secret for secret in (self.password, *options) if secret]

    def endpoint(self, default_port: int) -> str:
        """The server's own http or https URL."""
        if self.transport not in ("", "http", "https"):
            raise UsageError(f"{self}: write {self.scheme}:// or {self.scheme}+https://")
        port = "" if re.search(r":\d+$", self.server) else f":{default_port}"
        return f"{self.transport or 'http'}://{self.server}{port}"

    def only_options(self, *known: str) -> dict[str, str]:
        """The options. A misspelled one is refused, or `?colection=` would open the default."""
        if self.options.keys() - {*known}:
            raise UsageError(f"{self} takes only the options {', '.join(['collection', *known])}")
        return self.options


def without_slash_before_drive(path: str, system: type[PurePath] = PurePath) -> str:
    """On Windows, the path of `lancedb:///C:/data` is C:/data, as it is in a `file:` URL."""
    return path[1:] if path.startswith("/") and system(path[1:]).drive else path


def parse_address(url: str) -> Address:
    parts = _URL.fullmatch(url)
    query = parts["options"] if parts else None
    pairs = [pair.partition("=") for pair in (query or "").split("&") if pair]
    if not (
        parts
        and all(_SERVER.fullmatch(server) for server in parts["server"].split(","))
        and all(equals and re.fullmatch(r"\w+", name) for name, equals, _ in pairs)
    ):
        raise UsageError(  # no part is quoted: any of them may be a piece of a password
            "a host's URL reads scheme://user:password@host:port/path?option=value; "
            "in a password or a value, write ? as %3F and & as %26"
        )
    scheme, _, transport = parts["scheme"].lower().partition("+")
    user, _, password = (parts["login"] or "").partition(":")
    options = {name: unquote(value) for name, _, value in pairs}
    server, path = parts["server"], unquote(parts["path"])
    return Address(scheme, transport, unquote(user), unquote(password), server, path, options)


def hide_secrets(url: str) -> str:
    """A host's URL, fit for a message. A folder's name comes back as it is."""
    try:
        return str(parse_address(url)) if "://" in url else url
    except UsageError:
        return url.partition("://")[0] + "://"
