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


def is_one_of(value: Any, *names: str) -> bool:
    return isinstance(value, str) and value in names


def is_count(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least


def check_options(options: Any) -> None:
    """Those that can be judged without the data."""
    rate, cv, weight = options.learning_rate, options.cv, options.class_weight
    is_splitter = not isinstance(cv, str | type) and (hasattr(cv, "split") or np.iterable(cv))
    rules = {
        "n_rounds must be None or an integer from 1 up": (
            options.n_rounds is None or is_count(options.n_rounds, 1)
        ),
        "learning_rate must be None or lie in (0, 1]": (
            rate is None or (isinstance(rate, Real) and 0 < float(rate) <= 1)
        ),
        "early_stopping must be 'auto', True or False": (
            isinstance(options.early_stopping, bool | np.bool_)
            or is_one_of(options.early_stopping, "auto")
        ),
        "n_jobs must be None or an integer other than 0": (
            options.n_jobs is None or (isinstance(options.n_jobs, Integral) and options.n_jobs != 0)
        ),
        "multiclass must be 'auto', 'joint' or 'ovr'": (
            is_one_of(options.multiclass, "auto", "joint", "ovr")
        ),
        "labels must be 'single', 'votes', 'soft' or 'candidates'": (
            is_one_of(options.labels, "single", "votes", "soft", "candidates")
        ),
        "cv must be None, a number of folds from 2 up, or a scikit-learn splitter": (
            cv is None or is_count(cv, 2) or is_splitter
        ),
        "class_weight must be None, 'balanced' or a dict from class to weight": (
            weight is None or is_one_of(weight, "balanced") or isinstance(weight, dict)
        ),
    }
    for rule, holds in rules.items():
        if not holds:
            raise ValueError(f"{rule}, not {getattr(options, rule.split()[0])!r}.")
