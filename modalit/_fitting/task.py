"""A classification task, and the folds that hold some of its rows out."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modalit._base.parallel import Progress
from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._boosting.protocol import Sample
from modalit._fitting.sizes import size_of
from modalit._labels.labels import Labels
from modalit._tables.sparse import stacked

__all__ = ["Fold", "Task", "deal", "merged", "with_validation_rows"]


class Fold(NamedTuple):
    trains: Bools
    held: Bools


def deal(codes: Ints, n_folds: int, seed: int, groups: Ints | None = None) -> list[Fold]:
    """Deal each class's shuffled rows, or whole groups of rows, to the folds in turn."""
    if groups is not None:
        class_of_group = codes[np.unique(groups, return_index=True)[1]]
        folds = deal(class_of_group, n_folds, seed)
        return [Fold(trains[groups], held[groups]) for trains, held in folds]
    order = np.random.default_rng(seed).permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    fold = np.argsort(order) % n_folds
    return [Fold(fold != k, fold == k) for k in range(min(n_folds, len(codes)))]


@dataclass(frozen=True, eq=False)
class Task:
    """The training rows, what is known of their classes, and how to hold some out."""

    sample: Sample
    labels: Labels
    classes: NDArray[Any]
    stop_early: bool = True
    validation: tuple[Matrix, Ints] | None = None
    given_folds: list[Fold] | None = None
    workers: int = 1
    progress: Progress = field(default_factory=Progress)
    validation_flips: Floats | None = None  # where the labels are a likelihood

    def folds(self, every_row: bool = True) -> list[Fold]:
        """The user's folds, or ours. To stop a large fit, a tenth of the rows is enough."""
        codes, size = self.labels.codes, size_of(len(self.labels))
        if self.given_folds is not None:
            return self.given_folds
        if every_row or not size.stop_by_tenth:
            is_large = len(codes) * len(self.classes) >= 200_000
            return deal(codes, min(size.folds, 3 if is_large else 5), self.sample.seed)
        tenth = np.zeros(len(codes), bool)
        tenth[np.argsort(codes, kind="stable")[9::10]] = True
        return [Fold(~tenth, tenth)]


def with_validation_rows(task: Task) -> Task:
    """The validation rows after the training rows, with weight zero, as the only fold."""
    assert task.validation is not None
    (X, codes), sample = task.validation, task.sample
    weight = np.append(sample.weight, np.zeros(len(X)))
    sample = replace(sample, X=stacked(sample.X, X), weight=weight, _cache={})
    held = np.arange(len(weight)) >= len(task.labels)
    labels, folds = task.labels.extended(codes, task.validation_flips), [Fold(~held, held)]
    return replace(task, sample=sample, labels=labels, validation=None, given_folds=folds)


def merged(task: Task) -> Task:
    """Equal rows as one, in a fixed order: then weights and copies give the very same model."""
    X = task.sample.X
    if not isinstance(X, np.ndarray) or X.size > 100_000:
        return task
    rows = np.ascontiguousarray(np.column_stack([X, *task.labels.columns()]) + 0.0)
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    weight = np.bincount(inverse, task.sample.weight).astype(float)
    sample = replace(task.sample, X=X[first], weight=weight, _cache={})
    return replace(task, sample=sample, labels=task.labels.take(first), given_folds=None)
