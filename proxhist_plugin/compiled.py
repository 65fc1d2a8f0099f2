"""How every kernel is compiled."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from proxhist_plugin.fingerprints import fingerprint

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first call, free of the GIL, and keep the machine code on disk.

    Callers bring their own threads: numba's `parallel=True` aborts after a fork. `fastmath` stays
    off, so a sum has one order and a pair has one distance wherever it is scored.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled: Any = njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(F, njit(**options)(function))
    # numba watches only a kernel's own file, so after an upgrade it would keep the old code of
    # the kernels that this one calls.
    with suppress(AttributeError):  # NUMBA_DISABLE_JIT leaves the function as it was
        index = compiled._cache._cache_file
        index._source_stamp = (index._source_stamp, _sources(function.__module__.partition(".")[0]))
    return cast(F, compiled)


@cache
def _sources(package: str) -> str:
    """Names the source of a kernel's package, and of this one."""
    own = getattr(sys.modules.get(package), "__path__", ())
    folders = {Path(__file__).parent, *map(Path, own)}
    return fingerprint(file for folder in folders for file in folder.rglob("*.py"))


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only, C-contiguous view. numba compiles once for each kind of array: this is one."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
