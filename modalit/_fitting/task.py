"""A classification task, as the boosters that solve it see it.

From the chapter book/practice/classifier.md (fingerprint b756c8ab).
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modalit._base.parallel import Progress
from modalit._base.types import Bools, Floats, Ints, Matrix
from modalit._boosting.protocol import Architecture, Sample

__all__ = ["LARGE", "Member", "Task"]


LARGE = 20_000  # rows from which one booster can keep every thread busy


@dataclass(frozen=True)
class Member:
    """An architecture and its budget. None stands for the architecture's own choice."""

    architecture: Architecture
    n_rounds: int | None = None
    learning_rate: float | None = None

    def rounds(self, sample: Sample, validated: bool) -> int:
        return self.n_rounds or self.architecture.default_rounds(sample, validated)

    @property
    def rate(self) -> float:
        return self.learning_rate or self.architecture.default_learning_rate


@dataclass(frozen=True, eq=False)
class Task:
    """The training rows, their labels as indices into `classes`, and any validation rows."""

    sample: Sample
    labels: Ints
    classes: NDArray[Any]
    validation: tuple[Matrix, Ints] | None = None
    workers: int = 1
    progress: Progress = field(default_factory=Progress)

    @property
    def boosted_classes(self) -> range:
        """The classes that get a booster: the second of two, or else all."""
        return range(len(self.classes) == 2, len(self.classes))

    def target(self, label: int) -> Floats:
        return (self.labels == label).astype(float)

    @cached_property
    def folds(self) -> Ints:
        """Deal each class's shuffled rows in turn to five folds, or to fewer on a large table."""
        m = len(self.labels)
        order = np.random.default_rng(self.sample.seed).permutation(m)
        order = order[np.argsort(self.labels[order], kind="stable")]
        folds = np.empty(m, np.int8)
        folds[order] = np.arange(m) % min(m, 5 if m < LARGE else 3 if m < 10 * LARGE else 2)
        return folds

    def held_out(self, every_row: bool) -> list[Bools]:
        """The rows that each fold holds out. To stop a large fit, a tenth of them is enough."""
        if every_row or len(self.labels) < LARGE:
            return [self.folds == fold for fold in range(self.folds.max() + 1)]
        tenth = np.zeros(len(self.labels), bool)
        tenth[np.argsort(self.labels, kind="stable")[9::10]] = True
        return [tenth]

    def with_validation_rows(self) -> "Task":
        """The validation rows after the training rows, with weight zero."""
        assert self.validation is not None
        X, labels = self.validation
        sample = replace(
            self.sample,
            X=np.concatenate([self.sample.X, X]),
            weight=np.append(self.sample.weight, np.zeros(len(X))),
            _cache={},
        )
        return replace(self, sample=sample, labels=np.append(self.labels, labels), validation=None)

    def merged(self) -> "Task":
        """Equal rows as one, in a fixed order: then weights and copies give the very same model."""
        X = self.sample.X
        if X.size > 100_000:
            return self
        rows = np.column_stack([X, self.labels]) + 0.0
        keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        weight = np.bincount(inverse, self.sample.weight).astype(float)
        sample = replace(self.sample, X=X[first], weight=weight, _cache={})
        return replace(self, sample=sample, labels=self.labels[first])
