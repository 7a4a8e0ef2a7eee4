"""Read the arguments of `fit`: the table as numbers, beside what was observed of its rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from modalit._base.types import Floats, Ints, Matrix
from modalit._fitting.members import stays_sparse
from modalit._fitting.observed import Observed, observe
from modalit._tables.labels import encode_known_labels, read_weights
from modalit._tables.limits import some
from modalit._tables.mistakes import check_aligned, check_separator
from modalit._tables.rows import count_rows
from modalit._tables.schema import Schema
from modalit._tables.sparse import SparseSchema, without_counters


class Data(NamedTuple):
    """The rows that have weight. An audit may have no table."""

    X: Any
    schema: Any
    observed: Observed
    validation: tuple[Matrix, Ints] | None


def read_data(
    options: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    **more: Any,
) -> Data:
    """`options` is the classifier, and `more` holds any `groups`, `source` and `verified`."""
    check_separator(X, y)
    check_aligned(X_val=X_val, y_val=y_val)
    weight = read_weights(sample_weight, count_rows(X))
    observed = read_observed(options, X, y, weight, {"sample_weight": sample_weight}, **more)
    is_joint = options.multiclass == "joint" and len(observed.classes) > 2
    is_sparse = stays_sparse(X, options.model, is_joint or any((options.monotone or {}).values()))
    schema = (SparseSchema if is_sparse else Schema).infer(X, weight)
    validation = None
    if X_val is not None:
        codes = encode_known_labels(y_val, observed.classes, count_rows(X_val))
        validation = schema.encode(X_val), codes
    rows = slice(None) if observed.kept.all() else observed.kept
    X = schema.encode(X)[rows]
    X = without_counters(X) if is_sparse else X
    return Data(X, schema, observed.with_table(X, options.cv), validation)


def read_observed(
    options: Any, X: Any, y: Any, weight: Floats, beside: dict[str, Any], **more: Any
) -> Observed:
    """`beside` has the other arguments with an entry for each row. `verified` goes by its keys."""
    check_aligned(**{"X": X, "y": y, **beside, **more, "verified": None})
    seed = int(check_random_state(options.random_state).randint(2**31 - 1))
    index = next((part.index for part in (X, y) if hasattr(part, "iloc")), None)
    form = {"labels": options.labels, "noise": options.noise, "cv": options.cv}
    return observe(y, weight, seed, index=index, **form, **more)


def read_class_weight(class_weight: Any, classes: NDArray[Any]) -> Floats | None:
    """A weight for each class from a dict, in which a class that is left out has 1."""
    if not isinstance(class_weight, dict):
        return None
    index = {label: k for k, label in enumerate(classes)}
    unknown = [label for label in class_weight if label not in index]
    if unknown and len(class_weight) - len(unknown) < len(classes):  # else a fold lacks a class
        raise ValueError(
            f"class_weight names {some(unknown)}, but the classes are {some(classes.tolist())}."
        )
    try:
        weights = np.array([class_weight.get(label, 1) for label in classes], float)
    except (TypeError, ValueError):
        weights = np.array([np.nan])
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(f"class_weight needs numbers from 0 up, not all 0: {class_weight!r}.")
    return np.maximum(weights / weights.max(), 1e-100)
