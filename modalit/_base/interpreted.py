"""The processor's instructions in Python, for kernels that run under `NUMBA_DISABLE_JIT=1`."""

import threading
import time
from typing import Any

import numpy as np

__all__ = ["as_float", "give_way", "prefetch", "swap_if", "widest_vectors"]


SWAPPING = threading.Lock()


def prefetch(array: Any, index: Any) -> None:
    """Only a hint, which the interpreter has no use for."""


def widest_vectors() -> None:
    """Another hint."""


def swap_if(flags: Any, index: Any, old: Any, new: Any) -> bool:
    with SWAPPING:
        if found := bool(flags[index] == old):
            flags[index] = new
    return found


def give_way() -> None:
    time.sleep(0)


def as_float(bits: Any) -> Any:
    return np.int64(bits).view(np.float64)
