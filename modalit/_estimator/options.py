"""Check the classifier's options."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from modalit._base.options import check_choice, check_number, require
from modalit.models._forests.directions import check_monotone


def check_validation(X_val: Any, y_val: Any, early_stopping: Any) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val go together: give both, or neither.")
    if X_val is not None and not early_stopping:
        raise ValueError("X_val serves early stopping, which is off. Turn it on, or drop X_val.")


def check_options(options: Any) -> None:
    """Those that can be judged without the data."""
    rate, jobs, cv, weight = options.learning_rate, options.n_jobs, options.cv, options.class_weight
    check_number("n_rounds", options.n_rounds, 1, whole=True, optional=True)
    is_rate = rate is None or (isinstance(rate, Real) and 0 < float(rate) <= 1)
    require(is_rate, "learning_rate", "None or lie in (0, 1]", rate)
    check_choice("early_stopping", options.early_stopping, "auto", True, False)
    is_count = jobs is None or (isinstance(jobs, Integral) and jobs != 0)
    require(is_count, "n_jobs", "None or an integer other than 0", jobs)
    check_choice("multiclass", options.multiclass, "auto", "joint", "ovr")
    check_choice("labels", options.labels, "single", "votes", "soft", "candidates")
    check_monotone(options.monotone)
    is_splitter = not isinstance(cv, str | type) and (hasattr(cv, "split") or np.iterable(cv))
    is_cv = cv is None or is_splitter or (isinstance(cv, Integral) and int(cv) >= 2)
    require(is_cv, "cv", "None, a number of folds from 2 up, or a scikit-learn splitter", cv)
    is_named = isinstance(weight, str) and weight == "balanced"
    forms = "None, 'balanced' or a dict from class to weight"
    require(weight is None or is_named or isinstance(weight, dict), "class_weight", forms, weight)
