"""Accuracy against labels in any of their forms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.types import Ints
from modalit._tables.annotations import read_per_class
from modalit._tables.labels import check_classes, read_weights, used_labels
from modalit._tables.limits import some
from modalit._tables.rows import as_frame
from modalit._tables.votes import votes_cast


def agreement(y: Any, form: str, classes: NDArray[Any], predicted: Ints, weight: Any) -> float:
    """The mean, over the rows that have a label, of what `y` says for the predicted class."""
    n, weight, y = len(predicted), read_weights(weight, len(predicted)), as_frame(y)
    kept, is_table = weight > 0, len(y.shape if hasattr(y, "shape") else np.shape(y)) == 2
    if (is_table and form in ("soft", "candidates")) or (form == "soft" and [*classes] == [0, 1]):
        labels, table = read_per_class(y, form, kept)
        said = places(list(labels), classes) == predicted[kept, None]
        return float(np.average((table * said).sum(axis=1), weights=weight[kept]))
    if is_table and form == "votes":
        row, _, codes, labels, _ = votes_cast(y, kept)
    else:
        labels, codes = used_labels(y, kept, "y")
        row, codes = np.flatnonzero(kept), codes[kept]
    agrees = places(list(labels), classes)[codes] == predicted[row]
    return float(np.average(agrees, weights=weight[row] / np.bincount(row, minlength=n)[row]))


def places(labels: list[Any], classes: NDArray[Any]) -> Ints:
    """Each label's index in `classes`, or -1 for a class that the training rows lacked."""
    index = {label: k for k, label in enumerate(classes)}
    if new := [label for label in labels if label not in index]:
        check_classes([*classes.tolist(), *new], lambda k: "y" if k >= len(index) else "training")
        if {isinstance(v, str) for v in labels}.isdisjoint(isinstance(v, str) for v in index):
            raise ValueError(
                f"y has {some(labels)}, but the classes are {some(classes.tolist())}. Give the "
                "labels, or name the columns, as in training."
            )
    return np.array([index.get(label, -1) for label in labels])
