"""The decorators of every compiled loop."""

import gc
import hashlib
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock


def digest(function: Callable[..., Any]) -> str:
    """A fingerprint of the files that a function calls into, which numba's cache overlooks."""
    found = hashlib.sha256()
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if callable(callee) and str(getattr(callee, "__module__", "")).startswith("modalit."):
            found.update(Path(str(sys.modules[callee.__module__].__file__)).read_bytes())
            found.update(getattr(callee, "py_func", callee).__qualname__.encode())
    return found.hexdigest()[:8]


class OptionalCache(FunctionCache):
    """numba's cache, except that a damaged file or a full disk costs only the time to compile."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # an empty index, so that the next save mends the cache
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # it reads the index too, which may be beyond mending
            super().save_overload(sig, data)


class Notice(event.Listener):
    """Explains the wait, once a process. numba sends no event for a kernel that is on disk."""

    is_due = True

    def on_start(self, started: Any) -> None:
        if self.is_due and str(started.data["dispatcher"].__module__).startswith("modalit."):
            self.is_due = False
            logging.getLogger("modalit").warning(
                "modalit is compiling its kernels. That takes some seconds, and is cached on disk."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", Notice())


def without_collecting(compile_: Callable[..., Any]) -> Callable[..., Any]:
    """Compiling makes millions of objects, and each collection would visit all of the user's."""

    def paused(signature: Any) -> Any:
        with global_compiler_lock:  # so that only one thread at a time holds the switch
            was_on = gc.isenabled()
            gc.disable()
            try:
                return compile_(signature)
            finally:
                if was_on:
                    gc.enable()

    return paused


def kernel(function: Callable[..., Any], cache: bool = True, **options: Any) -> Callable[..., Any]:
    """Compile with numba, without the interpreter lock, and cache the result where possible."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return np.errstate(all="ignore")(function)  # compiled arithmetic wraps round in silence
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(function, **options)
    compiled.compile = without_collecting(compiled.compile)
    if function.__module__ != "__main__":  # a notebook's cell has no file to cache beside
        with suppress(OSError, RuntimeError):  # no source to read, or no folder to write to
            function.__qualname__ += "_" + digest(function)  # the cache's files take this name
            if cache:
                compiled._cache = OptionalCache(function)
    return compiled


# A kernel that allocates no array can do without counting references to the ones it is given.
bare_kernel = partial(kernel, _nrt=False)
# One that only other kernels call needs no entry from Python, and is cached as part of them.
inner_kernel = partial(bare_kernel, cache=False, no_cpython_wrapper=True)


def inside(compiled: Any) -> Callable[..., Any]:
    """A bare kernel as an inner one: its entry from Python takes as long to compile as its loop."""
    return inner_kernel(getattr(compiled, "py_func", compiled))
