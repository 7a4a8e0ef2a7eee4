"""The functions of `lanes` in NumPy, for kernels that run without being compiled."""

from typing import Any

import numpy as np

__all__ = ["last", "load", "minus", "plus", "store", "sum_but_last", "times"]


plus, minus = np.add, np.subtract


def times(vector: Any, other: Any) -> Any:
    return np.multiply(vector, other, dtype=vector.dtype)


def load(array: Any, index: int) -> Any:
    return array.reshape(-1, 64 // array.itemsize)[index].copy()


def store(array: Any, index: int, vector: Any) -> None:
    array.reshape(-1, len(vector))[index] = vector


def last(vector: Any) -> Any:
    return vector[-1]


def sum_but_last(vector: Any) -> Any:
    return vector[:-1].sum()
