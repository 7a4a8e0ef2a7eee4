"""A dense architecture on the fullest columns of a sparse table.

From the chapter book/practice/sparse.md (fingerprint b9167044).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.model import Model
from modalit._boosting.protocol import Architecture, Sample
from modalit._tables.schema import Schema
from modalit._tables.sparse import sparse_rows

__all__ = ["Fullest", "FullestModel"]


@dataclass(frozen=True, eq=False, repr=False)
class FullestModel(Model):
    """`inner` scores the table's `columns`, written out in full."""

    columns: Ints
    inner: Model

    def _narrow(self, X: Matrix) -> Matrix:
        return sparse_rows(X)[:, self.columns].toarray()

    def stages(self, X: Matrix) -> Iterator[Floats]:
        return self.inner.stages(self._narrow(X))

    def walk(self, X: Matrix, threads: int = 1) -> Floats:
        return self.inner.walk(self._narrow(X), threads)

    def terms(self, x: Matrix) -> list[tuple[str, float]]:
        return self.inner.terms(x[self.columns])

    def importances(self) -> Floats:
        width = len(self.schema.columns)
        return np.bincount(self.columns, self.inner.importances(), width).astype(float)

    def draw(self, ax: Any = None) -> Any:
        return self.inner.draw(ax)

    def __repr__(self) -> str:
        return f"On the {len(self.columns)} fullest columns: {self.inner}"

    def __post_init__(self) -> None:
        inside = (self.columns >= 0) & (self.columns < len(self.schema.columns))
        if self.columns.shape != (len(self.inner.schema.columns),) or not inside.all():
            raise ValueError("A model on some columns needs one of the table's for each.")


class FullestOracle:
    """Another oracle, whose model is told where its columns came from."""

    def __init__(self, sample: Sample, columns: Ints, inner: Any) -> None:
        self.sample, self.columns, self.inner = sample, columns, inner
        self.propose, self.accept = inner.propose, inner.accept

    def model(self) -> FullestModel:
        sample = self.sample
        return FullestModel(sample.schema, sample.loss, self.columns, self.inner.model())


@dataclass(repr=False)
class Fullest(Architecture):
    architecture: Architecture
    count: int = 32

    accepts_sparse = True

    def narrow(self, whole: Sample) -> tuple[Ints, Sample]:
        X = sparse_rows(whole.X)
        present = whole.weight @ X.astype(bool)
        columns = np.sort(np.argsort(-present, kind="stable")[: self.count])
        schema = Schema(tuple(whole.schema.columns[j] for j in columns))
        return columns, replace(whole, X=X[:, columns].toarray(), schema=schema, _cache={})

    def start(self, sample: Sample) -> FullestOracle:
        columns, narrow = sample.shared(("fullest", self.count), self.narrow)
        inner = self.architecture.start(narrow._fold(sample.weight))
        return FullestOracle(sample, columns, inner)
