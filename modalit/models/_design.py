"""Turn an encoded table into finite numbers on one scale, for models that add or subtract them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from modalit._base.options import check_array
from modalit._base.threads import blocks
from modalit._base.types import Floats, Ints, Matrix
from modalit._boosting.protocol import Sample
from modalit._tables.features import GAP, features_of
from modalit._tables.schema import Schema

FAR = 1e15  # no standardised value is larger, so that squares stay finite


def row_blocks(n_rows: int, cost: int, budget: int = 2**17) -> list[slice]:
    """Cut rows of this cost each into slices that cost about `budget`."""
    return blocks(n_rows, max(1, budget // max(1, cost)))


@dataclass(frozen=True, eq=False)
class Design:
    """The features of a table. Feature f is (value − centre[f]) · factor[f].

    The value is read from column `source[f]`. It is the number there, or 1 where the category is
    `level[f]`, or 1 where the column has a gap. A missing value counts as the training `mean`,
    and an infinite one as the `low` or `high` end of the training range.
    """

    names: tuple[str, ...]
    source: Ints
    level: Ints
    mean: Floats
    factor: Floats
    low: Floats
    high: Floats
    centred: bool

    @classmethod
    def fit(cls, sample: Sample, centred: bool = True) -> Self:
        """Give each column a weighted variance of 1, or if not `centred` a mean square of 1."""
        features = list(features_of(sample.X, sample.weight, sample.schema, centred))
        source, level = np.array([f[1:3] for f in features], np.int64).reshape(-1, 2).T.copy()
        mean, factor, low, high = np.array([f[3:] for f in features], float).reshape(-1, 4).T.copy()
        return cls(tuple(f.name for f in features), source, level, mean, factor, low, high, centred)

    @property
    def centre(self) -> Floats:
        return self.mean * self.centred

    def transform(self, X: Matrix, out: Floats | None = None) -> Floats:
        """Read each feature from its column, fill its gaps, then centre and scale it, by rows."""
        Z = np.empty((len(X), len(self.names))) if out is None else out
        is_level, is_gap = self.level >= 0, self.level == GAP
        for rows in row_blocks(*Z.shape):
            values = X[rows].take(self.source, axis=1).astype(float, copy=False)
            missing = np.isnan(values)
            if is_level.any():
                values = np.where(is_level, values == self.level, values)
            if missing.any() or np.isinf(values).any():
                values = np.where(np.isinf(values), np.clip(values, self.low, self.high), values)
                values = np.where(missing, self.mean, values)
            values[:, is_gap] = missing[:, is_gap]
            with np.errstate(over="ignore"):  # halves, because their difference is finite
                np.clip((values / 2 - self.centre / 2) * self.factor * 2, -FAR, FAR, out=Z[rows])
        return Z

    def by_column(self, amounts: Floats, schema: Schema) -> Floats:
        """Add up an amount for each feature into one for each column."""
        sums = np.zeros((len(schema.columns), *amounts.shape[1:]))
        np.add.at(sums, self.source, amounts)
        return sums

    def key(self) -> bytes:
        """Two designs with the same key give every row the same features."""
        arrays = self.source, self.level, self.mean, self.centre, self.factor, self.low, self.high
        return np.concatenate(arrays).tobytes()

    def __post_init__(self) -> None:
        shape, most = (len(self.names),), np.finfo(float).max
        check_array("design.source", self.source, shape, "i", 0, most)
        check_array("design.level", self.level, shape, "i", GAP, most)
        for name, low in ("mean", -most), ("factor", 0), ("low", -most), ("high", self.low):
            check_array(f"design.{name}", getattr(self, name), shape, "f", low, most)
