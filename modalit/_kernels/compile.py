"""One decorator for every compiled loop."""

from collections.abc import Callable
from typing import Any

import numba

__all__ = ["kernel"]


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with numba, without the interpreter lock, and cache the result where possible."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=function.__module__ != "__main__", **options)
    except RuntimeError:  # no folder can be written to
        return numba.njit(function, **options)
