"""A forest on the fullest columns of a sparse table.

From the chapter book/practice/sparse.md (fingerprint 10272b9b).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modalit._base.types import Ints
from modalit._boosting.protocol import Architecture, Sample
from modalit._tables.schema import Schema
from modalit._tables.sparse import sparse_rows
from modalit.models._forests.model import FullestModel

__all__ = ["Fullest"]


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
