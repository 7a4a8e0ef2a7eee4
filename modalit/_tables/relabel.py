"""Change some of a user's labels, and keep their container and type."""

from numbers import Real
from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints
from modalit._tables.labels import read_labels


def class_codes(y: Any) -> Ints:
    """Each label's place among the sorted classes."""
    if isinstance(y, str | dict | set) or not hasattr(y, "__len__") or not len(y):
        raise ValueError("y must be a list, array or series with one label a row, and not empty.")
    return read_labels(y, np.ones(len(y)))[1]


def as_numbers(name: str, values: Any, cure: str, *shapes: tuple[int, ...]) -> Floats:
    """The values as floats, if they have one of these shapes and none is missing."""
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.shape not in shapes or np.isnan(array).any():
        raise ValueError(f"{name} must be {cure}, with nothing missing.")
    return array


def check_rate(rate: Any) -> None:
    if not (isinstance(rate, Real) and 0 <= float(rate) <= 1):
        raise ValueError(f"rate must be a share from 0 to 1, such as 0.2, not {rate!r}.")


def relabel(y: Any, old: Ints, new: Ints) -> Any:
    """A copy of `y` in which each changed row borrows the label of a row of its new class."""
    rows = np.where(new == old, np.arange(len(old)), np.unique(old, return_index=True)[1][new])
    if hasattr(y, "iloc"):  # pandas
        return y.iloc[rows].set_axis(y.index)
    if hasattr(y, "to_pylist"):  # Arrow
        return y.take(rows)
    if hasattr(y, "shape"):  # NumPy and Polars
        return y[rows]
    return (tuple if isinstance(y, tuple) else list)(y[row] for row in rows)
