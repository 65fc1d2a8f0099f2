"""How every kernel is compiled."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import overload
from numpy.typing import NDArray

from proxhist_plugin.support.kernel_cache import cache_on_disk

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: Any = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}


def kernel(function: F) -> F:
    """Compile on first call, free of the GIL, and keep the machine code on disk.

    Callers bring their own threads: numba's `parallel=True` aborts after a fork. `fastmath` stays
    off, so a sum has one order and a pair has one distance wherever it is scored.
    """

    @cache
    def compiled() -> Any:
        entry: Any = njit(**_OPTIONS)(function)
        if entry is not function:  # NUMBA_DISABLE_JIT leaves the function as it was
            cache_on_disk(entry)
        return entry

    if function.__name__ in function.__code__.co_names:  # it may call itself, as only this can
        return compiled()

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return compiled()(*arguments, **keywords)

    # Called from another kernel, it needs no wrapper for Python, which is a third of the compiling.
    overload(call, jit_options=_OPTIONS, strict=False)(lambda *_, **__: function)
    vars(call)["py_func"] = function
    return cast(F, call)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only, C-contiguous view. numba compiles once for each kind of array: this is one."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
