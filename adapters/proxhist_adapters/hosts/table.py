"""What each host's module provides: a `Database` of `Table`s.

`connect(address)` and `adopt(client)` give one. `FOLDER_HOLDS` is a pattern for a file that shows a
folder to be that host's, or None if the host does not live in folders.

Adapters raise whatever their library raises, and know nothing of headers, notes or rebuilds.
"""

import re
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ClassVar

from proxhist_adapters.hosts.columns import Columns
from proxhist_adapters.hosts.conditions import Predicate
from proxhist_plugin.extractor import Floats
from proxhist_plugin.store import Space

MARK = "proxhist"  # the table property that shows a table to be ours
PAGE = 2048  # rows
INDEX_FROM = 8192  # rows; below that, a scan is about as quick as a vector index


class Table(ABC):
    """Rows in the layout of `columns.py`. No call comes with an empty batch."""

    batch_bytes: ClassVar[int] = 8 << 20  # before base64 and JSON; Qdrant's requests stop at 32 MB
    batch_rows: int = 1024
    most_results: int = sys.maxsize  # of one query; lowered when a service turns out to cap them
    keeps_records_apart: ClassVar[bool] = False  # so that ids and metadata cost a further query
    # Whether `nearest` gives fewer rows than were asked for only when no others match.
    never_short: bool = False

    @abstractmethod
    def write(self, columns: Columns) -> None:
        """Add these rows, or replace them whole."""

    @abstractmethod
    def patch(self, columns: Columns) -> None:
        """Replace the given columns of rows that exist."""

    @abstractmethod
    def remove(self, keys: list[str]) -> None: ...

    @abstractmethod
    def lookup(self, keys: list[str], names: Sequence[str]) -> Columns:
        """The named columns of those rows that exist, in any order."""

    @abstractmethod
    def count(self, where: Predicate | None) -> int: ...

    @abstractmethod
    def pages(self, where: Predicate | None, names: Sequence[str]) -> Iterator[Columns]:
        """Every matching row once, even if rows are removed between pages."""

    @abstractmethod
    def nearest(
        self, space: str, vector: Floats, size: int, where: Predicate | None, names: Sequence[str]
    ) -> Columns:
        """At most `size` matching rows, and at most `most_results`, highest inner product first."""

    def greatest(
        self,
        tokens: list[str],
        where: Predicate | None,
        offset: int,
        limit: int,
        names: Sequence[str],
    ) -> Columns | None:
        """A page by the number under any of `tokens`, descending; None if the host cannot sort."""
        return None

    def settle(self) -> None:  # noqa: B027
        """Build the indexes that cost less after a load than during it. Quick if they exist."""


class Database(ABC):
    """A client, ours or the caller's."""

    # Collection names that serve as they are. There must be room for a suffix of 24 characters.
    plain_name: ClassVar[re.Pattern[str]]
    # Held around every call, where the client is not thread-safe.
    lock: AbstractContextManager[Any] = nullcontext()

    def __init__(self, client: Any, close: Callable[[], None] = lambda: None) -> None:
        """`close` releases what `connect` opened. A caller's client comes without one."""
        self.client = client
        self.close = close

    @abstractmethod
    def mark(self, name: str) -> str | None:
        """The table's mark; any other text if it has none; None if there is no such table."""

    @abstractmethod
    def create(self, name: str, mark: str, spaces: Mapping[str, Space]) -> None:
        """Make the table and its mark in one step. Fail if it exists."""

    @abstractmethod
    def open(self, name: str, spaces: Mapping[str, Space]) -> Table: ...

    @abstractmethod
    def drop(self, name: str) -> None: ...


class FolderClients:
    """One client a folder, for hosts that lock their folder even against the same process."""

    def __init__(self, start: Callable[[Path], tuple[Any, Callable[[], None]]]) -> None:
        """`start` gives a client, and a function that closes it."""
        self.lock = threading.RLock()  # neither of these hosts is thread-safe in a folder
        self._start = start
        self._open: dict[Path, tuple[Any, Callable[[], None], int]] = {}

    def acquire(self, folder: Path) -> Any:
        with self.lock:
            client, stop, users = self._open.get(folder) or (*self._start(folder), 0)
            self._open[folder] = client, stop, users + 1
            return client

    def release(self, folder: Path) -> None:
        with self.lock:
            client, stop, users = self._open.pop(folder)
            if users > 1:
                self._open[folder] = client, stop, users - 1
            else:
                stop()
