"""Kernels' machine code on disk, in place of numba's own cache.

numba's watches only a kernel's own file, so after an upgrade it would keep old code of the kernels
and constants that come from other files. It cannot read from a read-only install, and it lets a
full disk or a damaged file stop the program. Here a file's name says all that its code depends on.
"""

import hashlib
import inspect
import os
import pickle
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.misc.appdirs import AppDirs

_LIBRARIES = ("numpy", "numba", "math", "builtins")
_ENDING = ".kernel"
_DIGEST = 32  # bytes of SHA-256, with which a file starts
_CODEC: Any = CompileResultCacheImpl  # two of its methods, which use no instance


class _KernelCache(NullCache):
    """The two methods that numba calls around compiling."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function
        self._name = re.sub("[<>]", "", f"{function.__module__}.{function.__qualname__}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in self._folders():
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                if hashlib.sha256(stored[_DIGEST:]).digest() == stored[:_DIGEST]:
                    return _CODEC.rebuild(None, context, pickle.loads(stored[_DIGEST:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """In the first folder that takes it. Without one, the next run compiles again."""
        if result.library.has_dynamic_globals:  # its code holds addresses of this process
            return
        name, body = (
            self._file_name(signature, result.codegen),
            serialize.dumps(_CODEC.reduce(None, result)),
        )
        for folder in self._folders():
            draft = folder / f"{secrets.token_hex(8)}.partial"
            with suppress(OSError):
                try:
                    folder.mkdir(parents=True, exist_ok=True)
                    draft.write_bytes(hashlib.sha256(body).digest() + body)
                    draft.replace(folder / name)
                finally:
                    draft.unlink(missing_ok=True)
                self._remove_outdated(folder)
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        setting = (signature, codegen.magic_tuple(), numba.__version__, sys.version_info[:2])
        digest = hashlib.sha256(repr(setting).encode()).hexdigest()
        return f"{self._name}-{_checksum(self._function)[:16]}-{digest[:16]}{_ENDING}"

    def _folders(self) -> list[Path]:
        source = Path(self._function.__code__.co_filename).parent
        own = hashlib.sha256(os.fsencode(source)).hexdigest()[:16]  # installs must not mix
        chosen = [Path(folder, own)] if (folder := os.environ.get("NUMBA_CACHE_DIR")) else []
        beside = (
            [source / "__pycache__"] if Path(self._function.__code__.co_filename).exists() else []
        )
        return [*chosen, *beside, Path(AppDirs("proxhist", appauthor=False).user_cache_dir, own)]

    def _remove_outdated(self, folder: Path) -> None:
        if "<" in self._function.__qualname__:  # lambdas and closures share their names
            return
        for file in folder.glob(f"{self._name}-*{_ENDING}"):
            if _checksum(self._function)[:16] not in file.name:
                file.unlink(missing_ok=True)


def cache_on_disk(compiled: Any) -> None:
    """Give a numba function our cache. This is our only use of a private field of numba's."""
    if not isinstance(getattr(compiled, "_cache", None), NullCache):
        raise ImportError(
            "this release of numba keeps its cache in a way that proxhist does not know: "
            "upgrade proxhist, or install an earlier numba"
        )
    compiled._cache = _KernelCache(compiled.py_func)


@cache
def _checksum(function: FunctionType) -> str:
    """Of a function's code, and of every global that numba would compile into it."""
    captured = tuple(cell.cell_contents for cell in function.__closure__ or ())
    parts = list(_contents((function.__defaults__, captured), []))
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
