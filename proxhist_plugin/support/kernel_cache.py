"""numba's cache of machine code, with two changes. This is our only use of its private fields.

numba watches only a kernel's own file, so after an upgrade it would keep old code of the kernels
and constants that come from other files. And it lets a full disk or a damaged cache file stop the
program, though compiling again is all it takes.
"""

import hashlib
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache

_LIBRARIES = ("numpy", "numba", "math", "builtins")  # numba's own index names its version


class _KernelCache(FunctionCache):
    def __init__(self, function: FunctionType) -> None:
        super().__init__(function)
        self._function = function

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return *super()._index_key(signature, codegen), _checksum(self._function)  # type: ignore[misc]

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(Exception):  # the disk is full, or the damaged index could not be replaced
            super().save_overload(signature, data)


def cache_on_disk(compiled: Any) -> None:
    """Give a numba function our cache, in place of the one that `cache=True` would."""
    if not (hasattr(compiled, "_cache") and hasattr(FunctionCache, "_index_key")):
        raise ImportError(
            "this release of numba keeps its cache in a way that proxhist does not know, and could "
            "run stale code: upgrade proxhist, or install an earlier numba"
        )
    with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        compiled._cache = _KernelCache(compiled.py_func)


@cache
def _checksum(function: FunctionType) -> str:
    """Of a function's code, and of every global that numba would compile into it."""
    parts = [repr(function.__defaults__).encode()]
    codes = list(_nested(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    for code in codes:
        constants = [value for value in code.co_consts if not isinstance(value, CodeType)]
        parts += code.co_code, repr((constants, code.co_names)).encode()
    for name in names:
        value = function.__globals__.get(name)
        if getattr(value, "py_func", None) is not function:  # it may call itself
            parts += _contents(value, names)
    return hashlib.sha256(b"\0".join(parts)).hexdigest()


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for value in code.co_consts:
        if isinstance(value, CodeType):
            yield from _nested(value)


def _contents(value: Any, names: list[str]) -> Iterator[bytes]:
    """`names` are all that the kernel uses, and so all that it may take from a module."""
    if isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] not in _LIBRARIES:
            for name in names:
                yield from _contents(vars(value).get(name), [])
    elif isinstance(value, tuple):
        for element in value:
            yield from _contents(element, names)
    elif isinstance(value, np.ndarray):
        yield from (repr((value.dtype, value.shape)).encode(), value.tobytes())
    elif hasattr(value, "py_func"):
        yield _checksum(value.py_func).encode()
    elif inspect.isfunction(definition := inspect.unwrap(value)):  # such as an intrinsic
        yield _file_checksum(definition.__code__.co_filename)
    else:
        yield repr(value).encode()


@cache
def _file_checksum(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()
