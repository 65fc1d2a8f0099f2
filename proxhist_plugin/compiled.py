"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from proxhist_plugin.support.kernel_cache import cache_on_disk

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first call, free of the GIL, and keep the machine code on disk.

    Callers bring their own threads: numba's `parallel=True` aborts after a fork. `fastmath` stays
    off, so a sum has one order and a pair has one distance wherever it is scored.
    """
    compiled: Any = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if compiled is not function:  # NUMBA_DISABLE_JIT leaves the function as it was
        cache_on_disk(compiled)
    return cast(F, compiled)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only, C-contiguous view. numba compiles once for each kind of array: this is one."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
