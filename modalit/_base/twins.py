"""Answer a small first job in NumPy, rather than wait for the compiler.

A twin takes its kernel's arguments and gives its results to the last bit, so which of the two
answers changes nothing but the time.
"""

import time
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numba
import numpy as np

from modalit._base.compile import is_cached

__all__ = ["PATIENCE", "with_twin"]


MOST_ROWS = 1000  # or columns. A larger table would use up our patience, and compile as well


class Patience:
    """The seconds that twins may still take in this process. After that, compiling is cheaper."""

    seconds = 4.0


PATIENCE = Patience()


def longest(*args: Any) -> int:
    return max(len(each) for each in args if isinstance(each, np.ndarray))


def with_twin(
    twin: Callable[..., Any], size: Callable[..., int] = longest
) -> Callable[[Any], Callable[..., Any]]:
    """Let `twin` stand in for a kernel that has not been compiled yet, on a job of small `size`."""

    def decorate(compiled: Any) -> Callable[..., Any]:
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return compiled
        is_ready = cache(lambda: is_cached(compiled))

        @wraps(compiled.py_func)
        def either(*args: Any) -> Any:
            if PATIENCE.seconds <= 0 or is_ready():
                return compiled(*args)
            if size(*args) > MOST_ROWS:
                PATIENCE.seconds = 0
                return compiled(*args)
            start = time.perf_counter()
            with np.errstate(all="ignore"):
                result = twin(*args)
            PATIENCE.seconds -= time.perf_counter() - start
            return result

        vars(either).update(py_func=compiled.py_func, compiled=compiled, twin=twin)
        return either

    return decorate
