"""Check that a model's field is what it should be, even if it was read from a damaged file."""

from typing import Any

import numpy as np

__all__ = ["check_array"]


def check_array(
    name: str, array: Any, shape: tuple[int, ...], kind: str, low: Any, high: Any
) -> None:
    """Raise ValueError unless a field has this shape and kind of number, and lies in this range."""
    if not (isinstance(array, np.ndarray) and array.shape == shape and array.dtype.kind == kind):
        numbers = "integers" if kind == "i" else "real numbers"
        raise ValueError(f"The field {name} must be an array of {numbers} of shape {shape}.")
    if not np.all((low <= array) & (array <= high)):
        raise ValueError(f"The field {name} holds a value that is out of range.")
