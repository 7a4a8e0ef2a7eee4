"""What the boosters are given: rows, labels, and the way to hold some out."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.parallel import Progress
from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.protocol import Sample
from modalit._fitting.folds import Fold
from modalit._labels.labels import Labels
from modalit._tables.sparse import stacked


@dataclass(frozen=True, eq=False)
class Task:
    sample: Sample
    labels: Labels
    classes: NDArray[Any]
    folds: list[Fold]  # none, if neither stopping nor judging needs them
    stop_early: bool
    validation: tuple[Matrix, Ints] | None = None
    workers: int = 1
    progress: Progress = field(default_factory=Progress)
    validation_flips: Floats | None = None  # where the labels are a likelihood


def with_validation_rows(task: Task) -> Task:
    """The validation rows after the training rows, with weight zero, as the only fold."""
    assert task.validation is not None
    (X, codes), sample = task.validation, task.sample
    weight = np.append(sample.weight, np.zeros(len(X)))
    sample = replace(sample, X=stacked(sample.X, X), weight=weight, _cache={})
    held = np.arange(len(weight)) >= len(task.labels)
    labels, folds = task.labels.extended(codes, task.validation_flips), [Fold(~held, held)]
    return replace(task, sample=sample, labels=labels, validation=None, folds=folds)


def distinct_rows(X: Matrix, labels: Labels) -> tuple[Ints, Ints] | None:
    """The first of each set of equal rows, and each row's set. None for a large or sparse table."""
    if not isinstance(X, np.ndarray) or X.size > 100_000:
        return None
    rows = np.ascontiguousarray(np.column_stack([X, *labels.columns()]) + 0.0)
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def merged(sample: Sample, labels: Labels) -> tuple[Sample, Labels]:
    """Equal rows as one, in a fixed order: then weights and copies give the very same model."""
    if (found := distinct_rows(sample.X, labels)) is None:
        return sample, labels
    first, inverse = found
    weight = np.bincount(inverse, sample.weight).astype(float)
    return replace(sample, X=sample.X[first], weight=weight, _cache={}), labels.take(first)
