"""Ask of a classifier what a user will, so that a damaged file fails at `load` and not later."""

from typing import Any

import numpy as np
import pandas as pd

from modalit._storage.arrays import require
from modalit._storage.privacy import parts
from modalit._tables.sparse import SparseSchema


def try_out(classifier: Any) -> None:
    """Predict on typical rows, explain an empty one, and print the model and the report."""
    fitted, schema = classifier._fitted, classifier.model_.schema
    if isinstance(schema, SparseSchema):
        empty = np.zeros((1, len(schema.columns)))
    else:
        names = [column.name for column in schema.columns]
        empty = pd.DataFrame(np.nan, [0], names if schema.named else range(len(names)))
    typical = schema.encode(empty) if fitted.background is None else fitted.background
    with np.errstate(all="ignore"):
        numbers = {
            "probabilities": fitted.probabilities(fitted.model.walk(typical)),
            "explanations": fitted.model.explain(empty).to_numpy(),
        }
        # Those of neighbours take a search among all their rows, which loading should not wait for.
        if not any(hasattr(part, "prototypes") for part in parts(fitted.model)):
            numbers["importances"] = fitted.model.importances().sum()
        for name, values in numbers.items():
            require(np.isfinite(values).all(), f"the model gives {name} that are not finite")
        for shown in classifier, fitted.model, fitted.certificate:
            repr(shown)
        if fitted.audit is not None:
            repr(classifier.label_report())
