"""Check the classifier's options, and look up the architectures that have a name."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from modalit import models

__all__ = ["ARCHITECTURES", "check_options", "resolve_model"]

ARCHITECTURES = {
    "linear": "Linear",
    "tree": "Tree",
    "adt": "AlternatingTree",
    "knn": "Neighbors",
    "lbp": "BranchingProgram",
    "forest": "Forest",
    "auto": "Forest",
}


def resolve_model(model: Any) -> Any:
    """The architecture of that name, or the user's own object if it follows the protocol."""
    if isinstance(model, str) and model in ARCHITECTURES:
        return getattr(models, ARCHITECTURES[model])()
    if isinstance(model, type) or not hasattr(model, "start"):
        raise ValueError(
            f"model must be one of {list(ARCHITECTURES)}, or an architecture such as "
            f"modalit.models.Tree(), not {model!r}."
        )
    return model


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
