"""The one door to Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def jit(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk if we may.

    The cache notices changes to one file only, so keep a compiled function and its compiled
    helpers together. Division follows NumPy, since a test for zero would stop vectorisation.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable.
        return cast(Function, numba.njit(**options)(function))
