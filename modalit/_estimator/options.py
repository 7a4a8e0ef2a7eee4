"""Check the classifier's options."""

from numbers import Integral, Real
from typing import Any

import numpy as np

__all__ = ["check_options", "check_validation"]


def check_validation(X_val: Any, y_val: Any, early_stopping: Any) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val go together: give both, or neither.")
    if X_val is not None and not early_stopping:
        raise ValueError("X_val serves early stopping, which is off. Turn it on, or drop X_val.")


def check_options(n_rounds: Any, learning_rate: Any, early_stopping: Any, n_jobs: Any) -> None:
    if n_rounds is not None and not (isinstance(n_rounds, Integral) and int(n_rounds) >= 1):
        raise ValueError(f"n_rounds must be None or an integer from 1 up, not {n_rounds!r}.")
    if learning_rate is not None and not (
        isinstance(learning_rate, Real) and 0 < float(learning_rate) <= 1
    ):
        raise ValueError(f"learning_rate must be None or lie in (0, 1], not {learning_rate!r}.")
    if not isinstance(early_stopping, bool | np.bool_) and early_stopping != "auto":
        raise ValueError(f"early_stopping must be 'auto', True or False, not {early_stopping!r}.")
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
