"""Fit someone else's scikit-learn classifier with weights, and reproducibly."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import has_fit_parameter


def weight_argument(classifier: Any) -> str:
    """The name under which `fit` takes weights. A pipeline hands them to its last step."""
    if hasattr(classifier, "steps") and not get_config()["enable_metadata_routing"]:
        name, last = classifier.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if not any(has_fit_parameter(classifier, n) for n in ("sample_weight", "params", "fit_params")):
        raise ValueError(
            f"{type(classifier).__name__}.fit takes no sample_weight, and the search needs it to "
            "state the noise. Choose a classifier that takes weights."
        )
    return "sample_weight"


def seeded(classifier: Any, rng: np.random.Generator) -> Any:
    """A copy that fits the same way every time, so that a lucky fit is not taken for a nemesis."""
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        raise ValueError(
            "classifier must be a scikit-learn classifier such as LogisticRegression(), "
            f"not {classifier!r}."
        )
    seed, options = int(rng.integers(2**31)), classifier.get_params()
    unset = [name for name in options if name.endswith("random_state") and options[name] is None]
    return clone(classifier).set_params(**dict.fromkeys(unset, seed))
