"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile on first call, free of the GIL, and keep the machine code on disk.

    Callers bring their own threads: numba's `parallel=True` aborts after a fork. `fastmath` stays
    off, so a sum has one order and a pair has one distance wherever it is scored.

    numba notices edits only in the file of the kernel that Python calls. After editing a kernel
    that one in another file calls, delete the `__pycache__` folders.
    """
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(F, njit(**options)(function))


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only, C-contiguous view. numba compiles once for each kind of array: this is one."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
