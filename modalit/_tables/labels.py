"""Labels and sample weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._types import Floats, Ints

__all__ = ["encode_known_labels", "read_labels", "read_weights"]


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Frequencies: as given if the non-zero ones average 1 or more, else scaled to average 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = np.array(sample_weight, float)
    return weight / min(1.0, weight[weight > 0].mean())


def read_labels(y: Any, weight: Floats) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's index among them."""
    classes, codes = np.unique(np.asarray(y), return_inverse=True)
    return classes, codes


def encode_known_labels(y: Any, classes: NDArray[Any], n_rows: int) -> Ints:
    """The index in `classes` of each validation label."""
    return np.searchsorted(classes, np.asarray(y))
