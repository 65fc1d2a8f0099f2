"""Make `fork` wait until no thread is inside a store, and leave the child no connection.

SQLite tracks its file locks in the process's memory, but a child does not inherit the locks. With
one connection left over from its parent, a child would write under locks that it does not hold.
"""

import os
import threading
from typing import Any, Protocol
from weakref import WeakSet


class Connected(Protocol):
    """What holds SQLite connections."""

    def close_idle(self) -> None: ...

    def close_inherited(self) -> None: ...


_registry = threading.RLock()
_thread_locks: WeakSet[Any] = WeakSet()
_watched: WeakSet[Connected] = WeakSet()
_held: list[Any] = []


class _Guard(threading.local):
    """`with guard.lock:` keeps other threads from forking."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        with _registry:
            _thread_locks.add(self.lock)


guard = _Guard()


def watch(pool: Connected) -> None:
    with _registry:
        _watched.add(pool)


def _before() -> None:
    _registry.acquire()
    for lock in list(_thread_locks):
        lock.acquire()
        _held.append(lock)
    for pool in _watched:
        pool.close_idle()


def _release() -> None:
    while _held:
        _held.pop().release()
    _registry.release()


def _in_child() -> None:
    for pool in _watched:
        pool.close_inherited()
    _release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_release, after_in_child=_in_child)
